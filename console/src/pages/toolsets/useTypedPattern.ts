import type { ToolsetEntry } from "~/api/schema";
import { useUnsaved } from "~/api/unsaved";
import { isEquivalent } from "~/lib/merge";

export interface Typed {
  text: string;
  action: "Grant" | "Withhold";
  /** Permissions with commas between, or nothing for any effect. */
  effects: string;
}

const BLANK: Typed = { text: "", action: "Grant", effects: "" };

function entryOf({ text, action, effects }: Typed): ToolsetEntry | undefined {
  const [toolId, permissions] = [text.trim(), effects ? effects.split(",") : undefined];
  return toolId ? { toolId, enabled: action === "Grant", permissions } : undefined;
}

export type TypedPattern = ReturnType<typeof useTypedPattern>;

/** A pattern is among the draft's entries from its first letter, so it counts without being added. */
export function useTypedPattern(key: string, entries: ToolsetEntry[]) {
  const [kept = BLANK, keep] = useUnsaved<Typed>(`${key}:pattern`);
  const entry = entryOf(kept);
  const index = entry ? entries.findLastIndex((it) => isEquivalent(it, entry)) : -1;
  const typed = entry && index < 0 ? { ...kept, text: "" } : kept;
  return {
    typed,
    entry: entries[index],
    /** Gives the entries with the pattern as it is now. A new one goes to `place`. */
    type(change: Partial<Typed>, place: number) {
      const next = { ...typed, ...change };
      keep(next);
      const added = [entryOf(next) ?? []].flat();
      return index < 0
        ? entries.toSpliced(place, 0, ...added)
        : entries.toSpliced(index, 1, ...added);
    },
    /** Leaves it among the entries, and empties the field. */
    finish: () => keep({ ...typed, text: "" }),
    forget: () => keep(undefined),
  };
}
