import { useEffect, useState } from "react";

import type { ToolsetEntry } from "~/api/schema";
import { Store, useStore } from "~/lib/store";

import { type Selection, turnSource, turnTools } from "./switches";

export interface Flip {
  ids: string[];
  /** Set for the switch of a whole source. */
  source?: string;
  on: boolean;
}

export type Flips = ReturnType<typeof useFlips>;

/**
 * A flip needs the gateway's preview of the entries that it changes, so quick ones take turns.
 * `selection` is absent while that preview is on its way.
 */
export function useFlips(
  selection: Selection | undefined,
  onChange: (entries: ToolsetEntry[]) => void,
) {
  const [queue] = useState(() => new Store<{ made?: Flip; waiting: Flip[] }>({ waiting: [] }));
  const { made, waiting } = useStore(queue);
  useEffect(() => {
    const [next, ...rest] = waiting;
    if (!selection || !(made ?? next)) return;
    if (next) onChange(entriesAfter(selection, next));
    queue.set({ made: next, waiting: rest });
  });
  return {
    /** Those that the preview does not show yet. */
    pending: made ? [made, ...waiting] : waiting,
    add: (flip: Flip) => queue.set({ made, waiting: [...waiting, flip] }),
    clear: () => queue.set({ waiting: [] }),
  };
}

function entriesAfter(selection: Selection, { ids, source, on }: Flip) {
  if (source !== undefined) return turnSource(selection, source, on);
  const flipped = new Set(ids);
  const tools = selection.preview.switches.filter(({ id }) => flipped.has(id));
  return turnTools(selection, tools, on);
}
