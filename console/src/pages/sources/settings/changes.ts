// From one draft of a source's settings to another.

import type { Effect } from "~/api/schema";
import { merge, type Merged, mergePatch } from "~/lib/merge";

import { type Draft, draftOf, EFFECTS, settingsOf } from "../form/draft";
import { faultsOf } from "../form/faults";
import { readPairs, writePairs } from "../form/lines";

/** A JSON merge patch. What was not touched is not in it, and so stays exactly as it is written. */
export const patchBetween = (base: Draft, draft: Draft) =>
  mergePatch(settingsOf(base), settingsOf(draft));

/** By variable, header and tool, and not by line. A form with faults can only be merged as text. */
export function mergeDrafts(base: Draft, mine: Draft, theirs: Draft): Merged<Draft> {
  // Whether it lacks `per_session` depends on its profile, and plays no part in reading it.
  if (faultsOf({ ...mine, per_session: true }).length > 0) return merge(base, mine, theirs);
  const { value, clashes } = merge(settingsOf(base), settingsOf(mine), settingsOf(theirs));
  return { value: { ...draftOf(value), marks: mine.marks }, clashes };
}

/** Without the effects that are still being typed, which the gateway would refuse. */
export function withValidEffects(draft: Draft): Draft {
  const valid = readPairs(draft.effects, "=").filter(([, it]) => EFFECTS.includes(it as Effect));
  return { ...draft, effects: writePairs(valid, "=") };
}
