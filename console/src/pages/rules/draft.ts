import { diffIndices } from "node-diff3";

import type { Outcome, RuleSpec } from "~/api/schema";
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

/** As rules, so that lists are merged by their items. */
export function mergeFields(base: Fields, mine: Fields, theirs: Fields) {
  const { value, clashes } = merge(ruleOf(base), ruleOf(mine), ruleOf(theirs));
  return { value: fieldsOf(value), clashes };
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
    if (index < start + removed) return removed === added ? index + shift : undefined;
    shift += added - removed;
  }
  return index + shift;
}
