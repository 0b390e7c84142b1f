// Elicitation and cancellation between the official SDKs, in all four pairings of their eras.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import {
  type Agent,
  Gateway,
  heard,
  httpSource,
  pythonServer,
  pythonServerOverHttp,
  sdks,
  stdioSource,
  success,
  typescriptServer,
  typescriptServerOverHttp,
} from "../harness/index.js";

describe("a call in progress", () => {
  const gateway = new Gateway();

  before(async () => {
    const overHttp = await Promise.all([
      httpSource(gateway, "legacy-http", typescriptServerOverHttp),
      httpSource(gateway, "modern-http", pythonServerOverHttp),
    ]);
    await gateway.start(`
      ${stdioSource("legacy-stdio", typescriptServer)}
      per_client = true
      ${stdioSource("modern-stdio", pythonServer)}
      ${overHttp.join("\n")}
    `);
  });
  after(() => gateway.close());

  for (const sdk of sdks) {
    for (const transport of ["http", "stdio"] as const) {
      describe(`from ${sdk.name} over ${transport}`, () => {
        let agent: Agent;
        before(async () => {
          const name = `${sdk.protocolVersion}-${transport}`;
          const token = await gateway.addClient(name, { toolsets: ["builtin-minimal"] });
          agent = await sdk.connect(gateway, token, transport);
        });

        for (const source of ["legacy-stdio", "legacy-http", "modern-stdio", "modern-http"]) {
          it(`is asked a question by ${source}`, async () => {
            agent.events.items.length = 0;
            assert.equal(success(await agent.call(`${source}__interview`)), `Hello, ${sdk.name}`);
            assert.equal(heard(agent, "elicitation").length, 1);
          });

          it(`is cancelled at ${source}`, async () => {
            await agent.abandon(`${source}__wait`);
            assert.equal(success(await agent.call(`${source}__await_cancellation`)), "Cancelled.");
          });
        }
      });
    }
  }
});
