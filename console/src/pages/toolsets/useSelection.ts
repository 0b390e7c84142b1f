// Turns a toolset's entries into switches, and flipped switches back into entries. What a pattern
// matches is asked of the gateway, so there is no second matcher here to disagree with it.

import { useMemo } from "react";

import { useReach } from "~/api/hooks";
import type { Tool, ToolsetEntry } from "~/api/schema";

export interface Selection {
  /** Globs, tags, entries narrowed to effects, and ids of tools that are not there. */
  patterns: ToolsetEntry[];
  unmatched: Set<string>;
  /** Before the first answer, every tool would look as if it were off. */
  isLoading: boolean;
  /** Whether the gateway has said what these very patterns match, which `turn` relies on. */
  isSettled: boolean;
  isOn: (tool: Tool) => boolean;
  /** A withholding pattern or a restriction beats any switch. */
  isLocked: (tool: Tool) => boolean;
  turn: (tools: Tool[], on: boolean) => void;
  setPatterns: (patterns: ToolsetEntry[]) => void;
}

const EVERYTHING: ToolsetEntry = { toolId: "*", enabled: true };

export function useSelection(
  catalog: Tool[] | undefined,
  entries: ToolsetEntry[],
  onChange: (entries: ToolsetEntry[]) => void,
): Selection {
  const ids = useMemo(() => new Set(catalog?.map((tool) => tool.id)), [catalog]);
  const isSingle = ({ toolId, permissions }: ToolsetEntry) => ids.has(toolId) && !permissions;
  const singles = entries.filter(isSingle);
  const patterns = entries.filter((entry) => !isSingle(entry));

  const byPatterns = useReach(patterns);
  const possible = useReach([EVERYTHING, ...patterns.filter((it) => !it.enabled)]);
  const matched = new Set(byPatterns.data?.tools);
  const reachable = possible.data ? new Set(possible.data.tools) : ids;
  const named = (enabled: boolean) =>
    new Set(singles.filter((it) => it.enabled === enabled).map((it) => it.toolId));
  const [granted, withheld] = [named(true), named(false)];

  return {
    patterns,
    unmatched: new Set(byPatterns.data?.unmatched),
    isLoading: byPatterns.isPending,
    isSettled: [byPatterns, possible].every((it) => it.data && !it.isPlaceholderData),
    isOn: ({ id }) =>
      reachable.has(id) && !withheld.has(id) && (granted.has(id) || matched.has(id)),
    isLocked: ({ id }) => !reachable.has(id),
    turn(tools, on) {
      const turned = new Set(tools.map(({ id }) => id).filter((id) => reachable.has(id)));
      const kept = entries.filter((entry) => !(isSingle(entry) && turned.has(entry.toolId)));
      // A tool needs an entry of its own only to differ from what the patterns say.
      const exceptions = [...turned].filter((id) => matched.has(id) !== on);
      onChange([...kept, ...exceptions.map((toolId) => ({ toolId, enabled: on }))]);
    },
    setPatterns: (next) => onChange([...next, ...singles]),
  };
}
