// An MCP server over stdio that offers what a JSON file lists. A call's result is the request
// exactly as it arrived, so a test can see every digit.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { tools, prompts, resources, instructions } = JSON.parse(
  readFileSync(process.argv[2], "utf8"),
);
console.error(`Serving ${tools.length} tools over stdio`);

const RESULTS = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {}, prompts: prompts && {}, resources: resources && {} },
    instructions,
    serverInfo: { name: "echo", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "prompts/list": () => ({ prompts }),
  "prompts/get": () => ({ messages: [] }),
  "resources/list": () => ({ resources }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": () => ({ contents: [] }),
  "tools/call": (text) => ({ content: [{ type: "text", text }] }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  const result = RESULTS[method]?.(line);
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
