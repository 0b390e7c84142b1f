// MCP Apps and tasks, with the official examples of each.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  type ClientCapabilities,
  ElicitRequestSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import {
  everything,
  everythingOverHttp,
  Gateway,
  heard,
  httpSource,
  sdks,
  stdioSource,
  success,
  systemMonitor,
} from "../harness/index.js";

const VIEW_TYPE = "text/html;profile=mcp-app";

const uiOf = (tool: Tool) =>
  (tool._meta?.ui ?? {}) as { resourceUri?: string; visibility?: string[] };

describe("extensions", { concurrency: true }, () => {
  const gateway = new Gateway();
  let token: string;

  async function connect(capabilities: ClientCapabilities): Promise<Client> {
    const client = new Client({ name: "e2e", version: "0" }, { capabilities });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    gateway.onClose(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL("/mcp", gateway.url), { requestInit }),
    );
    return client;
  }

  before(async () => {
    await gateway.start(`
      ${stdioSource("monitor", systemMonitor)}
      ${stdioSource("stdio", everything)}
      ${await httpSource(gateway, "http", everythingOverHttp)}
    `);
    token = await gateway.addClient("agent", { toolsets: "ALL", approval: "approve_all" });
  });
  after(() => gateway.close());

  it("let a host show an app's view, and pass on that view's calls", async () => {
    const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [VIEW_TYPE] } };
    const host = await connect({ extensions });
    const { tools } = await host.listTools();
    const shown = tools.find((tool) => tool.name === "monitor__get-system-info");
    assert.ok(shown);
    assert.ok((await host.callTool({ name: shown.name })).structuredContent);
    const [view] = (await host.readResource({ uri: uiOf(shown).resourceUri ?? "" })).contents;
    assert.ok(view && "text" in view);
    assert.equal(view.mimeType, VIEW_TYPE);

    // The view names this tool in its own code, and a host looks it up before it passes a call on.
    const name = "poll-system-stats";
    assert.ok(view.text.includes(name));
    const polled = tools.filter((tool) => tool.name.endsWith(name));
    assert.deepEqual(
      polled.map((tool) => [tool.name, uiOf(tool).visibility]),
      [[name, ["app"]]],
    );
    assert.match(JSON.stringify((await host.callTool({ name })).structuredContent), /"uptime"/);
    assert.match(await gateway.cli("log"), /ok +monitor\.poll-system-stats/);
  });

  for (const sdk of sdks) {
    it(`keep an app-only tool from ${sdk.name}, which shows no views`, async () => {
      const names = await (await sdk.connect(gateway, token)).tools();
      assert.deepEqual(
        names.filter((name) => name.includes("-system-")),
        ["monitor__get-system-info"],
      );
    });

    it(`let ${sdk.name} call a task-only tool like any other`, async () => {
      const agent = await sdk.connect(gateway, token, "stdio");
      await agent.tools();
      const report = await agent.call("stdio__simulate-research-query", { topic: "moss" });
      assert.match(success(report), /Research Report: moss/);
      assert.ok(heard(agent, "progress").length > 0);

      const ambiguous = { topic: "python", ambiguous: true };
      assert.match(
        success(await agent.call("http__simulate-research-query", ambiguous)),
        /\*\*Clarification\*\*: User/,
      );
      assert.equal(heard(agent, "elicitation").length, 1);
    });
  }

  it("let the TypeScript SDK run that tool as a task, and answer its question", async () => {
    const client = await connect({ elicitation: {} });
    client.setRequestHandler(ElicitRequestSchema, () => ({
      action: "accept",
      content: { interpretation: "snake" },
    }));
    await client.listTools();
    const call = {
      name: "http__simulate-research-query",
      arguments: { topic: "python", ambiguous: true },
    };
    const seen = [];
    for await (const message of client.experimental.tasks.callToolStream(call)) {
      if (message.type === "error") throw message.error;
      seen.push(
        message.type === "result" ? success(message.result as CallToolResult) : message.task.status,
      );
    }
    assert.equal(seen[0], "working");
    assert.ok(seen.includes("input_required"));
    assert.match(seen.at(-1) ?? "", /Research Report: python \(snake\)/);
  });
});
