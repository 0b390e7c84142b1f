// Prompts and resources of real servers, as the official SDKs see them through the gateway.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import {
  everythingOverOldHttp,
  Gateway,
  httpSource,
  pythonServer,
  sdks,
  stdioSource,
} from "../harness/index.js";

describe("prompts and resources", () => {
  const gateway = new Gateway();
  let token: string;

  before(async () => {
    await gateway.start(`
      ${await httpSource(gateway, "old", everythingOverOldHttp, "/sse")}
      ${stdioSource("new", pythonServer)}
    `);
    token = await gateway.addClient("agent", { toolsets: ["builtin-minimal"] });
  });
  after(() => gateway.close());

  for (const sdk of sdks) {
    it(`reach ${sdk.name} from a server on HTTP+SSE and from one of 2026`, async () => {
      const agent = await sdk.connect(gateway, token, "stdio");
      const { prompts, resources } = await agent.contents();
      assert.ok(prompts.includes("old__args-prompt") && prompts.includes("new__review"));
      assert.ok(resources.includes("note://today"));

      assert.match(await agent.prompt("old__args-prompt", { city: "Zürich" }), /Zürich/);
      assert.equal(await agent.prompt("new__review", { topic: "it" }), "Review it.");
      assert.match(await agent.read("demo://resource/dynamic/text/7"), /Resource 7/);
      assert.equal(await agent.read("note://today"), "Nothing new.");
    });
  }
});
