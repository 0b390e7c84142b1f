import { type ReactNode, useLayoutEffect } from "react";

import css from "./form.module.css";

/** Disables a form while it is saved, since what was changed meanwhile would be dropped with it. */
export function Locked({ when, children }: { when?: boolean; children: ReactNode }) {
  useLayoutEffect(() => {
    const focused = document.activeElement;
    if (!when || !(focused instanceof HTMLElement)) return;
    // A disabled control loses the focus. After a refusal, the person goes on where they were.
    return () =>
      queueMicrotask(() => {
        if (document.activeElement === document.body) focused.focus();
      });
  }, [when]);
  return (
    <fieldset className={css.locked} role="none" disabled={when}>
      {children}
    </fieldset>
  );
}
