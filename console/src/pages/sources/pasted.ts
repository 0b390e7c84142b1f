// Reads MCP servers out of another client's config: Claude's, Cursor's, VS Code's and their like.
// Its keys and variables are those of `toolcrib import`, in crates/toolcrib/src/apps/.

import type { SourceSettings } from "~/api/schema";
import { isObject, type Parsed, parseObject } from "~/lib/json";

export interface Pasted {
  name: string;
  settings: SourceSettings;
  /** Why it cannot be added as it is. */
  obstacle?: string;
  /** What is not carried over, or has yet to be provided. */
  notes: string[];
}

type Entry = Record<string, unknown>;

/** Without these the server would run less confined, or could not sign in. */
const INDISPENSABLE = ["envFile", "headersHelper", "bearer_token", "sandbox", "sandboxEnabled"];
/** These only describe the server, or say what its other keys say too. */
const COSMETIC = [
  "name",
  "description",
  "gallery",
  "version",
  "icon",
  "$schema",
  "type",
  "transport",
];
/** The first that is there counts. */
const URL_KEYS = ["httpUrl", "serverUrl", "url"];
const ONLY_TOOLS = ["enabled_tools", "includeTools"];
const DISABLED_TOOLS = ["disabled_tools", "disabledTools", "excludeTools"];
/** Variables that stand for the folder that the other client has open. */
const OF_PROJECT = [
  "workspaceFolder",
  "workspaceRoot",
  "workspaceFolderBasename",
  "CLAUDE_PROJECT_DIR",
];

/** Strings, which stay, and comments and trailing commas, which editors allow and JSON does not. */
const COMMENTS = /("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g;
const TRAILING_COMMAS = /("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])/g;

export function readPasted(text: string): Parsed<Pasted[]> {
  const bare = text.replace(COMMENTS, "$1").trim();
  // People often copy one entry, without the braces around it.
  const whole = bare.startsWith('"') ? `{${bare}}` : bare;
  const { value: config, error } = parseObject(whole.replace(TRAILING_COMMAS, "$1"));
  if (!config) return { error };
  const nested = isObject(config.mcp) ? (config.mcp.servers ?? config.mcp) : undefined;
  const servers = config.mcpServers ?? config.servers ?? config.context_servers ?? nested ?? config;
  const found = Object.entries(isObject(servers) ? servers : {}).flatMap(([name, entry]) => {
    const server = isObject(entry) && readEntry(entry);
    return server ? [{ name: name.replace(/[^\w-]+/g, "-").replace(/^-|-$/g, ""), ...server }] : [];
  });
  return found.length > 0
    ? { value: found }
    : { error: "No server with a “command” or a “url” is in here." };
}

function readEntry(entry: Entry): Omit<Pasted, "name"> | undefined {
  const references = new References();
  const launch = launchOf(entry, references);
  if (!launch) return undefined;
  const enabled = entry.disabled === true || entry.enabled === false ? false : undefined;
  const given = Object.keys(entry).filter((key) => isSet(entry[key]));
  const known = [
    ...launch.keys,
    ...COSMETIC,
    ...ONLY_TOOLS,
    ...DISABLED_TOOLS,
    "disabled",
    "enabled",
  ];
  const leftOut = given.filter((key) => !known.includes(key));
  const [obstacle] = [
    ...(launch.settings.url && given.includes("command")
      ? ["It has both a command and a URL."]
      : []),
    ...["disabled", "enabled"]
      .filter((key) => entry[key] != null && typeof entry[key] !== "boolean")
      .map((key) => `Its “${key}” is neither true nor false.`),
    ...leftOut
      .filter((key) => INDISPENSABLE.includes(key))
      .map((key) => `It relies on “${key}”, which cannot be carried over.`),
    ...references.unknown.map(
      (it) => `Only the other client knows what ${it} is. Replace it above.`,
    ),
  ];
  const notes = [
    ...toolFilterNotes(entry),
    ...(leftOut.length > 0 ? [`Not carried over: ${leftOut.join(", ")}.`] : []),
    ...[...references.secrets].map((it) => `It needs a secret: run “toolcrib secret set ${it}”.`),
  ];
  return { settings: { ...launch.settings, enabled }, obstacle, notes };
}

/** How the server is reached, and the keys that say so. */
function launchOf(entry: Entry, references: References) {
  const textOf = (value: unknown) =>
    typeof value === "string" ? references.translate(value) : JSON.stringify(value);
  const mapOf = (map: unknown) => {
    if (!isObject(map)) return undefined;
    const given = Object.entries(map).filter(([, value]) => value !== null);
    return Object.fromEntries(given.map(([key, value]) => [key, textOf(value)]));
  };

  const urlKey = URL_KEYS.find((key) => typeof entry[key] === "string" && entry[key].trim());
  if (urlKey) {
    const settings: SourceSettings = {
      url: textOf(entry[urlKey]).trim(),
      headers: mapOf(entry.headers),
    };
    return { settings, keys: [urlKey, "headers"] };
  }
  const [command, ...args] = [entry.command, entry.args ?? []].flat();
  if (typeof command !== "string") return undefined;
  const envKey = entry.env ? "env" : "environment";
  const settings: SourceSettings = {
    command: textOf(command),
    args: args.map(textOf),
    env: mapOf(entry[envKey]),
    cwd: typeof entry.cwd === "string" ? textOf(entry.cwd) : undefined,
  };
  return { settings, keys: ["command", "args", envKey, "cwd"] };
}

/** A source's settings cannot switch single tools off. That takes a toolset or a rule. */
function toolFilterNotes(entry: Entry) {
  const toolsIn = (keys: string[]) =>
    keys
      .flatMap((key) => entry[key])
      .filter((name) => typeof name === "string")
      .join(", ");
  const [only, disabled] = [toolsIn(ONLY_TOOLS), toolsIn(DISABLED_TOOLS)];
  // An empty list of the only tools switches all of them off.
  const hasOnly = ONLY_TOOLS.some((key) => entry[key] != null);
  const off = [hasOnly && (only ? `all but ${only}` : "all"), disabled].filter(Boolean);
  return off.map(
    (tools) =>
      `Tools that were off will be on: ${tools}. Block them on the Rules page, or use “toolcrib import”, which does.`,
  );
}

function isSet(value: unknown) {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length > 0;
  return value !== null && value !== false && value !== "";
}

/** Rewrites the other clients' variables as toolcrib's, and collects what they still need. */
class References {
  readonly unknown: string[] = [];
  readonly secrets = new Set<string>();

  translate(text: string) {
    return text.replace(/\$\{(?:([^}]*)\})?/g, (whole, inner: string | undefined) => {
      const name = inner?.replace(/^env:/, "") ?? "";
      const [, kind, rest = ""] = /^([A-Za-z_]\w*)(?::(.*))?$/s.exec(name) ?? [];
      // The browser knows neither the gateway's home folder nor its platform.
      if (name === "userHome") return "${HOME}";
      if (name === "pathSeparator" || name === "/") return "/";
      if (!kind) return `$${whole}`;
      if (kind === "input" && rest) {
        const secret = `input-${rest.slice(0, 58).replace(/\W/g, "-")}`;
        this.secrets.add(secret);
        return `\${secret:${secret}}`;
      }
      const hasDefault = rest.startsWith("-") && !rest.includes("${");
      const isOurs = name === kind || hasDefault || kind === "secret";
      if (!isOurs || OF_PROJECT.includes(name)) this.unknown.push(whole);
      return `\${${name}}`;
    });
  }
}
