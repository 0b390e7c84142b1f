// A toolset as its form holds it, and how two people's changes to one are joined.

import type { Toolset, ToolsetEntry } from "~/api/schema";
import { parseJson } from "~/lib/json";
import { changesBetween, merge, type Merged } from "~/lib/merge";

import { type Selection, turnSource, turnTools } from "./switches";

export interface ToolsetDraft {
  name: string;
  description: string;
  tools: ToolsetEntry[];
}

export function versionOf(toolset?: Toolset) {
  const { name = "", description, tools = [], updatedAtMs = 0 } = toolset ?? {};
  const value: ToolsetDraft = { name, description: description ?? "", tools };
  // An edit of the file by hand leaves the time as it was.
  return { value, revision: `${updatedAtMs} ${JSON.stringify(value)}` };
}

export const timeOf = (revision: string) => parseInt(revision);

const keyOf = ({ toolId, enabled, permissions }: ToolsetEntry) =>
  JSON.stringify({ toolId, enabled, permissions });

/** Entries and their exceptions are sets, in which order plays no part. */
function asSets({ tools, ...rest }: ToolsetDraft) {
  const exceptions = ({ except = [] }: ToolsetEntry) =>
    Object.fromEntries(except.map((id) => [id, true]));
  return {
    ...rest,
    tools: Object.fromEntries(tools.map((entry) => [keyOf(entry), exceptions(entry)])),
  };
}

/** The entry that the second step of a change's path stands for. */
export const entryAt = (key: string) => parseJson(key) as ToolsetEntry;

export const changesTo = (before: ToolsetDraft, after: ToolsetDraft) =>
  changesBetween(asSets(before), asSets(after));

export function mergeDrafts(
  base: ToolsetDraft,
  mine: ToolsetDraft,
  theirs: ToolsetDraft,
): Merged<ToolsetDraft> {
  const [old, own, other] = [asSets(base), asSets(mine), asSets(theirs)];
  const { value, clashes } = merge(old, own, other);
  // Also where the other side has changed its exceptions.
  const isRemoved = (key: string) => key in old.tools && !(key in own.tools && key in other.tools);
  const entries = new Map([...mine.tools, ...theirs.tools].map((entry) => [keyOf(entry), entry]));
  const tools = [...entries].flatMap(([key, entry]) => {
    const except = Object.keys(value.tools[key] ?? {});
    return isRemoved(key) ? [] : [{ ...entry, except: except.length > 0 ? except : undefined }];
  });
  // Which entries stand is settled by `keepRevoked`.
  return { value: { ...value, tools }, clashes: clashes.filter(([field]) => field !== "tools") };
}

type Preview = Selection["preview"];

const toolsIn = ({ switches }: Preview) =>
  new Set(switches.filter(({ isOn }) => isOn).map(({ id }) => id));

const sourcesIn = ({ sources }: Preview) =>
  new Set(sources.filter(({ later }) => later !== "none").map(({ name }) => name));

/** The merged entries, without what either side has revoked, and what neither has granted. */
export function keepRevoked(merged: Selection, base: Preview, sides: Preview[]): ToolsetEntry[] {
  const unmeant = (heldIn: (preview: Preview) => Set<string>) => {
    const [before, after] = [heldIn(base), sides.map(heldIn)];
    const isMeant = (name: string) =>
      after[before.has(name) ? "every" : "some"]((side) => side.has(name));
    return new Set([...heldIn(merged.preview)].filter((name) => !isMeant(name)));
  };
  const { preview } = merged;
  const tools = unmeant(toolsIn);
  let entries = turnTools(
    merged,
    preview.switches.filter(({ id }) => tools.has(id)),
    false,
  );
  // A source that is off has no tools to go by.
  for (const name of unmeant(sourcesIn)) {
    if (preview.switches.every(({ source }) => source !== name))
      entries = turnSource({ entries, preview }, name, false);
  }
  return entries;
}
