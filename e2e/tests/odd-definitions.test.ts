// Both SDKs reject a whole list for one odd entry, so none may reach them. TOOLCRIB_SEED picks
// other mutations.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { after, before, describe, it } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Child } from "../harness/child.js";
import { Gateway, LEGACY, listsOf, MODERN, stdioSource } from "../harness/index.js";
import { type Entry, mutated, seeded, SOUND, withPattern } from "../harness/mutations.js";
import { inSuite, venvProgram } from "../harness/paths.js";

type List = keyof typeof SOUND;
type Names = Record<List, string[]>;

const SOURCES = { legacy: LEGACY, modern: MODERN };
const ID_KEYS = {
  tools: "name",
  prompts: "name",
  resources: "uri",
  resourceTemplates: "uriTemplate",
};
const LISTS = Object.keys(SOUND) as List[];

const random = seeded(Number(process.env.TOOLCRIB_SEED ?? 1));
const times = (count: number, make: () => Entry) => Array.from({ length: count }, make);

/** The entries of one source's list, by the names that clients see. The first is well-formed. */
function entriesOf(source: string, list: List): Map<string, Entry> {
  const entries = [
    SOUND[list],
    ...times(list === "tools" ? 800 : 200, () => mutated(random, SOUND[list])),
    ...times(list === "tools" ? 300 : 0, () => withPattern(random)),
  ];
  return new Map(
    entries.map((entry, number) => {
      const isNamed = ID_KEYS[list] === "name";
      const id = isNamed ? `n${String(number)}` : `${source}://${list}/${String(number)}`;
      return [isNamed ? `${source}__${id}` : id, { ...entry, [ID_KEYS[list]]: id }];
    }),
  );
}

const sources = Object.entries(SOURCES).map(([name, revision]) => ({
  name,
  revision,
  lists: new Map(LISTS.map((list) => [list, entriesOf(name, list)])),
}));
const written = (list: List) => sources.flatMap(({ lists }) => [...(lists.get(list) ?? [])]);

/** Only a spoilt input schema or list of arguments may cost an entry its place. */
function assertNoneLost(names: Names): void {
  for (const list of LISTS) {
    const listed = new Set(names[list]);
    const sound: Entry = SOUND[list];
    const isUsable = (entry: Entry) =>
      ["inputSchema", "arguments"].every((key) => isDeepStrictEqual(entry[key], sound[key]));
    const lost = written(list).filter(([name, entry]) => isUsable(entry) && !listed.has(name));
    assert.deepEqual(lost, []);
  }
}

describe("mutated definitions", () => {
  const gateway = new Gateway();
  let token: string;

  before(async () => {
    const config = sources.map(({ name, revision, lists }) => {
      const file = join(gateway.project, `${name}.json`);
      const entries = [...lists].map(([list, named]) => [list, [...named.values()]]);
      writeFileSync(file, JSON.stringify(Object.fromEntries(entries)));
      return stdioSource(name, listsOf(file, revision));
    });
    await gateway.start(config.join("\n"));
    token = await gateway.addClient("agent", { toolsets: "ALL" });
  });
  after(() => gateway.close());

  it("are listed by the TypeScript SDK", async () => {
    const client = new Client({ name: "e2e", version: "0" });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    gateway.onClose(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL("/mcp", gateway.url), { requestInit }),
    );
    const { tools } = await client.listTools();
    const { resourceTemplates } = await client.listResourceTemplates();
    assertNoneLost({
      tools: tools.map((tool) => tool.name),
      prompts: (await client.listPrompts()).prompts.map((prompt) => prompt.name),
      resources: (await client.listResources()).resources.map((resource) => resource.uri),
      resourceTemplates: resourceTemplates.map((template) => template.uriTemplate),
    });
    const name = "legacy__n0";
    assert.deepEqual(
      tools.find((tool) => tool.name === name),
      { ...SOUND.tools, name },
    );
  });

  for (const [mode, revision] of [
    ["legacy", LEGACY],
    ["auto", MODERN],
  ] as const) {
    it(`are listed by the Python SDK in ${revision}`, async () => {
      const args = [inSuite("python/lists.py"), `${gateway.url}/mcp`, mode];
      const child = new Child(
        { command: venvProgram("python"), args },
        { env: { TOOLCRIB_TOKEN: token } },
      );
      gateway.onClose(() => child.stop());
      const listed = JSON.parse(await child.lines.find("lists")) as {
        revision: string;
        names: Names;
      };
      assert.equal(listed.revision, revision);
      assertNoneLost(listed.names);
    });
  }

  it("never look safer than they were written", async () => {
    const { tools } = await gateway.rpc<{ tools: { name: string; effect: string }[] }>(
      "tool.list",
      {
        client: "agent",
      },
    );
    const entries = new Map(written("tools"));
    for (const { name, effect } of tools) {
      const hints = (entries.get(name)?.annotations ?? {}) as Entry;
      const claimsWrite = hints.destructiveHint === false || hints.openWorldHint === false;
      const claimed = hints.readOnlyHint === true ? "read" : claimsWrite ? "write" : "unknown";
      assert.equal(effect, claimed, name);
    }
  });
});
