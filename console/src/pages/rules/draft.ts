import type { Outcome, RuleSpec } from "~/api/schema";

/** A rule as it is being typed. */
export interface Draft {
  /** The saved rule that it replaces. Absent for a new one. */
  base?: RuleSpec;
  then: Outcome;
  tools: string;
  clients: string;
  when: string;
  reason: string;
}

export const draftOf = (base?: RuleSpec): Draft => ({
  base,
  then: base?.then ?? "ask",
  tools: base?.tools.join(", ") ?? "",
  clients: base?.clients?.join(", ") ?? "",
  when: base?.when ?? "",
  reason: base?.reason ?? "",
});

/** Splits at commas, but not at those of a glob such as `git.{log,diff}`. */
const listOf = (text: string) =>
  text
    .split(/,(?![^{]*\})/)
    .map((item) => item.trim())
    .filter(Boolean);

export function ruleOf({ tools, clients, when, then, reason }: Draft): RuleSpec {
  return {
    tools: listOf(tools),
    clients: clients.trim() ? listOf(clients) : undefined,
    when: when.trim() || undefined,
    then,
    reason: reason.trim() || undefined,
  };
}
