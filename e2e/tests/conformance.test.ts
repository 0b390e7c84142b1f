// The official conformance suite, run against the gateway with a fixture server behind it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { conformanceFixture, Gateway, LEGACY, MODERN, stdioSource } from "../harness/index.js";
import { inSuite, node22, npmProgram } from "../harness/paths.js";

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

/** The scenarios that a revision scores a server on. */
function scored(revision: string): string[] {
  const file = inSuite(
    `node_modules/@modelcontextprotocol/conformance/requirements/${revision}.yaml`,
  );
  const list = /^server:\n((?: +.*\n|\n)+)/m.exec(readFileSync(file, "utf8"))?.[1] ?? "";
  return [...list.matchAll(/^ +- (\S+)$/gm)].map(([, name]) => name ?? "");
}

/** Runs a revision's scenarios, and gives the checks of each. The exit status says less. */
async function run(gateway: Gateway, revision: string): Promise<Map<string, Check[]>> {
  const folder = join(gateway.project, "results");
  const args = ["server", "--url", `${gateway.url}/mcp`, "--requirements", revision, "-o", folder];
  await new Promise((resolve) => execFile(node22, [npmProgram("conformance"), ...args], resolve));
  return new Map(
    readdirSync(folder).map((name) => [
      name.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
      JSON.parse(readFileSync(join(folder, name, "checks.json"), "utf8")) as Check[],
    ]),
  );
}

const HEADERS = ["http-header-validation", "http-custom-header-server-validation"];

// The 2026-07-28 scenarios expect their own keys in `input_required`, which a legacy server lacks.
const runs = [
  { revision: LEGACY, upstream: LEGACY, count: 30, unscored: [] },
  { revision: LEGACY, upstream: MODERN, count: 30, unscored: [] },
  { revision: MODERN, upstream: MODERN, count: 37, unscored: HEADERS },
];

describe("the conformance suite", () => {
  for (const { revision, upstream, count, unscored } of runs) {
    it(`passes ${String(count)} scenarios of ${revision}, with an upstream of ${upstream}`, async (test) => {
      const gateway = new Gateway();
      test.after(() => gateway.close());
      await gateway.start(`
        ${stdioSource("fixture", conformanceFixture(upstream))}
        prefix = false
        pin = false
        [clients.anonymous]
        toolsets = "ALL"
      `);
      assert.equal(scored(revision).length, count);

      const results = await run(gateway, revision);
      const faults = [...scored(revision), ...unscored].flatMap((scenario) => {
        const checks = results.get(scenario) ?? [];
        if (!checks.some(({ status }) => status === "SUCCESS")) return [{ scenario, checks }];
        const failed = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
        return failed.length > 0 ? [{ scenario, checks: failed }] : [];
      });
      assert.deepEqual(faults, [], JSON.stringify(faults, null, 1));
    });
  }
});
