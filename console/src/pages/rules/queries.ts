import { useMethod } from "~/api/gateway";
import { AS_YOU_TYPE } from "~/api/hooks";
import type { RuleSpec } from "~/api/schema";
import type { Params } from "~/api/types";

/** No event tells that a standing approval has run out, or a rate limit has room again. */
const POLL_MS = 3000;

export const useRuleCheck = (rule: RuleSpec) => useMethod("rule.check", { rule }, AS_YOU_TYPE);

export const useRuleTrial = (trial: Params<"rule.try"> | null) =>
  useMethod("rule.try", trial, { gcTime: 0, refetchInterval: POLL_MS });
