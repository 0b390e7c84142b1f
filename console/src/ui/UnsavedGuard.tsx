import { useEffect } from "react";
import { useBlocker } from "react-router";

import { FormDialog } from "./Dialog";

/** The `state` of a navigation that needs no warning, such as the one after a save. */
export const SAVED = "saved";

/** Warns before unsaved work is lost, to another page or to the tab closing. One to a page. */
export function UnsavedGuard({ when }: { when: boolean }) {
  const blocker = useBlocker(({ nextLocation }) => when && nextLocation.state !== SAVED);
  useEffect(() => {
    if (!when) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [when]);
  if (blocker.state !== "blocked") return null;
  return (
    <FormDialog
      title="Leave without saving?"
      description="Your changes on this page will be lost."
      verb="Discard changes"
      danger
      onSubmit={() => blocker.proceed()}
      onClose={() => blocker.reset()}
    />
  );
}
