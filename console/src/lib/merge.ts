// Compares and merges JSON, for a draft whose saved version has changed meanwhile.

import { isObject, sameJson } from "./json";
import { mergeLines } from "./mergeLines";

/** The keys, and in a list of things with an `id` the ids, that lead to a value. */
export type Path = string[];

export interface Change {
  path: Path;
  /** `undefined` if it was added. */
  before: unknown;
  /** `undefined` if it was removed. */
  after: unknown;
}

export interface Merged<T> {
  value: T;
  /** Where the two sides made different changes. Mine stand there. */
  clashes: Path[];
}

/** What differs, down to single values. Text, and a list of things without ids, is one value. */
export function changesBetween(before: unknown, after: unknown, path: Path = []): Change[] {
  if (sameJson(before, after)) return [];
  const [old, now] = [membersOf(before), membersOf(after)];
  if (!old || !now) return [{ path, before, after }];
  const keys = new Set([...old.keys(), ...now.keys()]);
  return [...keys].flatMap((key) => changesBetween(old.get(key), now.get(key), [...path, key]));
}

/** Whether two values differ in nothing but the order of their keys. */
export const isEquivalent = (a: unknown, b: unknown) => sorted(a) === sorted(b);

const sorted = (json: unknown) =>
  JSON.stringify(json, (_, value: unknown) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );

/**
 * A three-way merge: objects by key, lists of things with an `id` by that, and other lists and text
 * by item or line. A set is best held as an object, since order then plays no part.
 */
export function merge<T>(base: T, mine: T, theirs: T): Merged<T> {
  const clashes: Path[] = [];

  function mergeAt(path: Path, base: unknown, mine: unknown, theirs: unknown): unknown {
    if (isEquivalent(base, mine)) return theirs;
    if (isEquivalent(base, theirs) || isEquivalent(mine, theirs)) return mine;
    // Both sides can have added the same object or list.
    const start = base ?? (Array.isArray(mine) ? [] : {});

    const [old, own, other] = [start, mine, theirs].map(membersOf);
    if (old && own && other) {
      const members = [...new Set([...own.keys(), ...other.keys()])]
        .map((key) => [key, mergeAt([...path, key], old.get(key), own.get(key), other.get(key))])
        .filter(([, value]) => value !== undefined);
      return Array.isArray(mine) ? members.map(([, value]) => value) : Object.fromEntries(members);
    }
    // A list that was emptied can have been left out.
    const [ownList = [], otherList = []] = [mine, theirs];
    if (Array.isArray(start) && Array.isArray(ownList) && Array.isArray(otherList)) {
      const texts = (items: unknown[]) => items.map((item) => JSON.stringify(item));
      const items = new Map(ownList.concat(otherList).map((item) => [JSON.stringify(item), item]));
      const { lines, hasClash } = mergeLines(texts(start), texts(ownList), texts(otherList), true);
      if (hasClash) clashes.push(path);
      if (lines.length === 0 && !(mine && theirs)) return undefined;
      return lines.map((text): unknown => items.get(text));
    }
    if (typeof base === "string" && typeof mine === "string" && typeof theirs === "string") {
      const { lines, hasClash } = mergeLines(linesOf(base), linesOf(mine), linesOf(theirs));
      if (hasClash) clashes.push(path);
      return lines.join("\n");
    }
    clashes.push(path);
    return mine;
  }

  return { value: mergeAt([], base, mine, theirs) as T, clashes };
}

const linesOf = (text: string) => text.split("\n");

function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (isObject(value)) return new Map(Object.entries(value));
  if (!Array.isArray(value)) return undefined;
  const members = new Map<string, unknown>();
  for (const item of value) {
    if (isObject(item) && typeof item.id === "string") members.set(item.id, item);
  }
  return members.size === value.length ? members : undefined;
}

const fieldsOf = (object: object) => new Map<string, unknown>(Object.entries(object));

/** The JSON merge patch from one object to another. Objects merge deeply, so it nulls what went. */
export function mergePatch(before: object, after: object): Record<string, unknown> {
  const [was, now] = [fieldsOf(before), fieldsOf(after)];
  const changed = [...new Set([...was.keys(), ...now.keys()])].filter(
    (key) => !sameJson(was.get(key), now.get(key)),
  );
  return Object.fromEntries(
    changed.map((key) => {
      const [from, to] = [was.get(key), now.get(key)];
      return [key, isObject(from) && isObject(to) ? mergePatch(from, to) : (to ?? null)];
    }),
  );
}
