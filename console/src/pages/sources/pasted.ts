// Reads MCP servers out of another client's config: Claude's, Cursor's, VS Code's and their like.

import type { SourceSettings } from "~/api/schema";
import { isObject, type Parsed, parseObject } from "~/lib/json";

export interface Pasted {
  name: string;
  settings: SourceSettings;
}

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
    const settings = isObject(entry) && settingsOf(entry);
    return settings
      ? [{ name: name.replace(/[^\w-]+/g, "-").replace(/^-|-$/g, ""), settings }]
      : [];
  });
  return found.length > 0
    ? { value: found }
    : { error: "No server with a “command” or a “url” is in here." };
}

/** `${env:NAME}` is how some clients write what toolcrib writes as `${NAME}`. */
const textOf = (value: unknown) =>
  (typeof value === "string" ? value : JSON.stringify(value)).replaceAll("${env:", "${");

const mapOf = (map: unknown) =>
  isObject(map)
    ? Object.fromEntries(Object.entries(map).map(([key, it]) => [key, textOf(it)]))
    : undefined;

function settingsOf(entry: Record<string, unknown>): SourceSettings | false {
  const enabled = entry.disabled === true || entry.enabled === false ? false : undefined;
  const url = entry.url ?? entry.serverUrl ?? entry.httpUrl;
  if (typeof url === "string") return { url: textOf(url), headers: mapOf(entry.headers), enabled };
  const [command, ...args] = [entry.command, entry.args ?? []].flat();
  return (
    typeof command === "string" && {
      command: textOf(command),
      args: args.map(textOf),
      env: mapOf(entry.env ?? entry.environment),
      cwd: typeof entry.cwd === "string" ? entry.cwd : undefined,
      enabled,
    }
  );
}
