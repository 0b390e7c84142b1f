// A three-way merge of lines. Unlike in diff3, changes to neighbouring lines do not clash.

import { diffIndices } from "node-diff3";

/** What one side has made of the base's lines, which are known by their indices. */
interface Side {
  /** In this side's order, as it has them now. Those that it removed are missing. */
  kept: Map<number, string>;
  /** New lines, by the line that they follow. */
  added: Map<number, string[]>;
}

/** Lines of the base from `start` to `end`, and those of a side from `from` to `to` in their place. */
type Hunk = [start: number, end: number, from: number, to: number];

/** What the lines at the very top follow. */
const TOP = -1;

/**
 * Where both sides changed one line, mine stands. Of equal lines, a diff takes the first for the
 * one that stayed, which suits code's closing braces. `fromEnd` suits a repeated flag before its value.
 */
export function mergeLines(base: string[], mine: string[], theirs: string[], fromEnd = false) {
  const [own, other] = [sideOf(base, mine, fromEnd), sideOf(base, theirs, fromEnd)];
  const [ownOrder, otherOrder] = [orderOf(base, own), orderOf(base, other)];
  const [isOwnMoved, isOtherMoved] = [ownOrder, otherOrder].map((order) =>
    order.some((origin, index) => origin !== index),
  );
  let hasClash = !!isOwnMoved && !!isOtherMoved && ownOrder.join() !== otherOrder.join();

  const lines = [TOP, ...(isOwnMoved ? ownOrder : otherOrder)].flatMap((origin) => {
    const [old, a, b] = [base[origin], own.kept.get(origin), other.kept.get(origin)];
    hasClash ||= a !== old && b !== old && a !== b;
    const line = a === old ? b : a;
    const added = joined(other.added.get(origin), own.added.get(origin));
    return line === undefined ? added : [line, ...added];
  });
  return { lines, hasClash };
}

function sideOf(base: string[], lines: string[], fromEnd: boolean): Side {
  const origins = originsOf(base, lines, hunksOf(base, lines, fromEnd));
  const side: Side = { kept: new Map(), added: new Map() };
  let previous = TOP;
  for (const [index, line] of lines.entries()) {
    const origin = origins.get(index);
    if (origin === undefined) side.added.set(previous, [...(side.added.get(previous) ?? []), line]);
    else side.kept.set((previous = origin), line);
  }
  return side;
}

function hunksOf(base: string[], lines: string[], fromEnd: boolean): Hunk[] {
  if (fromEnd) {
    const [m, n] = [base.length, lines.length];
    return hunksOf(base.toReversed(), lines.toReversed(), false)
      .map(([start, end, from, to]): Hunk => [m - end, m - start, n - to, n - from])
      .toReversed();
  }
  return diffIndices(base, lines).map(({ buffer1: [start, removed], buffer2: [from, added] }) => [
    start,
    start + removed,
    from,
    from + added,
  ]);
}

const range = (start: number, end: number) =>
  Array.from({ length: end - start }, (_, index) => start + index);

/** For each of `lines` that stayed, was moved or was edited, its index in `base`. */
function originsOf(base: string[], lines: string[], hunks: Hunk[]) {
  const origins = new Map<number, number>();
  const isOnce = (list: string[], line = "") => {
    const first = list.indexOf(line);
    return first >= 0 && first === list.lastIndexOf(line);
  };
  const isMoved = (line = "") => isOnce(base, line) && isOnce(lines, line);
  const last: Hunk = [base.length, base.length, lines.length, lines.length];
  let done = 0;
  for (const [start, end, from, to] of [...hunks, last]) {
    for (const index of range(done, from)) origins.set(index, index + start - from);
    done = to;
    const removed = range(start, end).filter((origin) => !isMoved(base[origin]));
    const added: number[] = [];
    for (const index of range(from, to)) {
      if (isMoved(lines[index])) origins.set(index, base.indexOf(lines[index] ?? ""));
      else added.push(index);
    }
    // The rest are edits. Lines that one of the two has more are passed over where that fits best.
    const likenessAt = (i: number, j: number) =>
      likeness(base[removed.at(i) ?? TOP], lines[added.at(j) ?? TOP]);
    const pairs = Math.min(removed.length, added.length);
    let isFromFront = true;
    for (const front of range(0, pairs)) {
      const back = front - pairs;
      isFromFront &&= likenessAt(front, front) >= likenessAt(back, back);
      const place = isFromFront ? front : back;
      origins.set(added.at(place) ?? TOP, removed.at(place) ?? TOP);
    }
  }
  return origins;
}

/** How many characters two lines share at their starts and ends. */
function likeness(a = "", b = "") {
  const length = Math.min(a.length, b.length);
  let [front, back] = [0, 0];
  while (front < length && a[front] === b[front]) front++;
  while (front + back < length && a.at(-1 - back) === b.at(-1 - back)) back++;
  return front + back;
}

/** All the base's lines as `side` has them. One that it removed stays behind the one before. */
function orderOf(base: string[], { kept }: Side) {
  return [TOP, ...kept.keys()].flatMap((origin) => {
    let end = origin + 1;
    while (end < base.length && !kept.has(end)) end++;
    return range(Math.max(origin, 0), end);
  });
}

/** Two additions in one place both stay, unless one has all of the other. */
function joined(first: string[] = [], second: string[] = []) {
  const holds = (whole: string[], part: string[]) =>
    whole.some((_, start) => part.every((line, index) => whole[start + index] === line));
  return holds(first, second) ? first : holds(second, first) ? second : [...first, ...second];
}
