// What Prometheus makes of /metrics.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { it } from "node:test";
import { everything, Gateway, stdioSource, success, typescriptSdk } from "../harness/index.js";
import { inSuite, venvProgram } from "../harness/paths.js";

interface Sample {
  type: string;
  name: string;
  labels: Record<string, string>;
  value: number;
}

it("serves metrics that Prometheus's parser reads, before any call and after one", async (test) => {
  const gateway = new Gateway();
  test.after(() => gateway.close());
  await gateway.start(stdioSource("everything", everything));
  const token = await gateway.addOperator("prometheus", ["operator.read"]);
  const scrape = async (name: string) => {
    const headers = { authorization: `Bearer ${token}` };
    const input = await (await fetch(`${gateway.url}/metrics`, { headers })).text();
    const parsed = execFileSync(venvProgram("python"), [inSuite("python/metrics.py")], { input });
    const samples = JSON.parse(parsed.toString()) as Sample[];
    return samples.filter((it) => it.name === name).map((it) => [it.type, it.labels, it.value]);
  };
  assert.deepEqual(await scrape("toolcrib_pending_approvals"), [["gauge", {}, 0]]);

  const client = await gateway.addClient("agent", { toolsets: "ALL" });
  const agent = await typescriptSdk.connect(gateway, client);
  success(await agent.call("everything__echo", { message: "hello" }));
  // A call is counted on its way into the log, which a listing waits for.
  await gateway.rpc("audit.list");
  const call = { client: "agent", source: "everything", tool: "echo" };
  assert.deepEqual(await scrape("toolcrib_calls_total"), [
    ["counter", { ...call, outcome: "allow", status: "ok" }, 1],
  ]);
  assert.deepEqual(await scrape("toolcrib_call_duration_seconds_count"), [
    ["histogram", { source: "everything" }, 1],
  ]);
});
