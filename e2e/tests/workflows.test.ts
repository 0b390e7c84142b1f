// The example workflows, over the real git server and the file source.

import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import {
  failure,
  fileSource,
  Gateway,
  git,
  gitServer,
  initRepository,
  sdks,
  stdioSource,
  success,
  typescriptSdk,
} from "../harness/index.js";
import { inSuite } from "../harness/paths.js";

const examples = ["next-version", "repo-briefing", "weekly-changelog"];

describe("the example workflows", () => {
  const gateway = new Gateway();
  const repository = { repo_path: gateway.project };
  const changelog = join(gateway.project, "WEEKLY.md");
  const briefing = {
    branch: "main",
    clean: true,
    commits: ["fix(cli): mend the flag", "feat: add a readme", "Start"],
    readme: "# Hello\n",
  };
  let token: string;

  before(async () => {
    initRepository(gateway);
    writeFileSync(join(gateway.project, "README.md"), briefing.readme);
    git(gateway, "add", "README.md");
    git(gateway, "commit", "--message=feat: add a readme");
    git(gateway, "commit", "--allow-empty", "--message=fix(cli): mend the flag");
    await gateway.start(
      `[approvals]
      hold_seconds = 0

      ${fileSource(gateway)}

      ${stdioSource("git", gitServer)}`,
    );
    for (const name of examples) {
      await gateway.cli(
        "workflow",
        "import",
        inSuite(`../examples/workflows/${name}`),
        "--id",
        name,
      );
    }
    const tools = [{ toolId: "workflow.*", enabled: true }];
    await gateway.rpc("toolset.create", { name: "workflows", tools });
    token = await gateway.addClient("agent", { toolsets: ["workflows"] });
  });
  after(() => gateway.close());

  for (const sdk of sdks) {
    describe(`as called by ${sdk.name}`, () => {
      // An SDK checks results against the output schemas of the tools that it has listed.
      const connect = async () => {
        const agent = await sdk.connect(gateway, token);
        assert.deepEqual(
          await agent.tools(),
          examples.map((name) => `workflow__${name}`),
        );
        return agent;
      };

      it("next-version computes", async () => {
        const agent = await connect();
        const result = await agent.call("workflow__next-version", {
          current: "v1.4.2",
          messages: ["fix: a", "feat: b"],
        });
        assert.deepEqual(result.structuredContent, { version: "v1.5.0", change: "minor" });
      });

      it("repo-briefing joins its branches", async () => {
        const result = await (await connect()).call("workflow__repo-briefing", repository);
        success(result);
        assert.deepEqual(result.structuredContent, briefing);
      });

      it("weekly-changelog writes its file once a person has agreed", async (test) => {
        test.after(() => {
          rmSync(changelog, { force: true });
        });
        const agent = await connect();
        const held = await gateway.rpc<{ pendingApproval: string }>("tool.call", {
          client: "agent",
          tool: "workflow.weekly-changelog",
          arguments: repository,
        });
        assert.ok(!existsSync(changelog));
        await gateway.cli("approvals", "allow", held.pendingApproval);

        const result = await agent.call("workflow__weekly-changelog", repository);
        success(result);
        assert.deepEqual(result.structuredContent, { count: 3, written: true });
        assert.match(
          readFileSync(changelog, "utf8"),
          /## Features\n\n- add a readme \(\w{7}\)\n\n## Fixes\n\n- mend the flag /,
        );
      });

      it("a failure names its node and line", async () => {
        const agent = await connect();
        const result = await agent.call("workflow__next-version", { current: "x", messages: [] });
        assert.match(failure(result), /node "parse", line 2: x is not a version/);
      });
    });
  }

  it("a compiled tool.js runs under plain Node, given a host", async () => {
    const module = join(gateway.env.HOME, "briefing.mjs");
    copyFileSync(join(gateway.home, "tools/repo-briefing/tool.js"), module);
    const { default: run } = (await import(pathToFileURL(module).href)) as {
      default: (args: object, host: object) => Promise<unknown>;
    };
    const reader = await gateway.addClient("reader", { toolsets: ["builtin-minimal"] });
    const agent = await typescriptSdk.connect(gateway, reader);
    const call = (id: string, args: Record<string, unknown>) => agent.call(id, args);
    assert.deepEqual(await run(repository, { call }), briefing);
  });
});
