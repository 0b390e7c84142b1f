// The definition being edited: its undo steps, and how it stands to the one that is saved.

import { useLayoutEffect, useMemo, useRef, useState } from "react";

import { useDraft as useKeptDraft, type Version } from "~/api/draft";
import { useAction } from "~/api/gateway";
import type { Workflow } from "~/api/schema";
import { moveUnsaved, useUnsaved } from "~/api/unsaved";
import { isEquivalent } from "~/lib/merge";

import type { Definition } from "./model/definition";
import type { Edit } from "./model/edits";
import { mergeDefinitions } from "./model/merging";
import { begin, record, redo, type Timeline, undo } from "./model/timeline";

const keyOf = (id: string) => `workflow ${id}`;
const formerKeyOf = (id: string) => `deleted workflow ${id}`;

/**
 * The gateway has checked the shape of whatever it gives as a definition. It sets the time at each
 * save, so with that, no saved version would be the one that was sent.
 */
const withoutTime = (definition: unknown) =>
  ({ ...(definition as Definition), lastModified: undefined }) as Definition;

/** The version that this browser's draft of a workflow started from, if it has one. */
export const useDraftBase = (id: string) =>
  useUnsaved<{ base: Version<Definition, string> }>(keyOf(id))[0]?.base;

/** For a new workflow, which may have got the id of a deleted one that this browser has a draft of. */
export const setDraftAside = (id: string) => moveUnsaved(keyOf(id), formerKeyOf(id));

/** What `setDraftAside` found. */
export const useFormerDraft = (id: string) => useUnsaved<{ value: Definition }>(formerKeyOf(id));

export type Draft = ReturnType<typeof useDraft>;

/** Follows `saved` for as long as nothing has been changed here. Undo brings back what that replaces. */
export function useDraft(saved: Workflow, isDeleted: boolean) {
  const saving = useAction("workflow.save");
  const masked = useRef<Definition>(undefined);
  const value = useMemo(() => withoutTime(saved.definition), [saved.definition]);
  const kept = useKeptDraft(
    keyOf(saved.id),
    { value, revision: saved.revision },
    { isSaving: saving.isPending, merge: mergeDefinitions, redact: (it) => masked.current ?? it },
  );

  const [timeline, setTimeline] = useState(begin(kept.value));
  const definition = timeline.present;
  const isInStep = useMemo(
    () => definition === kept.value || isEquivalent(definition, kept.value),
    [definition, kept.value],
  );
  if (!isInStep) setTimeline(record(timeline, kept.value));
  // Several edits can come before the next render.
  const latest = useRef(timeline);
  useLayoutEffect(() => {
    latest.current = timeline;
  });
  const step = (move: (timeline: Timeline<Definition>) => Timeline<Definition>) => {
    latest.current = move(latest.current);
    setTimeline(latest.current);
    kept.change(latest.current.present);
  };

  const revision = isDeleted ? undefined : kept.base.revision;
  const isUnsaved = kept.isDirty || isDeleted;
  // A conflict is shown as such, and an answer to it moves the revision on.
  const isRefused = isUnsaved && !kept.conflict && saving.variables?.revision === revision;
  return {
    definition,
    isDirty: kept.isDirty,
    isUnsaved,
    isSaving: saving.isPending,
    base: kept.base.value,
    conflict: kept.conflict,
    refusal: isRefused ? saving.error : null,
    canUndo: timeline.past.length > 0,
    canRedo: timeline.future.length > 0,
    /** Edits of one `subject` in quick succession are undone together. */
    edit: (change: Edit, subject?: string) => {
      const burst = subject ? { subject, atMs: Date.now() } : undefined;
      step((it) => record(it, change(it.present), burst));
    },
    undo: () => step(undo),
    redo: () => step(redo),
    /** Gives the function that sends the definition as it is now. What is typed meanwhile stays. */
    prepareSave: () => {
      kept.markSent();
      return () => saving.run({ id: saved.id, definition, revision });
    },
    discard: kept.discard,
    /** Has the browser store this in the draft's place, while the draft holds a secret's value. */
    storeMasked: (standIn: unknown) => {
      masked.current = (standIn ?? undefined) as Definition | undefined;
      if (kept.isDirty) kept.change(kept.value);
    },
  };
}
