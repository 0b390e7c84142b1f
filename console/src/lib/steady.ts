// Tells when something has just moved, so that a press for what was there before does not hit it.

import { type RefObject, useLayoutEffect, useState } from "react";

import { useSeen } from "./hooks";

/**
 * The first place in a list that another row has taken within the last glance. Rows from there on
 * take no press. It is `Infinity` while nothing has moved, also when rows are added at the end.
 */
export function useFirstMoved(keys: (string | number)[]): number {
  const [known, setKnown] = useState({ keys, from: Infinity, moves: 0 });
  const isSeen = useSeen(known.moves);
  const from = isSeen ? Infinity : known.from;
  const moved = keys.findIndex((key, place) => key !== (known.keys[place] ?? key));
  if (moved >= 0) setKnown({ keys, from: Math.min(from, moved), moves: known.moves + 1 });
  else if (keys.length !== known.keys.length) setKnown({ ...known, keys });
  return from;
}

/** An element's size, which is 0 by 0 until it has been laid out. */
export function useSize(element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const { current } = element;
    if (!current) return;
    const measure = () => setSize({ width: current.offsetWidth, height: current.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}
