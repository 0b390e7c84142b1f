import type { WorkflowAnalysis } from "~/api/schema";
import { count } from "~/lib/format";
import { Badge, EffectBadge } from "~/ui/Badge";

/** The effect of a workflow that is offered as a tool, or else that it is a draft. */
export function OfferBadge({ effect, faults }: Pick<WorkflowAnalysis, "effect" | "faults">) {
  if (effect) return <EffectBadge effect={effect} />;
  return (
    <Badge
      tone="amber"
      title={`With ${count(faults.length, "fault")}, it is not offered as a tool`}
    >
      Draft
    </Badge>
  );
}
