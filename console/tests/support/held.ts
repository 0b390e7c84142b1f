// Calls that wait for a person. The gateway needs a short hold.

import { join } from "node:path";

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";

import type { Gateway } from "./gateway";

export const write = (path: string, content = "hello\n") => ({
  name: "files__write_file",
  arguments: { path, content },
});

/** Makes a call, and gives the id of the approval that it is told to wait for. */
export async function hold(agent: Client, call: Parameters<Client["callTool"]>[0]) {
  const told = JSON.stringify(await agent.callTool(call));
  const id = /#\/approvals\/(\w+)/.exec(told)?.[1];
  if (!id) throw new Error(`The call was not held: ${told}`);
  return id;
}

export const waitingIds = async (gateway: Gateway) =>
  (await gateway.call("approval.list", {})).approvals.map((it) => it.id);

/** Adds the official filesystem server as the source `fs`. */
export async function addFilesystemServer(gateway: Gateway) {
  const server = "../../../e2e/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
  const args = [join(import.meta.dirname, server), gateway.folder];
  await gateway.call("source.add", { name: "fs", settings: { command: process.execPath, args } });
  await gateway.call("source.status", { name: "fs", wait: true });
}
