// A server over stdio that lists whatever a JSON file holds, which an SDK's server would refuse to.
// Usage: lists.js FILE REVISION

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { LEGACY } from "../harness/agent.js";

const [file = "", revision = ""] = process.argv.slice(2);
const lists = JSON.parse(readFileSync(file, "utf8")) as Record<string, unknown>;
const capabilities = { tools: {}, prompts: {}, resources: {} };

const results: Record<string, object> = {
  ...(revision === LEGACY
    ? { initialize: { protocolVersion: revision, capabilities } }
    : { "server/discover": { supportedVersions: [revision], capabilities } }),
  "tools/list": { tools: lists.tools },
  "prompts/list": { prompts: lists.prompts },
  "resources/list": { resources: lists.resources },
  "resources/templates/list": { resourceTemplates: lists.resourceTemplates },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line) as { id?: number; method: string };
  if (id === undefined) continue;
  const result = results[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
