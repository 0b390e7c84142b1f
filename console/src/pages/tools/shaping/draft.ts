// One tool's shape as its form holds it, and the way back to the source's settings.

import type { SourceSettings, ToolShape } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { isEquivalent, merge, type Merged, mergePatch } from "~/lib/merge";
import { own, without } from "~/lib/records";

import { type Typed, typedOf, valueOf } from "./values";

export interface Fixed extends Typed {
  /** Whether it is fixed for every tool of the source. */
  isShared: boolean;
}

export interface ShapeDraft {
  name: string;
  description: string;
  /** By argument. One that is not here is free. */
  fixed: Record<string, Fixed>;
}

export const LABELS = { name: "Name", description: "Description" };

/** Those of the source's fixed arguments that a tool with the arguments `names` gets. */
export const sharedWith = ({ fixed = {} }: SourceSettings, names: string[]) =>
  Object.fromEntries(Object.entries(fixed).filter(([name]) => names.includes(name)));

export function draftOf(shape: ToolShape = {}, shared: Record<string, unknown>): ShapeDraft {
  const entries = (values: Record<string, unknown>, isShared: boolean) =>
    Object.entries(values).map(([name, value]) => [name, { ...typedOf(value), isShared }] as const);
  return {
    name: shape.name ?? "",
    description: shape.description ?? "",
    fixed: Object.fromEntries([...entries(shared, true), ...entries(shape.fixed ?? {}, false)]),
  };
}

const changedArguments = (before: ShapeDraft, after: ShapeDraft) =>
  Object.keys({ ...before.fixed, ...after.fixed }).filter(
    (name) => !isEquivalent(own(before.fixed, name), own(after.fixed, name)),
  );

export const nameFault = (name: string) =>
  !/^[\w-]{0,48}$/.test(name.trim()) && "Use up to 48 letters, digits, _ and -.";

/** The first thing that keeps the form from being sent. */
export function obstacleOf({ name, fixed }: ShapeDraft) {
  const faults = Object.entries(fixed).map(([argument, it]) => [argument, valueOf(it).error]);
  const found = [[LABELS.name, nameFault(name)], ...faults].find(([, fault]) => fault);
  return found ? new Error(found.join(": ")) : null;
}

/** For `source.update`. What was not touched is not in it, and so stays exactly as it is written. */
export function patchOf(
  settings: SourceSettings,
  tool: string,
  base: ShapeDraft,
  draft: ShapeDraft,
) {
  const { fixed = {}, tools = {} } = settings;
  const saved = own(tools, tool) ?? {};
  let [shared, ownFixed] = [fixed, saved.fixed ?? {}];
  for (const name of changedArguments(base, draft)) {
    const typed = own(draft.fixed, name);
    const entry = typed && { [name]: valueOf(typed).value };
    // A tool's own value leaves the other tools' as it is.
    if (!typed || typed.isShared) shared = { ...without(shared, name), ...entry };
    ownFixed = { ...without(ownFixed, name), ...(typed?.isShared ? {} : entry) };
  }
  const shape = {
    name: draft.name.trim() || undefined,
    description:
      draft.description === base.description ? saved.description : draft.description || undefined,
    fixed: Object.keys(ownFixed).length > 0 ? ownFixed : undefined,
  };
  const shapes = sameJson(shape, {}) ? without(tools, tool) : { ...tools, [tool]: shape };
  return mergePatch({ fixed, tools }, { fixed: shared, tools: shapes });
}

/** An argument is merged as a whole, since halves of two values are neither. */
export function mergeDrafts(
  base: ShapeDraft,
  mine: ShapeDraft,
  theirs: ShapeDraft,
): Merged<ShapeDraft> {
  const texts = (draft: ShapeDraft) => ({ ...draft, fixed: {} });
  const { value, clashes } = merge(texts(base), texts(mine), texts(theirs));
  const changed = changedArguments(base, mine);
  const fixed = Object.fromEntries([
    ...Object.entries(theirs.fixed).filter(([name]) => !changed.includes(name)),
    ...Object.entries(mine.fixed).filter(([name]) => changed.includes(name)),
  ]);
  const differing = changedArguments(mine, theirs);
  const both = changedArguments(base, theirs).filter(
    (name) => changed.includes(name) && differing.includes(name),
  );
  return { value: { ...value, fixed }, clashes: [...clashes, ...both.map((it) => ["fixed", it])] };
}
