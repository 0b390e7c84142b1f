import { useEffect, useRef } from "react";

import type { Approval } from "~/api/schema";
import { useUnsaved } from "~/api/unsaved";

/** The notes that were typed and not sent, by the id of their approval. */
export function useNotes() {
  const [all = {}, keep] = useUnsaved<Record<string, string>>("approval-notes");
  // A decision clears its note later, when another may have been typed.
  const latest = useRef(all);
  useEffect(() => {
    latest.current = all;
  });
  return {
    ids: Object.keys(all),
    of: (id: string) => (Object.hasOwn(all, id) && all[id]) || "",
    /** An empty note is dropped. */
    change(changes: Record<string, string>) {
      const kept = Object.entries({ ...latest.current, ...changes }).filter(([, note]) => note);
      keep(kept.length > 0 ? Object.fromEntries(kept) : undefined);
    },
  };
}

export type Notes = ReturnType<typeof useNotes>;

/** Whether the call has stopped waiting without this note. */
export const isUnsent = (note: string, { state, answer }: Approval) =>
  state !== "pending" && note !== "" && answer?.note !== note.trim();
