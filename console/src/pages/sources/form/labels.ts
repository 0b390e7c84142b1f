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
  stated_issuer: "Stated issuer",
  resource: "Resource",
  extra_params: "Extra parameters",
  assume_pkce: "Assume PKCE",
  send_resource: "Send the resource",
  use_client_document: "Use the client document",
  clients: "Different for each client",
  hasLogin: "A login of its own",
  shared: "Offer it to other clients too",
  per_client: "Separate every caller",
  per_session: "One for each session",
  staysShared: "Shared whatever its profile says",
  profile: "Profile",
  fixed: "Fixed for every tool",
  tools: "Shaped tools",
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

export const isShape = ([first]: string[]) => first === "fixed" || first === "tools";

/** `Login, Client ID`. What follows `clients` is a client's name, and a shape's keys are names too. */
export function labelAt(path: string[]) {
  const isName = (index: number) =>
    isShape(path) ? index > 0 : path[0] === "clients" && index === 1;
  return path.map((key, index) => (isName(index) ? key : LABELS[key as Setting])).join(", ");
}
