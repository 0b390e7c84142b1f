// Real servers over HTTP that are restarted, or whose connections are cut.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { describe, it, type TestContext } from "node:test";
import { Child, type Command } from "../harness/child.js";
import {
  everythingOverHttp,
  Gateway,
  LEGACY,
  legacyPythonServerOverHttp,
  MODERN,
  pythonServerOverHttp,
  resumableServerOverHttp,
  success,
  typescriptSdk,
  typescriptServerOverHttp,
} from "../harness/index.js";

/** A gateway whose source `up` is `server`, behind an address that outlives its processes. */
async function serving(test: TestContext, server: Command) {
  const gateway = new Gateway();
  const sockets: Socket[] = [];
  let running: { child: Child; port: number } | undefined;

  const balancer = createServer((near) => {
    const far = connect(running?.port ?? 0, "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) socket.on("error", () => near.destroy());
    sockets.push(near, far);
  });
  const cut = () => {
    for (const socket of sockets.splice(0)) socket.destroy();
  };
  const restart = async () => {
    const child = new Child(server, { env: { HOME: gateway.env.HOME } });
    gateway.onClose(() => child.stop());
    const port = Number(await child.lines.find("port", (line) => /^\d+$/.test(line)));
    const old = running?.child;
    running = { child, port };
    cut();
    await old?.stop();
  };
  test.after(async () => {
    await gateway.close();
    balancer.close();
    cut();
  });

  await restart();
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  const { port } = balancer.address() as AddressInfo;
  await gateway.start(`[sources.up]\nurl = "http://127.0.0.1:${String(port)}/mcp"`);
  const token = await gateway.addClient("agent", { toolsets: "ALL" });
  return { gateway, agent: await typescriptSdk.connect(gateway, token), restart, cut };
}

describe("an HTTP upstream", () => {
  for (const [name, server, revision, tool, args] of [
    ["server-everything", everythingOverHttp, LEGACY, "echo", { message: "Hi" }],
    [
      "one transport of the TypeScript SDK",
      typescriptServerOverHttp,
      LEGACY,
      "await_cancellation",
      {},
    ],
    ["the Python SDK with sessions", legacyPythonServerOverHttp, LEGACY, "revision", {}],
    ["the Python SDK without sessions", pythonServerOverHttp, MODERN, "revision", {}],
  ] as const) {
    it(`serves the first call after each restart of ${name}`, async (test) => {
      const { gateway, agent, restart } = await serving(test, server);
      assert.equal((await gateway.sources())[0]?.protocolVersion, revision);
      const expected = success(await agent.call(`up__${tool}`, args));
      for (let round = 0; round < 2; round += 1) {
        await restart();
        assert.equal(success(await agent.call(`up__${tool}`, args)), expected);
      }
    });
  }

  it("has a reply resumed whose connection is cut, and runs the call once", async (test) => {
    const { agent, cut } = await serving(test, resumableServerOverHttp);
    const result = agent.call("up__outlast");
    await agent.events.find("progress", (event) => event.type === "progress");
    cut();
    assert.equal(success(await result), "Run 1");
  });
});
