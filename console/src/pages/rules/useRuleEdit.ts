import { useEffect } from "react";

import { useAction } from "~/api/gateway";
import { useDraft } from "~/api/draft";
import type { RuleSpec } from "~/api/schema";
import type { Result } from "~/api/types";
import { useUnsaved } from "~/api/unsaved";
import { sameJson } from "~/lib/json";

import { type Fields, fieldsOf, follow, mergeFields, type Place, ruleOf, twinOf } from "./draft";

type Listed = Result<"rule.list">;

interface Opened {
  /** Names its draft, so that the draft of one rule, perhaps from another tab, never meets another. */
  key: string;
  /** Absent for a new rule. */
  place?: Place;
  /** What a new rule started from. */
  suggested?: RuleSpec;
}

export type RuleEdit = ReturnType<typeof useRuleEdit>;

/** The one rule that is being added or changed, through whatever others do to the list. */
export function useRuleEdit({ rules, revision }: Listed) {
  const [opened, open] = useUnsaved<Opened>("open rule");
  const { key = "new", place, suggested } = opened ?? {};
  const index = place && (follow(place, rules) ?? twinOf(place, rules));
  // Step by step, since several changes at once are harder to tell apart.
  useEffect(() => {
    if (place && index !== undefined && !sameJson(place.rules, rules))
      open({ key, place: { rules, index } });
  });

  const add = useAction("rule.add");
  const update = useAction("rule.update");
  const saving = index === undefined ? add : update;
  const saved = index === undefined ? place?.rules[place.index] : rules[index];
  const version = { value: fieldsOf(saved), revision: JSON.stringify(saved ?? null) };
  const draft = useDraft(`rule:${key}`, version, {
    isSaving: saving.isPending,
    merge: mergeFields,
  });
  const rule = ruleOf(draft.value, saved ?? suggested);

  const reset = () => {
    add.reset();
    update.reset();
  };
  const close = () => {
    draft.discard();
    open(undefined);
    reset();
  };
  const isOpen = opened !== undefined;
  const isTried = isOpen && rule.tools.length > 0;
  return {
    isOpen,
    /** That of the rule which it replaces. */
    index,
    isGone: place !== undefined && index === undefined,
    draft,
    rule,
    saving,
    isTried,
    /** All rules, as they would be with it. */
    tried: !isTried ? rules : index === undefined ? [...rules, rule] : rules.with(index, rule),
    open: (at?: number) =>
      open(
        at === undefined
          ? { key: "new" }
          : { key: JSON.stringify(rules[at]), place: { rules, index: at } },
      ),
    /** Only while nothing is open, when `draft` is that of a new rule. */
    openSuggested: (rule: RuleSpec) => {
      open({ key: "new", suggested: rule });
      draft.change(fieldsOf(rule));
    },
    close,
    change: (fields: Partial<Fields>) => {
      reset();
      draft.change({ ...draft.value, ...fields });
    },
    save: (then: (listed: Listed, rule?: RuleSpec) => void) => {
      if (draft.conflict) return;
      const done = (listed: Listed) => {
        close();
        then(listed, listed.rules.at(index ?? -1));
      };
      draft.markSent();
      if (index === undefined) add.run({ rule }, done);
      else update.run({ number: index + 1, rule, revision }, done);
    },
  };
}
