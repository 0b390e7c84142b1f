import { useMethod } from "~/api/gateway";
import { AS_YOU_TYPE } from "~/api/hooks";
import type { Params } from "~/api/types";
import { useDebounced } from "~/lib/hooks";
import { sameJson } from "~/lib/json";

/** Under which a source's unsaved settings are kept. */
export const draftKey = (name: string) => `source ${name}`;

/** Asked afresh each time, since grants and workflows play a part too. */
export const useImpact = (change: Params<"source.impact">) =>
  useMethod("source.impact", change, { gcTime: 0 });

/** A source's tools, with the effects that `patch` would give them. */
export function useSupposedTools(name: string, patch: Record<string, unknown>) {
  const { effects, trust_hints, pin, profile } = patch;
  const params = useDebounced({ name, patch: { effects, trust_hints, pin, profile } });
  return useMethod("source.impact", params, AS_YOU_TYPE).data?.tools;
}

/** `isCurrent` is false while the answer is one to an earlier text. */
export function useImportPlan(params: Params<"source.planImport">) {
  const asked = useDebounced(params);
  const { data, error, isPlaceholderData } = useMethod(
    "source.planImport",
    asked.text.trim() ? asked : null,
    AS_YOU_TYPE,
  );
  const isCurrent = !isPlaceholderData && sameJson(asked, params);
  return { plan: params.text.trim() && !error ? data : undefined, error, isCurrent };
}
