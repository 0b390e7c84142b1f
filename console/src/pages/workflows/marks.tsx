// How faults and the outcomes of a test run read, wherever they are shown.

import type { NodeStatus, NodeTrace } from "~/api/schema";
import { capitalize, formatDuration } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Status, type Tone } from "~/ui/Badge";

import type { Mark } from "./context";

/** The defaults are copied from crates/toolcrib-workflow/src/limits.rs, and only shown. */
export const LIMITS = new Map<string, [label: string, byDefault: number]>([
  ["timeoutMs", ["Time, in ms", 30_000]],
  ["memoryMiB", ["Memory, in MiB", 64]],
  ["outputKiB", ["Output, in KiB", 4096]],
  ["toolCalls", ["Tool calls", 100]],
  ["fetches", ["Fetches", 100]],
]);

/** What the panel calls a key of the workflow, such as `hosts` or `limits.timeoutMs`. */
export const settingName = (path: string) =>
  LIMITS.get(path.replace(/^limits\./, ""))?.[0] ?? capitalize(path);

/** The cause, after its line or field. */
export function markText({ node, line, field, message }: Mark) {
  const name = field && typeof node !== "string" ? settingName(field) : field;
  const place = line ? `Line ${line}` : name;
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
