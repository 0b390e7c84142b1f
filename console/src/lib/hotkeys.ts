// Single-key shortcuts, which must never fire from text that was being typed.

import { useEffect, useEffectEvent, useState } from "react";

const FIELDS = "input, textarea, select, [contenteditable]";
const TAKES_KEYS = `${FIELDS}, [role$=dialog], [role=menu]`;
/** After a letter that is no shortcut, the next keys belong to the same words. */
const PROSE_PAUSE_MS = 1500;
/** A key with no other for this long on either side is no letter of a word. */
const ALONE_MS = 600;

/** The field that has the focus, or had it until the page took it away. */
let field: Element | null = null;
let proseUntil = 0;
/** The last key that text can hold, and whether another came just before it. */
let last = { key: "", at: -Infinity, isAlone: true };
/** A deciding key that waits to see whether it stays alone. */
let held: { key: string; settle: (isAlone: boolean) => void } | undefined;

const isIn = (target: EventTarget | null, selector: string): target is Element =>
  target instanceof Element && target.closest(selector) !== null;

/** Whether a key that is pressed now is probably part of a text, wherever the focus is. */
export const isTyping = () =>
  (field !== null && (!field.isConnected || field.matches(":focus, :disabled"))) ||
  performance.now() < proseUntil;

function takeForProse() {
  proseUntil = performance.now() + PROSE_PAUSE_MS;
}

// Only the person ends their typing. A field that vanishes under their fingers does not.
function stopTyping() {
  field = null;
  proseUntil = 0;
}

function onPointerDown() {
  held?.settle(false);
  stopTyping();
  last.at = -Infinity;
}

/** Follows the typing, before any control sees the key. */
function watchKey(event: KeyboardEvent) {
  const { key, target } = event;
  if (["Shift", "Control", "Alt", "Meta"].includes(key)) return;
  const [name, at] = [key.toLowerCase(), performance.now()];
  const isAlone = name === last.key || at - last.at > ALONE_MS;
  last = { key: name, at: /^(.|Enter|Backspace)$/u.test(key) ? at : -Infinity, isAlone };
  // Pressed twice, it is still one press.
  const followsHeld = held !== undefined && held.key !== name;
  if (followsHeld) held?.settle(false);

  const submits = key === "Enter" && target === field && !isIn(target, "textarea");
  if (key === "Escape" || key === "Tab" || submits) {
    stopTyping();
    return;
  }
  if (isIn(target, FIELDS)) field = target;
  if (isIn(target, TAKES_KEYS) || !(followsHeld || isTyping())) return;
  takeForProse();
  // These would press whichever button has the focus.
  if (key === " " || key === "Enter") {
    event.preventDefault();
    event.stopPropagation();
  }
}

type Actions = Record<string, (() => void) | undefined>;

const bound = new Set<(key: string) => Actions[string]>();

function runShortcut(event: KeyboardEvent) {
  if (event.metaKey || event.ctrlKey || event.altKey || isIn(event.target, TAKES_KEYS)) return;
  const key = event.key.toLowerCase();
  const action = [...bound].map((find) => find(key)).find(Boolean);
  if (action && !isTyping() && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) action();
  } else if (/^([\p{L}\p{N}]|dead|process)$/u.test(key)) {
    takeForProse();
  }
}

addEventListener("focusin", ({ target }) => isIn(target, FIELDS) && (field = target), true);
addEventListener("pointerdown", onPointerDown, true);
addEventListener("keydown", watchKey, true);
addEventListener("keydown", runShortcut);

/** Binds keys, by `KeyboardEvent.key`. They rest while a field, a dialog or a menu has the focus. */
export function useHotkeys(actions: Actions) {
  const find = useEffectEvent((key: string) => actions[key]);
  useEffect(() => {
    const entry = (key: string) => find(key);
    bound.add(entry);
    return () => void bound.delete(entry);
  }, []);
}

function hold(key: string, onSettled: (isAlone: boolean) => void) {
  const settle = (isAlone: boolean) => {
    clearTimeout(timer);
    held = undefined;
    onSettled(isAlone);
  };
  const timer = setTimeout(() => settle(true), ALONE_MS);
  held = { key, settle };
}

/**
 * Binds keys whose action cannot be taken back. Each acts only if it came alone and stayed so, since
 * a person who believes that a field has the focus can type a word with it. Gives the key that waits.
 */
export function useDecidingKeys(
  actions: Record<string, () => void>,
  { disabled, onDropped }: { disabled: boolean; onDropped: () => void },
) {
  const [waiting, setWaiting] = useState<string>();
  const press = (key: string, action: () => void) => {
    if (!last.isAlone) {
      takeForProse();
      onDropped();
      return;
    }
    if (disabled || held) return;
    setWaiting(key);
    hold(key, (isAlone) => {
      setWaiting(undefined);
      if (isAlone) action();
      else onDropped();
    });
  };
  const entries = Object.entries(actions);
  useHotkeys(Object.fromEntries(entries.map(([key, action]) => [key, () => press(key, action)])));
  return waiting;
}
