import type { ApprovalState } from "~/api/schema";
import { Badge, type Tone } from "~/ui/Badge";

const STATES: Record<ApprovalState, [Tone, string]> = {
  pending: ["amber", "Waiting"],
  allowed: ["green", "Allowed, not yet run"],
  running: ["accent", "Running"],
  finished: ["green", "Ran"],
  unknown: ["violet", "Outcome unknown"],
  denied: ["red", "Denied"],
  expired: ["neutral", "Expired"],
  withdrawn: ["neutral", "Withdrawn"],
};

export function StateBadge({ state }: { state: ApprovalState }) {
  const [tone, label] = STATES[state];
  return <Badge tone={tone}>{label}</Badge>;
}
