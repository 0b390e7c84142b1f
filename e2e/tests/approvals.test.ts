// A write waits for a person for longer than any one request does.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import {
  connectOperator,
  failure,
  fileSource,
  Gateway,
  heard,
  pythonSdk,
  type Sdk,
  sdks,
  success,
  type Transport,
} from "../harness/index.js";

const NOTE = { path: "notes.md", content: "Approved late.\n" };
const WRITTEN = "Written 15 characters to notes.md";

interface Approval {
  id: string;
  client: string;
  tool: string;
  arguments: unknown;
  description: string;
}

/** An agent whose writes are held, and the means to watch what becomes of one. */
async function scene(test: TestContext, sdk: Sdk, transport?: Transport, holdSeconds = 0.1) {
  const gateway = new Gateway();
  test.after(() => gateway.close());
  await gateway.start(`
    [approvals]
    hold_seconds = ${String(holdSeconds)}
    desktop_notifications = false
    ${fileSource(gateway)}
  `);
  const token = await gateway.addClient("agent", { toolsets: ["builtin-standard"] });
  const agent = await sdk.connect(gateway, token, transport);
  const file = join(gateway.project, NOTE.path);
  return {
    gateway,
    token,
    agent,
    write: (by = agent) => by.call("files__write_file", NOTE),

    /** Checks that one approval, and no more, waits and that nothing has run. Gives its id. */
    assertHeld: async () => {
      const { approvals } = await gateway.rpc<{ approvals: Approval[] }>("approval.list");
      const [approval, ...others] = approvals;
      assert.ok(approval);
      assert.deepEqual(others, []);
      assert.deepEqual(
        [approval.client, approval.tool, approval.arguments, approval.description],
        ["agent", "files.write_file", NOTE, "Write 15 chars to notes.md"],
      );
      assert.equal(existsSync(file), false);
      return approval.id;
    },

    assertRanOnce: async (id: string) => {
      assert.equal(readFileSync(file, "utf8"), NOTE.content);
      const { records } = await gateway.rpc<{ records: { approvalId?: string }[] }>("audit.list", {
        tool: "files.write_file",
        status: "ok",
      });
      assert.deepEqual(
        records.map((record) => record.approvalId),
        [id],
      );
    },
  };
}

for (const sdk of sdks) {
  describe(`a write by ${sdk.name}`, () => {
    for (const transport of ["http", "stdio"] as const) {
      it(`completes over ${transport} when it is approved after "pending"`, async (test) => {
        const { gateway, write, assertHeld, assertRanOnce } = await scene(test, sdk, transport);

        const pending = failure(await write());
        const id = await assertHeld();
        assert.match(pending, /repeat the same call/);
        assert.ok(pending.includes(`${gateway.url}/#/approvals/${id}`), pending);
        await gateway.cli("approvals", "allow", id);

        assert.equal(success(await write()), WRITTEN);
        await assertRanOnce(id);
      });
    }

    it("completes when it is approved after a restart", async (test) => {
      const { gateway, token, write, assertHeld, assertRanOnce } = await scene(test, sdk);
      failure(await write());

      await gateway.restart();
      const id = await assertHeld();
      await gateway.rpc("approval.resolve", { id, decision: "allow-once" });

      assert.equal(success(await write(await sdk.connect(gateway, token))), WRITTEN);
      await assertRanOnce(id);
    });

    it("is told the note that it was denied with", async (test) => {
      const { gateway, write, assertHeld } = await scene(test, sdk);
      failure(await write());

      const id = await assertHeld();
      await gateway.rpc("approval.resolve", { id, decision: "deny", note: "Put it under docs." });

      assert.match(failure(await write()), /Put it under docs\./);
      assert.equal(existsSync(join(gateway.project, NOTE.path)), false);
    });

    it("gains nothing from a client that accepts every elicitation", async (test) => {
      const { agent, write, assertHeld } = await scene(test, sdk);

      assert.match(failure(await write()), /Approval pending/);
      assert.match(failure(await write()), /Approval pending/);

      await assertHeld();
      assert.deepEqual(heard(agent, "elicitation"), []);
    });
  });
}

describe("the Python SDK's rounds of input_required", () => {
  it("carry one call past its hold, until it is approved", async (test) => {
    const { gateway, agent, write, assertHeld, assertRanOnce } = await scene(
      test,
      pythonSdk,
      "http",
      3,
    );
    const approver = await connectOperator(gateway, gateway.adminToken, ["operator.approvals"]);

    const result = write();
    await approver.events.find("request", ({ event }) => event === "approval.requested");
    await agent.events.find("second round", ({ type }) => type === "round");
    const id = await assertHeld();
    await approver.request("approval.resolve", { id, decision: "allow-once" });

    assert.equal(success(await result), WRITTEN);
    await assertRanOnce(id);
  });

  it('end in "pending" before the SDK would give up, and a repeat completes', async (test) => {
    const { gateway, agent, write, assertHeld, assertRanOnce } = await scene(test, pythonSdk);

    assert.match(failure(await write()), /Approval pending/);
    assert.equal(heard(agent, "round").length, 8);
    const id = await assertHeld();
    await gateway.rpc("approval.resolve", { id, decision: "allow-once" });

    assert.equal(success(await write()), WRITTEN);
    await assertRanOnce(id);
  });
});
