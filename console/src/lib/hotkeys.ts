// Single-key shortcuts, which must never fire from text that was being typed.

import { useEffect, useEffectEvent } from "react";

const FIELDS = "input, textarea, select, [contenteditable]";
const TAKES_KEYS = `${FIELDS}, [role$=dialog], [role=menu]`;
/** After a letter that is no shortcut, the next ones belong to the same words. */
const PROSE_PAUSE_MS = 1500;

/** The field that has the focus, or had it until the page took it away. */
let field: Element | null = null;
let proseUntil = 0;

const isIn = (target: EventTarget | null, selector: string): target is Element =>
  target instanceof Element && target.closest(selector) !== null;

function stopTyping() {
  field = null;
  proseUntil = 0;
}

// Only the person ends their typing. A field that vanishes under their fingers does not.
addEventListener("focusin", ({ target }) => isIn(target, FIELDS) && (field = target), true);
addEventListener("pointerdown", stopTyping, true);
addEventListener(
  "keydown",
  ({ key, target }) => {
    if (key === "Escape" || key === "Tab" || (key === "Enter" && target === field)) stopTyping();
    else if (isIn(target, FIELDS)) field = target;
  },
  true,
);

/** Whether a key that is pressed now is probably part of a text, wherever the focus is. */
export const isTyping = () => field !== null || performance.now() < proseUntil;

const bound = new Set<(key: string) => (() => void) | undefined>();

addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || isIn(event.target, TAKES_KEYS)) return;
  const key = event.key.toLowerCase();
  const action = [...bound].map((find) => find(key)).find(Boolean);
  if (action && !isTyping() && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) action();
  } else if (/^[\p{L}\p{N}]$/u.test(key)) {
    proseUntil = performance.now() + PROSE_PAUSE_MS;
  }
});

/** Binds keys, by `KeyboardEvent.key`. They rest while a field, a dialog or a menu has the focus. */
export function useHotkeys(actions: Record<string, (() => void) | undefined>) {
  const find = useEffectEvent((key: string) => actions[key]);
  useEffect(() => {
    const entry = (key: string) => find(key);
    bound.add(entry);
    return () => void bound.delete(entry);
  }, []);
}
