import type { WorkflowAnalysis } from "~/api/schema";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge, EffectBadge } from "~/ui/Badge";

type Obstacles = Pick<WorkflowAnalysis, "unsetSecrets" | "blocked">;

/** For one that is offered, and whose every call fails. */
export function whyItCannotRun({ unsetSecrets, blocked }: Obstacles) {
  if (unsetSecrets.length === 0) return blocked ? visible(`${blocked}.`) : undefined;
  return visible(
    unsetSecrets.length === 1
      ? `The secret ${unsetSecrets.join()} has no value, so every call fails.`
      : `The secrets ${unsetSecrets.join(", ")} have no value, so every call fails.`,
  );
}

/** The effect of a workflow that works as a tool, or else why it does not. */
export function OfferBadge(analysis: WorkflowAnalysis) {
  const { effect, faults } = analysis;
  const obstacle = whyItCannotRun(analysis);
  if (obstacle) {
    return (
      <Badge tone="red" title={obstacle}>
        Cannot run
      </Badge>
    );
  }
  if (effect) return <EffectBadge effect={effect} />;
  return (
    <Badge tone="amber" title={`It has ${count(faults.length, "fault")}, so no agent sees it`}>
      Off
    </Badge>
  );
}
