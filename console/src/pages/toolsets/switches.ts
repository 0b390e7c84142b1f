// Turns flipped switches into entries. What entries match is the gateway's answer, in `preview`.

import type { Coverage, ToolsetEntry, ToolsetPreview, ToolSwitch } from "~/api/schema";

/** Entries, with what the gateway says of these very ones. */
export interface Selection {
  entries: ToolsetEntry[];
  preview: Pick<ToolsetPreview, "switches" | "sources">;
}

/** Tells the entries that stand for just one of `tools`. */
export function namesOneOf(tools: ToolSwitch[]) {
  const toolIds = new Set(tools.map(({ toolId }) => toolId));
  return ({ toolId, permissions }: ToolsetEntry) => toolIds.has(toolId) && !permissions;
}

const allOf = (source: string, enabled: boolean): ToolsetEntry => ({
  toolId: `${source}.*`,
  enabled,
});

const isAllOf = (source: string, enabled: boolean) => (entry: ToolsetEntry) =>
  entry.toolId === `${source}.*` && entry.enabled === enabled && !entry.permissions;

/** Switches these tools, and leaves all others as they are, now and later. */
export function turnTools({ entries, preview }: Selection, tools: ToolSwitch[], on: boolean) {
  // Off is stored for a locked tool too, since what locks it may not match it later.
  const free = tools.filter(({ isLocked }) => !(on && isLocked));
  const [isOwn, isSingle] = [namesOneOf(free), namesOneOf(preview.switches)];
  // A pattern that misses a tool now may match it once its effect or its tags change.
  const hasPatterns = entries.some((entry) => entry.enabled && !isSingle(entry));
  let next = entries.filter((entry) => !isOwn(entry));
  for (const source of new Set(free.map((tool) => tool.source))) {
    const turned = free.filter((tool) => tool.source === source);
    const isSourceOff = isAllOf(source, false);
    const ids = turned.map(({ id }) => id);
    const couldBeGranted = hasPatterns && !entries.some(isSourceOff);
    const needsEntry = (tool: ToolSwitch) => (on ? !tool.isMatched : couldBeGranted);
    next = [
      ...next.map((entry) => (isSourceOff(entry) ? excepting(entry, ids, on) : entry)),
      ...turned.filter(needsEntry).map(({ toolId }) => ({ toolId, enabled: on })),
    ];
  }
  return next;
}

function excepting(entry: ToolsetEntry, ids: string[], isExcepted: boolean): ToolsetEntry {
  const turned = new Set(ids);
  const others = entry.except?.filter((id) => !turned.has(id)) ?? [];
  const except = isExcepted ? [...others, ...ids] : others;
  return { ...entry, except: except.length > 0 ? except : undefined };
}

/** Off also withholds whatever the source offers later. On leaves that to the patterns. */
export function turnSource({ entries, preview }: Selection, source: string, on: boolean) {
  const tools = preview.switches.filter((tool) => tool.source === source);
  const kept = entries.filter((entry) => !isAllOf(source, false)(entry));
  if (!on) {
    const isOwn = namesOneOf(tools);
    return [...kept.filter((entry) => !isOwn(entry)), allOf(source, false)];
  }
  if (tools.length > 0) return turnTools({ entries: kept, preview }, tools, true);
  return kept.some(isAllOf(source, true)) ? kept : [...kept, allOf(source, true)];
}

export type Position = "on" | "partly" | "off";

/** Of the switch for several tools. It is not off while `later` ones can be on. */
export function positionOf(tools: ToolSwitch[], later: Coverage = "none"): Position {
  const free = tools.filter(({ isLocked }) => !isLocked);
  if (free.length === 0) return ({ none: "off", partial: "partly", full: "on" } as const)[later];
  if (free.every(({ isOn }) => isOn)) return "on";
  return later !== "none" || free.some(({ isOn }) => isOn) ? "partly" : "off";
}
