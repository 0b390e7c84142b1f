import { Button } from "./Button";
import css from "./Page.module.css";
import { ErrorNote } from "./states";
import { UnsavedGuard } from "./UnsavedGuard";

interface Props {
  action: { isPending: boolean; error: Error | null; reset: () => void };
  onSave: () => void;
  onDiscard: () => void;
}

/** At the foot of a page for as long as it has unsaved changes. */
export function SaveBar({ action, onSave, onDiscard }: Props) {
  const discard = () => {
    action.reset();
    onDiscard();
  };
  return (
    <div className={css.saveBar}>
      <div className="grow">
        {action.error ? (
          <ErrorNote error={action.error} />
        ) : (
          <p className="muted">Unsaved changes</p>
        )}
      </div>
      <Button onClick={discard}>Discard</Button>
      <Button variant="primary" busy={action.isPending} onClick={onSave}>
        Save
      </Button>
      <UnsavedGuard when />
    </div>
  );
}
