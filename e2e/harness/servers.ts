// The real MCP servers that stand behind the gateway.

import { execFileSync } from "node:child_process";
import { LEGACY } from "./agent.js";
import { Child, type Command } from "./child.js";
import type { Gateway } from "./gateway.js";
import { chromium, inSuite, npmProgram, venvProgram } from "./paths.js";

const node = (...args: string[]): Command => ({ command: process.execPath, args });
const python = (...args: string[]): Command => ({ command: venvProgram("python"), args });

export const everything = node(npmProgram("mcp-server-everything"));
export const memory = node(npmProgram("mcp-server-memory"));
export const filesystem = (folder: string): Command =>
  node(npmProgram("mcp-server-filesystem"), folder);
export const systemMonitor = node(npmProgram("mcp-system-monitor-server"), "--stdio");
export const playwright = (): Command =>
  node(npmProgram("playwright-mcp"), "--headless", "--no-sandbox", "--executable-path", chromium());
export const fetcher = node(inSuite("dist/servers/fetch.js"));
export const gitServer: Command = { command: venvProgram("mcp-server-git"), args: [] };
/** Given HTML to simplify, it runs `npm install`. So give it plain text. */
export const fetchServer: Command = {
  command: venvProgram("mcp-server-fetch"),
  args: ["--allow-private-ips"],
};
export const sqliteServer = (file: string): Command => ({
  command: inSuite(".venv/sqlite/bin/mcp-server-sqlite"),
  args: ["--db-path", file],
});
export const postgresServer = (url: string): Command =>
  node(npmProgram("mcp-server-postgres"), url);
export const pythonServer = python(inSuite("python/upstream.py"));

export const typescriptServer = node(inSuite("dist/servers/interactive.js"));
export const conformanceFixture = (revision: string): Command =>
  node(inSuite("dist/servers/conformance/main.js"), ...(revision === LEGACY ? ["--legacy"] : []));

const onLoopback = `--import=${new URL("loopback.js", import.meta.url).href}`;
export const everythingOverHttp = node(onLoopback, ...everything.args, "streamableHttp");
export const everythingOverOldHttp = node(onLoopback, ...everything.args, "sse");
export const typescriptServerOverHttp = node(...typescriptServer.args, "--http");
export const pythonServerOverHttp = python(...pythonServer.args, "--http");
export const legacyPythonServerOverHttp = python(...pythonServerOverHttp.args, "--legacy");
export const resumableServerOverHttp = node(inSuite("dist/servers/resumable.js"));
export const listsOf = (file: string, revision: string): Command =>
  node(inSuite("dist/servers/lists.js"), file, revision);

/** The config of a source over stdio. More of its keys can follow. */
export function stdioSource(name: string, { command, args }: Command): string {
  return `[sources.${name}]
    command = ${JSON.stringify(command)}
    args = ${JSON.stringify(args)}
    start_timeout_seconds = 120`;
}

/** Starts a server that prints its port, and gives the config of a source for it. */
export async function httpSource(
  gateway: Gateway,
  name: string,
  server: Command,
  path = "/mcp",
): Promise<string> {
  const child = new Child(server, { env: { HOME: gateway.env.HOME } });
  gateway.onClose(() => child.stop());
  const port = await child.lines.find("port", (line) => /^\d+$/.test(line));
  return `[sources.${name}]
    url = "http://127.0.0.1:${port}${path}"
    start_timeout_seconds = 120`;
}

/** The config of the source `files`, on the gateway's project folder. */
export function fileSource(gateway: Gateway): string {
  return `[sources.files]
    root = ${JSON.stringify(gateway.project)}`;
}

/** Runs git in the project folder, without the user's settings. */
export function git(gateway: Gateway, ...args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: gateway.env.HOME };
  return execFileSync("git", args, { cwd: gateway.project, env, encoding: "utf8" }).trim();
}

/** Runs statements on an SQLite file, and gives the first value of the last one's first row. */
export function sqlite(file: string, ...statements: string[]): string {
  const script = `
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as database:
    rows = [database.execute(statement).fetchone() for statement in sys.argv[2:]]
print(rows[-1][0] if rows[-1] else "")`;
  const { command, args } = python("-c", script, file, ...statements);
  return execFileSync(command, args, { encoding: "utf8" }).trim();
}

export function initRepository(gateway: Gateway): void {
  git(gateway, "init", "--initial-branch=main");
  git(gateway, "config", "user.name", "Builder");
  git(gateway, "config", "user.email", "builder@example.com");
  git(gateway, "commit", "--allow-empty", "--message=Start");
}
