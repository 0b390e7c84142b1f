import { diffIndices } from "node-diff3";

import type { Outcome, RuleSpec } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { merge } from "~/lib/merge";

/** A rule as it is being typed. */
export interface Fields {
  then: Outcome;
  tools: string;
  clients: string;
  when: string;
  reason: string;
}

export const LABELS = {
  then: "Outcome",
  tools: "Tools",
  clients: "Clients",
  when: "Condition",
  reason: "Reason",
};

export const fieldsOf = (rule?: RuleSpec): Fields => ({
  then: rule?.then ?? "ask",
  tools: rule?.tools.join(", ") ?? "",
  clients: rule?.clients?.join(", ") ?? "",
  when: rule?.when ?? "",
  reason: rule?.reason ?? "",
});

/** Splits at commas, but not at those of a glob such as `git.{log,diff}`, nor in a saved list. */
function listOf(text: string, saved?: string[] | null) {
  if (text === saved?.join(", ")) return saved;
  const items = text.split(/,(?![^{]*\})/).map((item) => item.trim());
  return items.filter(Boolean);
}

export function ruleOf({ tools, clients, when, then, reason }: Fields, saved?: RuleSpec): RuleSpec {
  return {
    tools: listOf(tools, saved?.tools),
    clients: clients.trim() ? listOf(clients, saved?.clients) : undefined,
    when: when.trim() || undefined,
    then,
    reason: reason.trim() || undefined,
  };
}

export function mergeFields(base: Fields, mine: Fields, theirs: Fields) {
  const { value, clashes } = merge(base, mine, theirs);
  const lists = (["tools", "clients"] as const).flatMap((key) => {
    const items = mergeLists(listOf(base[key]), listOf(mine[key]), listOf(theirs[key]));
    return items ? [[key, items.join(", ")] as const] : [];
  });
  const merged = Object.fromEntries(lists);
  return {
    value: { ...value, ...merged },
    clashes: clashes.filter(([key = ""]) => !(key in merged)),
  };
}

/** As sets. Nothing where one is empty, since no clients means every client. */
function mergeLists(base: string[], mine: string[], theirs: string[]) {
  const isKept = (item: string) =>
    !base.includes(item) || (mine.includes(item) && theirs.includes(item));
  const items = [...new Set([...theirs, ...mine])].filter(isKept);
  return [base, mine, theirs, items].every((list) => list.length > 0) ? items : undefined;
}

/** A rule has no id, so it is known by its index in the list as that was. */
export interface Place {
  rules: RuleSpec[];
  index: number;
}

/** Where that rule is in `now`, changed or not. `undefined` if it has been removed. */
export function follow({ rules, index }: Place, now: RuleSpec[]): number | undefined {
  const texts = (list: RuleSpec[]) => list.map((rule) => JSON.stringify(rule));
  let shift = 0;
  for (const { buffer1, buffer2 } of diffIndices(texts(rules), texts(now))) {
    const [[start, removed], [, added]] = [buffer1, buffer2];
    if (index < start) break;
    if (index < start + removed) {
      // With none of its tools, what stands in its place is another rule.
      const isEdit = now[index + shift]?.tools.some((tool) => rules[index]?.tools.includes(tool));
      return removed === added && isEdit ? index + shift : undefined;
    }
    shift += added - removed;
  }
  return index + shift;
}

/** Of two equal rules, nothing tells which one was removed, and the other is as good. */
export function twinOf({ rules, index }: Place, now: RuleSpec[]): number | undefined {
  const found = now.findIndex((rule) => sameJson(rule, rules[index]));
  return found < 0 ? undefined : found;
}
