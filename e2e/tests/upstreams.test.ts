// Clients of each era reach servers of each era, over each transport.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import {
  type Agent,
  everything,
  everythingOverHttp,
  Gateway,
  heard,
  httpSource,
  LEGACY,
  MODERN,
  pythonServer,
  pythonServerOverHttp,
  sdks,
  stdioSource,
  success,
} from "../harness/index.js";

/** Runs a call that reports three steps, and checks that the agent hears each once, in order. */
async function assertProgress(agent: Agent, tool: string, args: Record<string, unknown>) {
  agent.events.items.length = 0;
  success(await agent.call(tool, args));
  await agent.events.find("last step", (event) => "progress" in event && event.progress === 3);
  assert.deepEqual(
    heard(agent, "progress"),
    [1, 2, 3].map((progress) => ({ type: "progress", progress, total: 3 })),
  );
}

describe("upstreams", () => {
  const gateway = new Gateway();
  let token: string;

  before(async () => {
    const overHttp = await Promise.all([
      httpSource(gateway, "legacy-http", everythingOverHttp),
      httpSource(gateway, "modern-http", pythonServerOverHttp),
    ]);
    await gateway.start(`
      ${stdioSource("legacy-stdio", everything)}
      ${stdioSource("modern-stdio", pythonServer)}
      ${overHttp.join("\n")}
    `);
    token = await gateway.addClient("agent", { toolsets: ["builtin-minimal"] });
  });
  after(() => gateway.close());

  it("have their era detected", async () => {
    const sources = await gateway.sources();
    assert.deepEqual(Object.fromEntries(sources.map((s) => [s.name, s.protocolVersion])), {
      "legacy-http": LEGACY,
      "legacy-stdio": LEGACY,
      "modern-http": MODERN,
      "modern-stdio": MODERN,
    });
  });

  for (const sdk of sdks) {
    for (const transport of ["http", "stdio"] as const) {
      describe(`reached by ${sdk.name} over ${transport}`, () => {
        let agent: Agent;
        before(async () => {
          agent = await sdk.connect(gateway, token, transport);
          // Both SDKs check results against the output schemas of tools that they have listed.
          await agent.tools();
        });

        for (const source of ["legacy-stdio", "legacy-http"]) {
          it(`${source} gives text, images and structured content`, async () => {
            const sum = await agent.call(`${source}__get-sum`, { a: 2, b: 40 });
            assert.equal(success(sum), "The sum of 2 and 40 is 42.");

            const { content } = await agent.call(`${source}__get-tiny-image`);
            const image = content.find((block) => block.type === "image");
            assert.equal(Buffer.from(image?.data ?? "", "base64").toString("ascii", 1, 4), "PNG");

            const weather = await agent.call(`${source}__get-structured-content`, {
              location: "Chicago",
            });
            assert.deepEqual(weather.structuredContent, JSON.parse(success(weather)));
          });

          it(`${source} reports progress`, () =>
            assertProgress(agent, `${source}__trigger-long-running-operation`, {
              duration: 0.1,
              steps: 3,
            }));
        }

        for (const source of ["modern-stdio", "modern-http"]) {
          it(`${source} is called in ${MODERN}`, async () => {
            const result = await agent.call(`${source}__revision`);
            assert.deepEqual(result.structuredContent, { result: MODERN });
          });

          it(`${source} gets an argument that a header has to mirror`, async () => {
            const greeting = await agent.call(`${source}__greet`, { name: "Zoë" });
            assert.equal(success(greeting), "Hello, Zoë");
          });

          it(`${source} reports progress`, () =>
            assertProgress(agent, `${source}__count`, { to: 3 }));
        }
      });
    }
  }
});
