// Undo and redo, over values that are never changed in place.

/** How many steps can be undone. */
const MOST_STEPS = 200;
/** Changes to one thing with no longer a pause between them are one step. */
const BURST_MS = 1000;

export interface Timeline<T> {
  past: T[];
  present: T;
  future: T[];
  burst?: Burst;
}

export interface Burst {
  /** What is being changed, such as one node's title. */
  subject: string;
  atMs: number;
}

export const begin = <T>(present: T): Timeline<T> => ({ past: [], present, future: [] });

export function record<T>(timeline: Timeline<T>, next: T, burst?: Burst): Timeline<T> {
  const { past, present, burst: last } = timeline;
  const continues = burst && last?.subject === burst.subject && burst.atMs - last.atMs < BURST_MS;
  const kept = continues ? past : [...past, present].slice(-MOST_STEPS);
  return { past: kept, present: next, future: [], burst };
}

export function undo<T>(timeline: Timeline<T>): Timeline<T> {
  const { past, present, future } = timeline;
  const previous = past.at(-1);
  if (previous === undefined) return timeline;
  return { past: past.slice(0, -1), present: previous, future: [present, ...future] };
}

export function redo<T>(timeline: Timeline<T>): Timeline<T> {
  const [next, ...future] = timeline.future;
  if (next === undefined) return timeline;
  return { past: [...timeline.past, timeline.present], present: next, future };
}
