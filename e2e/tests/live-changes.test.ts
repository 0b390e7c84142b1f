// An operator changes things while agents are connected.

import assert from "node:assert/strict";
import { describe, it, type TestContext } from "node:test";
import {
  connectOperator,
  fileSource,
  Gateway,
  gitServer,
  heard,
  initRepository,
  sdks,
  success,
  typescriptSdk,
} from "../harness/index.js";

const entries = (...ids: string[]) => ids.map((toolId) => ({ toolId, enabled: true }));

async function start(test: TestContext): Promise<Gateway> {
  const gateway = new Gateway();
  test.after(() => gateway.close());
  await gateway.start(fileSource(gateway));
  return gateway;
}

describe("editing a toolset", () => {
  for (const sdk of sdks) {
    for (const transport of ["http", "stdio"] as const) {
      it(`takes a tool from ${sdk.name} over ${transport} at once, and tells it`, async (test) => {
        const gateway = await start(test);
        const operator = await connectOperator(gateway);
        const { toolset } = await operator.request<{ toolset: { id: string } }>("toolset.create", {
          name: "Browse",
          tools: entries("files.list_files", "files.read_file"),
        });
        const token = await gateway.addClient("agent", { toolsets: ["Browse"] });
        const agent = await sdk.connect(gateway, token, transport);
        await agent.listen();
        assert.deepEqual(await agent.tools(), ["files__list_files", "files__read_file"]);
        success(await agent.call("files__list_files"));
        assert.deepEqual(heard(agent, "toolsChanged"), []);

        const patch = { tools: entries("files.read_file") };
        await operator.request("toolset.update", { id: toolset.id, patch });

        await assert.rejects(agent.call("files__list_files"), { code: -32602 });
        await agent.events.find("notification", ({ type }) => type === "toolsChanged");
        assert.deepEqual(await agent.tools(), ["files__read_file"]);
      });
    }
  }
});

describe("toolcrib source add", () => {
  it("shows the tools that it found, and a connected agent can use them", async (test) => {
    const gateway = await start(test);
    initRepository(gateway);
    const token = await gateway.addClient("agent", { toolsets: ["builtin-minimal"] });
    const agent = await typescriptSdk.connect(gateway, token);
    await agent.listen();

    const shown = await gateway.cli("source", "add", "git", "--", gitServer.command);

    assert.match(shown, /^git\.git_log +read\b/m);
    assert.match(shown, /^git\.git_commit +write\b/m);
    await agent.events.find("notification", ({ type }) => type === "toolsChanged");
    const status = await agent.call("git__git_status", { repo_path: gateway.project });
    assert.match(success(status), /On branch main/);
  });

  it("needs no running gateway", async (test) => {
    const gateway = new Gateway();
    test.after(() => gateway.close());

    const shown = await gateway.cli("source", "add", "git", "--", gitServer.command);

    assert.match(shown, /^git\.git_log +read\b/m);
    await gateway.restart();
    assert.match(await gateway.cli("tools"), /^git\.git_log +read\b/m);
    assert.deepEqual(await gateway.rpc("source.review"), { changes: [] });
  });
});
