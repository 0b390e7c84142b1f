// How faults and the outcomes of a test run read, wherever they are shown.

import type { NodeStatus, NodeTrace } from "~/api/schema";
import { capitalize, formatDuration } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Status, type Tone } from "~/ui/Badge";

import type { Mark } from "./context";

/** The cause, after its line or field. */
export function markText({ line, field, message }: Mark) {
  const place = line ? `Line ${line}` : field;
  return visible(place ? `${place}: ${message}` : capitalize(message));
}

const STATUSES: Record<NodeStatus, [Tone, string]> = {
  done: ["green", "Done"],
  failed: ["red", "Failed"],
  stopped: ["amber", "Stopped"],
  skipped: ["neutral", "Skipped"],
  notReached: ["neutral", "Not reached"],
};

export const hasRun = ({ status }: NodeTrace) => status !== "skipped" && status !== "notReached";

export function RunStatus({ run }: { run: NodeTrace }) {
  const [tone, word] = STATUSES[run.status];
  return (
    <>
      <Status tone={tone}>{word}</Status>
      {hasRun(run) && <span className="muted numeric">{formatDuration(run.durationMs)}</span>}
    </>
  );
}
