// A 2025-11-25 server on the official TypeScript SDK, with the same tools as python/upstream.py for
// asking and for being cancelled. Speaks over stdio, or with `--http` on a free loopback port.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const server = new McpServer({ name: "interactive", version: "1" });
const reads = { annotations: { readOnlyHint: true } };
const said = (text: string) => ({ content: [{ type: "text" as const, text }] });
let cancelled = Promise.resolve<unknown>(undefined);

server.registerTool("interview", reads, async ({ requestId }) => {
  const requestedSchema = { type: "object", properties: { name: { type: "string" } } } as const;
  const { content } = await server.server.elicitInput(
    { message: "Who are you?", requestedSchema },
    { relatedRequestId: requestId },
  );
  return said(`Hello, ${String(content?.name)}`);
});

server.registerTool("wait", reads, async ({ signal, sendNotification, _meta }) => {
  cancelled = once(signal, "abort");
  const params = { progressToken: _meta?.progressToken ?? "", progress: 0 };
  await sendNotification({ method: "notifications/progress", params });
  await cancelled;
  return said("Too late.");
});

server.registerTool("await_cancellation", reads, async () => {
  await cancelled;
  return said("Cancelled.");
});

if (process.argv.includes("--http")) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  const listener = createServer(
    (request, response) => void transport.handleRequest(request, response),
  );
  await once(listener.listen(0, "127.0.0.1"), "listening");
  console.log(String((listener.address() as AddressInfo).port));
} else {
  await server.connect(new StdioServerTransport());
}
