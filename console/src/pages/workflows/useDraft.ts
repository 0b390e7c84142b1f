// The definition being edited, and how it stands to the one that is saved.

import { useMemo, useState } from "react";

import { useAction } from "~/api/gateway";
import type { Workflow } from "~/api/schema";
import { sameJson } from "~/lib/json";

import type { Definition } from "./model/definition";
import type { Edit } from "./model/edits";
import { begin, record, redo, undo } from "./model/timeline";

/** The saved version that the edits start from. */
interface Base {
  definition: Definition;
  revision: string;
  /** The one before it, which the cache may hold for a moment longer. */
  replaced?: string;
}

/** The gateway has checked the shape of whatever it gives as a definition. */
const definitionOf = (workflow: Workflow) => workflow.definition as Definition;

export type Draft = ReturnType<typeof useDraft>;

/** Follows `saved` for as long as nothing has been changed here. */
export function useDraft(saved: Workflow) {
  const [base, setBase] = useState<Base>({ ...saved, definition: definitionOf(saved) });
  const [timeline, setTimeline] = useState(begin(base.definition));
  const saving = useAction("workflow.save");
  const definition = timeline.present;
  const isDirty = useMemo(() => !sameJson(definition, base.definition), [definition, base]);

  /** Undo brings back what this replaces. */
  const load = (workflow: Workflow) => {
    const loaded = definitionOf(workflow);
    setBase({ definition: loaded, revision: workflow.revision, replaced: saved.revision });
    setTimeline((it) => record(it, loaded));
  };
  const isBehind = !saving.isPending && ![base.revision, base.replaced].includes(saved.revision);
  if (isBehind && !isDirty) load(saved);
  // Once the save has come back, the revision before it can only return as somebody's change.
  if (base.replaced && saved.revision === base.revision) setBase({ ...base, replaced: undefined });

  const save = (revision: string | undefined) =>
    saving.run({ id: saved.id, definition, revision }, ({ workflow }) =>
      setBase({ definition, revision: workflow.revision, replaced: saved.revision }),
    );

  const isOfThisBase = [base.revision, undefined].includes(saving.variables?.revision ?? undefined);
  const refusal = isDirty && isOfThisBase ? saving.error : null;

  return {
    definition,
    revision: base.revision,
    isDirty,
    isSaving: saving.isPending,
    /** Somebody else has saved or deleted it since the edits began. */
    isOvertaken: isDirty && (isBehind || refusal?.code === "CONFLICT"),
    refusal,
    canUndo: timeline.past.length > 0,
    canRedo: timeline.future.length > 0,
    /** Edits of one `subject` in quick succession are undone together. */
    edit: (change: Edit, subject?: string) => {
      const burst = subject ? { subject, atMs: Date.now() } : undefined;
      setTimeline((it) => record(it, change(it.present), burst));
    },
    undo: () => setTimeline(undo),
    redo: () => setTimeline(redo),
    save: () => save(base.revision),
    overwrite: () => save(undefined),
    load,
  };
}
