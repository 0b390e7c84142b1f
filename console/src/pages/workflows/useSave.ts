import { useState } from "react";

import { useAction } from "~/api/gateway";
import type { Workflow } from "~/api/schema";

import type { Breaks } from "./Breakage";
import type { Draft } from "./useDraft";

/** Saves a draft, unless that would break other workflows: then it gives a question to ask first. */
export function useSave({ id, callers }: Workflow, draft: Draft) {
  const checking = useAction("workflow.check");
  const [question, setQuestion] = useState<{ breaks: Breaks; goAhead: () => void }>();
  const isSaving = draft.isSaving || checking.isPending;
  const canSave = draft.isUnsaved && !draft.conflict;

  const save = () => {
    if (!canSave || isSaving) return;
    const send = draft.prepareSave();
    if (callers.length === 0) {
      send();
      return;
    }
    // The check that follows the typing may be of an earlier state.
    checking.run({ id, definition: draft.definition }, ({ breaks }) =>
      Object.keys(breaks).length > 0 ? setQuestion({ breaks, goAhead: send }) : send(),
    );
  };
  return {
    save,
    canSave,
    isSaving,
    refusal: draft.isUnsaved ? (checking.error ?? draft.refusal) : null,
    question,
    dismiss: () => setQuestion(undefined),
  };
}
