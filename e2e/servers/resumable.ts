// A 2025-11-25 server on the official TypeScript SDK that keeps its events, on a free loopback port.
// Its tool reports progress, and answers only once its client has come back for the rest.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import {
  type EventStore,
  StreamableHTTPServerTransport,
} from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";

const events: { stream: string; message: JSONRPCMessage }[] = [];
const replays = new EventEmitter();
const eventStore: EventStore = {
  storeEvent: (stream, message) => Promise.resolve(String(events.push({ stream, message }) - 1)),
  async replayEventsAfter(last, { send }) {
    const stream = events[Number(last)]?.stream ?? "";
    for (const [id, event] of events.entries()) {
      if (id > Number(last) && event.stream === stream) await send(String(id), event.message);
    }
    setImmediate(() => replays.emit("replayed"));
    return stream;
  },
};

const server = new McpServer({ name: "resumable", version: "1" });
let runs = 0;
server.registerTool(
  "outlast",
  { annotations: { readOnlyHint: true } },
  async ({ sendNotification, _meta }) => {
    runs += 1;
    const replayed = once(replays, "replayed");
    const params = { progressToken: _meta?.progressToken ?? "", progress: 0 };
    await sendNotification({ method: "notifications/progress", params });
    await replayed;
    return { content: [{ type: "text", text: `Run ${String(runs)}` }] };
  },
);

const transport = new StreamableHTTPServerTransport({
  sessionIdGenerator: randomUUID,
  eventStore,
  retryInterval: 50,
});
await server.connect(transport);
const listener = createServer(
  (request, response) => void transport.handleRequest(request, response),
);
await once(listener.listen(0, "127.0.0.1"), "listening");
console.log(String((listener.address() as AddressInfo).port));
