// Holds the editor's switches to what a real client can do, over seeded random toolsets, catalogs
// and flips. It runs the page's own logic, with no browser.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";

import type { ToolsetEntry } from "~/api/schema";
import { keepRevoked, mergeDrafts } from "~/pages/toolsets/draft";
import { positionOf, type Selection, turnSource, turnTools } from "~/pages/toolsets/switches";

import { type Gateway, tool } from "./support/gateway";
import { expect, test } from "./support/test";

// Node.js 20 lacks it, and toolsets hold no raw numbers.
if (!Object.hasOwn(JSON, "isRawJSON")) Object.assign(JSON, { isRawJSON: () => false });

const SOURCES = ["git", "gitlab", "wiki"];
const NAMES = ["log", "logs", "lo*", "push", "a[", "end "];
const PATTERNS = [
  "*",
  "git*",
  "git.*",
  "wiki.*",
  "*.lo*",
  "*.{log,push}",
  "tagged",
  "git.log",
  "*.@*",
];
const PERMISSIONS = [undefined, undefined, ["read"], ["write"], ["read", "execute"]];
const TOOLSETS = 6;

class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = seed * 7919;
  }

  below(bound: number) {
    this.#state = (this.#state * 48271) % 2147483647;
    return this.#state % bound;
  }

  pick<T>(items: readonly T[]) {
    return items[this.below(items.length)] as T;
  }

  some<T>(items: T[]) {
    return items.filter(() => this.below(3) > 0);
  }
}

/** At first a source has some tools, and may be read-only or off. Grown, it has all, under new effects. */
async function stock(gateway: Gateway, dice: Dice, name: string, isGrown: boolean) {
  const tools = (isGrown ? NAMES : dice.some(NAMES)).map((name) =>
    tool(name, dice.pick(["read", "write", "unknown"] as const)),
  );
  const has = () => isGrown || dice.below(2) > 0;
  const upstream = gateway.upstream(name, tools, {
    prompts: has() ? [{ name: "plan" }] : undefined,
    resources: has() ? [{ name: "notes", uri: `${name}://notes` }] : undefined,
  });
  const read_only = !isGrown && dice.below(2) > 0;
  const state = { read_only, enabled: isGrown || dice.below(5) > 0 };
  if (isGrown) {
    await gateway.call("source.update", { name, patch: state });
    await gateway.call("source.restart", { name });
  } else {
    const settings = { ...upstream, ...state, tags: { tagged: dice.some(["log*", "push"]) } };
    await gateway.call("source.add", { name, settings });
  }
  await gateway.call("source.status", { name, wait: true });
  // Prompts are read after the tools.
  await gateway.call("source.review", { name });
}

/** The ids of all that the agent can really call, get or read. */
async function reachOf(agent: Client) {
  const attempts = SOURCES.flatMap((source) => [
    ...NAMES.map(
      (name) => [`${source}.${name}`, agent.callTool({ name: `${source}.${name}` })] as const,
    ),
    [`${source}.@prompts`, agent.getPrompt({ name: `${source}.plan` })] as const,
    [
      `${source}.@resources`,
      agent.readResource({ uri: `toolcrib://${source}/${source}://notes` }),
    ] as const,
  ]);
  const reached = attempts.map(([id, attempt]) =>
    attempt.then(
      (result) => ("isError" in result && result.isError ? [] : [id]),
      () => [],
    ),
  );
  return (await Promise.all(reached)).flat().sort();
}

for (const seed of [1, 2, 3, 4]) {
  test(`switches say what real calls get, and off stays off (seed ${seed})`, async ({
    gateway,
  }) => {
    const dice = new Dice(seed);
    for (const name of SOURCES) await stock(gateway, dice, name, false);
    const { id } = (await gateway.call("toolset.create", { name: "Set", tools: [] })).toolset;
    const agent = await gateway.addAgent("coder", { toolsets: [id], approval: "approve_all" });

    const select = async (entries: ToolsetEntry[]) => ({
      entries,
      preview: await gateway.call("toolset.preview", { tools: entries }),
    });
    const onIn = ({ preview }: Selection) =>
      preview.switches.filter(({ isOn }) => isOn).map(({ id }) => id);

    /** Saves the entries, holds the page's answer to the agent's calls, and gives what those reach. */
    const enforce = async (entries: ToolsetEntry[]) => {
      await gateway.call("toolset.update", { id, patch: { tools: entries } });
      const [selection, reached] = [await select(entries), await reachOf(agent)];
      const { tools, standIns = [], hidden = [] } = selection.preview;
      expect([...tools, ...standIns].sort(), JSON.stringify(entries)).toEqual(reached);
      expect(onIn(selection).sort()).toEqual([...reached, ...hidden].sort());
      return reached;
    };

    /** Flips a source's switch, or some tools'. `off` has what is to stay off, by id or source. */
    const flip = async (before: Selection, off = new Set<string>()) => {
      const [source, on, isWhole] = [dice.pick(SOURCES), dice.below(2) > 0, dice.below(2) > 0];
      const own = before.preview.switches.filter((tool) => tool.source === source);
      const tools = isWhole ? own : own.filter(() => dice.below(3) === 0);
      const after = await select(
        isWhole ? turnSource(before, source, on) : turnTools(before, tools, on),
      );
      const turned = tools.filter(({ isLocked }) => !(on && isLocked)).map(({ id }) => id);
      const others = onIn(before).filter((id) => !turned.includes(id));
      expect(onIn(after).sort(), JSON.stringify([before.entries, after.entries])).toEqual(
        [...others, ...(on ? turned : [])].sort(),
      );
      const later = [...NAMES, "@prompts", "@resources"].map((name) => `${source}.${name}`);
      for (const id of isWhole ? later : turned) off[on ? "delete" : "add"](id);
      return after;
    };

    const edited = [];
    for (let round = 0; round < TOOLSETS; round++) {
      const entry = () => ({
        toolId: dice.pick(PATTERNS),
        enabled: dice.below(4) > 0,
        permissions: dice.pick(PERMISSIONS),
      });
      const base = await select(Array.from({ length: dice.below(5) }, entry));
      const off = new Set<string>();
      let mine = base;
      for (let step = 0; step < 5; step++) mine = await flip(mine, off);
      await enforce(mine.entries);

      // A source whose switch shows off, flipped or not, promises the same.
      const { switches, sources } = mine.preview;
      const closed = sources.filter(({ name, later }) => {
        const own = switches.filter(({ source }) => source === name);
        return positionOf(own, later) === "off";
      });
      const full = sources.filter(({ later }) => later === "full").map(({ name }) => name);
      const known = switches.map(({ id }) => id);
      const promised = full
        .flatMap((name) => NAMES.map((tool) => `${name}.${tool}`))
        .filter((id) => !known.includes(id));
      edited.push({ entries: mine.entries, off, closed: closed.map(({ name }) => name), promised });

      const theirs = await flip(await flip(await select([...dice.some(base.entries), entry()])));
      const draftOf = ({ entries }: Selection) => ({ name: "", description: "", tools: entries });
      const merged = await select(
        mergeDrafts(draftOf(base), draftOf(mine), draftOf(theirs)).value.tools,
      );
      const both = await select(keepRevoked(merged, base.preview, [mine.preview, theirs.preview]));
      const revoked = onIn(base).filter((id) =>
        [mine, theirs].some((side) => !onIn(side).includes(id)),
      );
      expect(onIn(both).filter((id) => revoked.includes(id))).toEqual([]);
    }

    for (const name of SOURCES) await stock(gateway, dice, name, true);
    for (const isAccepted of [false, true]) {
      for (const name of isAccepted ? SOURCES : []) {
        const { changes } = await gateway.call("source.review", { name });
        await gateway.call("source.accept", {
          changes: changes.map(({ tool, digest }) => ({ tool, digest })),
        });
      }
      for (const { entries, off, closed, promised } of edited) {
        const reached = await enforce(entries);
        const isOff = (id: string) => off.has(id) || closed.includes(id.split(".")[0] ?? "");
        expect(reached.filter(isOff), JSON.stringify(entries)).toEqual([]);
        if (isAccepted) expect(reached).toEqual(expect.arrayContaining(promised));
      }
    }
    expect(await enforce([{ toolId: "*", enabled: true }])).toHaveLength(
      SOURCES.length * (NAMES.length + 2),
    );
  });
}
