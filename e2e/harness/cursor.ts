// A user of Cursor who moves their servers behind toolcrib.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Launch } from "./agent.js";
import type { Command } from "./child.js";
import type { Gateway } from "./gateway.js";
import {
  fetchServer,
  filesystem,
  gitServer,
  memory,
  playwright,
  postgresServer,
  sqliteServer,
} from "./servers.js";

type Servers = Record<string, Command & { env?: Record<string, string> }>;

/** Every installed server that has a profile, under a name that does not give the profile away. */
export function everydayServers(gateway: Gateway, sqliteFile: string, postgresUrl: string) {
  const { HOME } = gateway.env;
  return {
    fs: filesystem(HOME),
    repo: gitServer,
    browser: playwright(),
    lite: sqliteServer(sqliteFile),
    pg: postgresServer(postgresUrl),
    notes: { ...memory, env: { MEMORY_FILE_PATH: join(HOME, "memory.jsonl") } },
    web: fetchServer,
  } satisfies Servers;
}

/** Runs `import` and `connect` on a config of `mcpServers`, and gives the entry that replaces them. */
export async function moveIn(gateway: Gateway, mcpServers: Servers): Promise<Omit<Launch, "cwd">> {
  const config = join(gateway.env.HOME, ".cursor/mcp.json");
  mkdirSync(dirname(config));
  writeFileSync(config, JSON.stringify({ mcpServers }));
  await gateway.cli("import", "--app", "cursor");
  await gateway.cli("connect", "cursor");
  await gateway.assertSourcesWork();
  const written = JSON.parse(readFileSync(config, "utf8")) as {
    mcpServers: { toolcrib: Omit<Launch, "cwd"> };
  };
  return written.mcpServers.toolcrib;
}
