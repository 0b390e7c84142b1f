import { useMethod } from "~/api/gateway";
import { AS_YOU_TYPE, POLL_MS } from "~/api/hooks";
import type { RuleSpec } from "~/api/schema";
import type { Params } from "~/api/types";

export const useRuleCheck = (rule: RuleSpec) => useMethod("rule.check", { rule }, AS_YOU_TYPE);

export const useRuleTrial = (trial: Params<"rule.try"> | null) =>
  useMethod("rule.try", trial, { gcTime: 0, refetchInterval: POLL_MS });
