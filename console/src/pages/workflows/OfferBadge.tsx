import type { WorkflowAnalysis } from "~/api/schema";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge, EffectBadge } from "~/ui/Badge";

export const whyItCannotRun = (unsetSecrets: string[]) =>
  visible(
    unsetSecrets.length === 1
      ? `The secret ${unsetSecrets.join()} has no value, so every call fails.`
      : `The secrets ${unsetSecrets.join(", ")} have no value, so every call fails.`,
  );

/** The effect of a workflow that works as a tool, or else why it does not. */
export function OfferBadge({ effect, faults, unsetSecrets }: WorkflowAnalysis) {
  if (unsetSecrets.length > 0) {
    return (
      <Badge tone="red" title={whyItCannotRun(unsetSecrets)}>
        Cannot run
      </Badge>
    );
  }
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
