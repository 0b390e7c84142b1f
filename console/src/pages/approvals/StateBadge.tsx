import type { Approval, ApprovalState, CallStatus } from "~/api/schema";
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

/** For a call that has finished and did not succeed. */
const ENDS: Partial<Record<CallStatus, [Tone, string]>> = {
  error: ["red", "Failed"],
  incomplete: ["neutral", "Asked for input"],
  unknown: STATES.unknown,
};

export function StateBadge({ approval: { state, status } }: { approval: Approval }) {
  const [tone, label] = ENDS[status ?? "ok"] ?? STATES[state];
  return <Badge tone={tone}>{label}</Badge>;
}
