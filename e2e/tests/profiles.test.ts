// The profiles, held against the tools that the published servers really list.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { everydayServers, Gateway, moveIn, playwright, Postgres } from "../harness/index.js";

/** For each source, its profile and the effects of a few of its tools. */
const EXPECTED: Record<string, [string, Record<string, string>]> = {
  fs: ["filesystem", { read_text_file: "read", write_file: "write", move_file: "write" }],
  repo: ["git", { git_status: "read", git_show: "read", git_commit: "write" }],
  browser: [
    "playwright",
    {
      browser_resize: "read",
      browser_click: "write",
      browser_evaluate: "execute",
      browser_run_code_unsafe: "execute",
    },
  ],
  // The server hints that the last two only read.
  extras: [
    "playwright",
    { browser_pdf_save: "read", browser_cookie_list: "execute", browser_storage_state: "execute" },
  ],
  lite: ["sqlite", { read_query: "read", create_table: "write", write_query: "execute" }],
  pg: ["postgres", { query: "execute" }],
  notes: ["memory", { search_nodes: "read", create_entities: "write", delete_entities: "write" }],
  web: ["fetch", { fetch: "read" }],
};

const CAPABILITIES = "--caps=config,devtools,network,pdf,storage,testing,vision";

describe("an imported server", () => {
  const [gateway, postgres] = [new Gateway(), new Postgres()];

  before(async () => {
    await postgres.start();
    await gateway.start("");
    const browser = playwright();
    await moveIn(gateway, {
      ...everydayServers(gateway, join(gateway.project, "shop.db"), postgres.url),
      extras: { ...browser, args: [...browser.args, CAPABILITIES] },
    });
  });
  after(async () => {
    await gateway.close();
    await postgres.close();
  });

  for (const [source, [profile, some]] of Object.entries(EXPECTED)) {
    it(`gets the profile ${profile} as \`${source}\``, () => {
      const tables = readFileSync(join(gateway.home, "toolcrib.toml"), "utf8").split(/^(?=\[)/m);
      const table = tables.find((text) => text.startsWith(`[sources.${source}]`)) ?? "";
      assert.match(table, new RegExp(`^profile = "${profile}"`, "m"));
    });

    it(`has no tool of unknown effect as \`${source}\``, async () => {
      const { tools } = await gateway.rpc<{ tools: { name: string; effect: string }[] }>(
        "tool.list",
        { source, standIns: false },
      );
      assert.deepEqual(
        tools.filter(({ effect }) => effect === "unknown").map(({ name }) => name),
        [],
      );
      for (const [name, effect] of Object.entries(some)) {
        assert.equal(tools.find((tool) => tool.name === name)?.effect, effect, name);
      }
    });
  }
});
