import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";

import { Store, useStore } from "./store";

/** `value`, once it has stopped changing. It is compared as JSON. */
export function useDebounced<T>(value: T, delayMs = 150): T {
  const [settled, setSettled] = useState(value);
  const settle = useEffectEvent(() => setSettled(value));
  const content = JSON.stringify(value);
  useEffect(() => {
    const timer = setTimeout(settle, delayMs);
    return () => clearTimeout(timer);
  }, [content, delayMs]);
  return settled;
}

const now = new Store(Date.now());
setInterval(() => now.set(Date.now()), 10_000);

/** The time, to within ten seconds. */
export const useNow = () => useStore(now);

const narrow = matchMedia("(width < 760px)");

function watchWidth(listener: () => void) {
  narrow.addEventListener("change", listener);
  return () => narrow.removeEventListener("change", listener);
}

export const useIsPhone = () => useSyncExternalStore(watchWidth, () => narrow.matches);

const TAKES_KEYS = "input, textarea, select, [contenteditable], [role$=dialog], [role=menu]";

/** Single keys, by `KeyboardEvent.key`. They rest while a field, a dialog or a menu has the focus. */
export function useHotkeys(actions: Record<string, (() => void) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.metaKey || event.ctrlKey || event.altKey || event.repeat) return;
    if (event.target instanceof Element && event.target.closest(TAKES_KEYS)) return;
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
