import { type ReactNode, useEffect } from "react";

import { Button } from "./Button";
import type { Labels } from "./errors";
import css from "./Page.module.css";
import { ErrorNote } from "./states";
import { UnsavedGuard } from "./UnsavedGuard";

interface Props {
  action: { isPending: boolean; error: Error | null; reset: () => void };
  labels?: Labels;
  /** A `ConflictNote`, which takes the place of the buttons until it is answered. */
  conflict?: ReactNode;
  onSave: () => void;
  onDiscard: () => void;
}

/** At the foot of a page for as long as it has unsaved changes. */
export function SaveBar({ action, labels, conflict, onSave, onDiscard }: Props) {
  const discard = () => {
    action.reset();
    onDiscard();
  };
  const { error, reset } = action;
  const hasConflict = Boolean(conflict);
  useEffect(() => {
    // The conflict says it better, and once it is answered the refusal no longer holds.
    if (hasConflict && error) reset();
  }, [hasConflict, error, reset]);
  return (
    <div className={css.saveBar}>
      <div className="grow">
        {conflict ||
          (error ? (
            <ErrorNote error={error} labels={labels} />
          ) : (
            <p className="muted">Unsaved changes</p>
          ))}
      </div>
      {!conflict && (
        <>
          <Button onClick={discard}>Discard</Button>
          <Button variant="primary" busy={action.isPending} onClick={onSave}>
            Save
          </Button>
        </>
      )}
      <UnsavedGuard when onDiscard={discard} />
    </div>
  );
}
