/** What the forms call each setting, in their fields, in errors and in conflicts. */
export const LABELS = {
  name: "Name",
  kind: "Kind",
  command: "Program",
  args: "Arguments",
  env: "Environment",
  cwd: "Working folder",
  url: "URL",
  headers: "Headers",
  root: "Folder",
  deny: "Out of reach",
  sandbox: "Sandbox",
  isOn: "Confine it",
  read: "It may read",
  write: "It may change",
  network: "It may use the network",
  oauth: "Login",
  grant: "Who logs in",
  client_id: "Client ID",
  client_secret: "Client secret",
  issuer: "Issuer",
  scopes: "Scopes",
  redirect_url: "Redirect address",
  clients: "Different for each client",
  hasLogin: "A login of its own",
  shared: "Offer it to other clients too",
  per_client: "Separate every caller",
  enabled: "Enabled",
  read_only: "Read-only",
  write_approval: "Writes need approval",
  read_approval: "Reads need approval",
  trust_hints: "Trust its hints",
  pin: "Review changed definitions",
  guards: "Guards",
  private_files: "Private files",
  keys: "Keys",
  destinations: "Destinations",
  effects: "Effects by pattern",
  tags: "Tags",
  prefix: "Start its tools’ names with the source’s",
  lazy: "Start it only when it is needed",
  timeout_seconds: "Call timeout",
  start_timeout_seconds: "Start timeout",
  idle_seconds: "Idle time",
  max_concurrent_calls: "Calls at once",
  marks: "Marked as secret",
};

export type Setting = keyof typeof LABELS;

/** `Login, Client ID`. What follows `clients` is a client's name. */
export const labelAt = (path: string[]) =>
  path
    .map((key, index) => (path[0] === "clients" && index === 1 ? key : LABELS[key as Setting]))
    .join(", ");
