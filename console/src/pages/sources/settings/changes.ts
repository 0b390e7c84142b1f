// From one draft of a source's settings to another.

import type { Effect } from "~/api/schema";
import { isObject, sameJson } from "~/lib/json";
import { merge, type Merged } from "~/lib/merge";

import { type Draft, draftOf, EFFECTS, settingsOf } from "../form/draft";
import { faultsOf } from "../form/faults";
import { readPairs, writePairs } from "../form/lines";

const fieldsOf = (object: object) => new Map<string, unknown>(Object.entries(object));

function mergePatch(before: object, after: object): Record<string, unknown> {
  const [was, now] = [fieldsOf(before), fieldsOf(after)];
  const changed = [...new Set([...was.keys(), ...now.keys()])].filter(
    (key) => !sameJson(was.get(key), now.get(key)),
  );
  return Object.fromEntries(
    changed.map((key) => {
      const [from, to] = [was.get(key), now.get(key)];
      return [key, isObject(from) && isObject(to) ? mergePatch(from, to) : (to ?? null)];
    }),
  );
}

/** A JSON merge patch. What was not touched is not in it, and so stays exactly as it is written. */
export const patchBetween = (base: Draft, draft: Draft) =>
  mergePatch(settingsOf(base), settingsOf(draft));

/** By variable, header and tool, and not by line. A form with faults can only be merged as text. */
export function mergeDrafts(base: Draft, mine: Draft, theirs: Draft): Merged<Draft> {
  if (faultsOf(mine).length > 0) return merge(base, mine, theirs);
  const { value, clashes } = merge(settingsOf(base), settingsOf(mine), settingsOf(theirs));
  return { value: { ...draftOf(value), marks: mine.marks }, clashes };
}

/** Without the effects that are still being typed, which the gateway would refuse. */
export function withValidEffects(draft: Draft): Draft {
  const valid = readPairs(draft.effects, "=").filter(([, it]) => EFFECTS.includes(it as Effect));
  return { ...draft, effects: writePairs(valid, "=") };
}
