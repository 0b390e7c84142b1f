import { useEffect } from "react";
import { useBlocker } from "react-router";

import { Button } from "./Button";
import { Dialog } from "./Dialog";

/** The `state` of a navigation that needs no warning, such as the one after a save. */
export const SAVED = "saved";

interface Props {
  when: boolean;
  onDiscard: () => void;
}

/** Says that changes are not in force before the person leaves them behind. One to a page. */
export function UnsavedGuard({ when, onDiscard }: Props) {
  const blocker = useBlocker(({ nextLocation }) => when && nextLocation.state !== SAVED);
  useEffect(() => {
    if (!when) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [when]);
  if (blocker.state !== "blocked") return null;
  const discard = () => {
    onDiscard();
    blocker.proceed();
  };
  const actions = (
    <>
      <Button onClick={() => blocker.reset()}>Cancel</Button>
      <Button variant="danger" onClick={discard}>
        Discard changes
      </Button>
      <Button variant="primary" onClick={() => blocker.proceed()}>
        Keep as a draft
      </Button>
    </>
  );
  return (
    <Dialog
      title="Leave without saving?"
      description="Your changes are not in force. A draft waits on this page until you come back."
      actions={actions}
      onClose={() => blocker.reset()}
    />
  );
}
