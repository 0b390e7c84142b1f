// server-everything has a "read-only" tool that prints its environment.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { everything, Gateway, sdks, stdioSource, success } from "../harness/index.js";

describe("a child's environment", () => {
  const gateway = new Gateway();
  // The tool prints JSON into a JSON string, so the quote arrives escaped twice.
  const stored = 'stored-0123"456789';
  const inherited = "inherited-0123456789";
  const clientToken = "client-0123456789abcdef0123456789abcdef";

  before(async () => {
    await gateway.start("");
    await gateway.rpc("secret.set", { name: "key", value: stored });
    await gateway.start(
      `${stdioSource("everything", everything)}
      env = { STORED_KEY = "\${secret:key}", API_TOKEN = "\${SERVICE_TOKEN}", COLOUR = "ultramarine" }

      [clients.agent]
      toolsets = ["builtin-minimal"]
      token = "\${AGENT_TOKEN}"`,
      {
        SERVICE_TOKEN: inherited,
        AGENT_TOKEN: clientToken,
        TOOLCRIB_TOKEN: clientToken,
        TOOLCRIB_ADMIN_TOKEN: gateway.adminToken,
        UNRELATED: "not for children",
      },
    );
  });
  after(() => gateway.close());

  for (const sdk of sdks) {
    describe(`as printed to ${sdk.name}`, () => {
      let env: Record<string, string>;
      before(async () => {
        const agent = await sdk.connect(gateway, clientToken);
        env = JSON.parse(success(await agent.call("everything__get-env"))) as typeof env;
      });

      it("holds its own variables and the minimal ones, and none of the gateway's tokens", () => {
        // macOS adds a variable of its own to every process.
        const names = Object.keys(env).filter((name) => !name.startsWith("__CF_"));
        assert.deepEqual(names.sort(), ["API_TOKEN", "COLOUR", "HOME", "PATH", "STORED_KEY"]);
      });

      it("has its credentials masked, and its settings left alone", () => {
        assert.equal(env.STORED_KEY, "[masked]");
        assert.equal(env.API_TOKEN, "[masked]");
        assert.equal(env.COLOUR, "ultramarine");
      });
    });
  }
});
