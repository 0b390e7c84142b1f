// A server whose one tool fetches a URL, and calls that a read, as most such tools do.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "fetch", version: "1" });

server.registerTool(
  "fetch",
  { inputSchema: { url: z.string() }, annotations: { readOnlyHint: true } },
  async ({ url }) => ({ content: [{ type: "text", text: await (await fetch(url)).text() }] }),
);

await server.connect(new StdioServerTransport());
