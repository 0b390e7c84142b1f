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

/** How long something is on screen before a press can be meant for it. */
const GLANCE_MS = 400;

/**
 * False for a glance after the component appears, and after `place` changes. A control that decides
 * something is disabled meanwhile, so that a press for what was there before does not hit it.
 */
export function useSeen(place: string | number = ""): boolean {
  const [seen, setSeen] = useState<string | number>();
  useEffect(() => {
    const timer = setTimeout(() => setSeen(place), GLANCE_MS);
    return () => {
      clearTimeout(timer);
      setSeen(undefined);
    };
  }, [place]);
  return seen === place;
}
