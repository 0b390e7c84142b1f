// Agents made of the official TypeScript SDK.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  ElicitRequestSchema,
  ListRootsRequestSchema,
  McpError,
  ProgressNotificationSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { type AgentEvent, type Launch, LEGACY, type Sdk } from "./agent.js";
import { type Gateway, Refusal } from "./gateway.js";
import { Inbox } from "./inbox.js";
import { toolcrib } from "./paths.js";

export const typescriptSdk: Sdk = {
  name: "the TypeScript SDK",
  protocolVersion: LEGACY,

  async connect(gateway, token, over = "http") {
    const events = new Inbox<AgentEvent>();
    const roots = typeof over === "object" ? over.roots : undefined;
    const capabilities = { elicitation: {}, roots: roots && {} };
    const client = new Client({ name: "e2e", version: "0" }, { capabilities });
    if (roots) {
      client.setRequestHandler(ListRootsRequestSchema, () => ({
        roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })),
      }));
    }
    client.setRequestHandler(ElicitRequestSchema, () => {
      events.push({ type: "elicitation" });
      return { action: "accept", content: { name: typescriptSdk.name } };
    });
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      events.push({ type: "toolsChanged" });
    });
    // In place of `onprogress`, which misses what is read together with the result.
    const progressToken = "progress";
    client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => {
      if (params.progressToken !== progressToken) return;
      events.push({ type: "progress", progress: params.progress, total: params.total });
    });

    const streams = new Inbox<Response>();
    const transport = over === "http" ? http(gateway, token, streams) : stdio(gateway, token, over);
    // The client keeps the negotiated revision to itself, and tells only its transport.
    let protocolVersion = "";
    const tell = transport.setProtocolVersion?.bind(transport);
    transport.setProtocolVersion = (version) => {
      protocolVersion = version;
      tell?.(version);
    };
    gateway.onClose(() => client.close());
    await client.connect(transport);

    return {
      protocolVersion,
      events,
      tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
      call: (name, args = {}) =>
        client
          .callTool({ name, arguments: args, _meta: { progressToken } })
          .then((result) => result as CallToolResult, asRefusal),
      abandon: async (name) => {
        events.items.length = 0;
        const cancellation = new AbortController();
        const { signal } = cancellation;
        const call = client.callTool({ name, _meta: { progressToken } }, undefined, { signal });
        await events.find("progress", (event) => event.type === "progress");
        cancellation.abort();
        await assert.rejects(call);
      },
      contents: async () => ({
        prompts: (await client.listPrompts()).prompts.map((prompt) => prompt.name),
        resources: (await client.listResources()).resources.map((resource) => resource.uri),
      }),
      prompt: async (name, args) =>
        textOf((await client.getPrompt({ name, arguments: args })).messages[0]?.content),
      read: async (uri) => textOf((await client.readResource({ uri })).contents[0]),
      close: () => client.close(),
      listen: async () => {
        if (over === "http") await streams.find("GET stream", (response) => response.ok);
      },
    };
  },
};

/** The SDK opens its GET stream in the background. `streams` learns when it has. */
function http(gateway: Gateway, token: string, streams: Inbox<Response>): Transport {
  return new StreamableHTTPClientTransport(new URL("/mcp", gateway.url), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      if (init?.method === "GET") streams.push(response);
      return response;
    },
  });
}

function stdio(gateway: Gateway, token: string, launch: Launch | "stdio"): Transport {
  if (launch !== "stdio") {
    return new StdioClientTransport({ ...launch, env: { HOME: gateway.env.HOME, ...launch.env } });
  }
  const env = { ...gateway.env, TOOLCRIB_TOKEN: token };
  return new StdioClientTransport({ command: toolcrib, args: ["stdio"], env });
}

function textOf(content?: object): string {
  assert.ok(content && "text" in content && typeof content.text === "string");
  return content.text;
}

function asRefusal(error: unknown): never {
  if (!(error instanceof McpError)) throw error;
  throw new Refusal(error.code, error.message.replace(/^MCP error -?\d+: /, ""));
}
