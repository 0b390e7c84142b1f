// Cuts a call's arguments into the parts in which they are read. Each value is in exactly one.

import type { ArgumentEdit } from "~/api/schema";
import { isObject } from "~/lib/json";

/** A longer string is shown as text, like one with a line break. */
const MAX_INLINE = 120;
/** What lies beyond these stays JSON. */
const [MAX_TEXTS, MAX_DEPTH] = [100, 8];

export type Part =
  | { kind: "values"; values: Record<string, unknown> }
  | { kind: "text"; name: string; text: string }
  | { kind: "edit"; name: string; edit: ArgumentEdit };

interface Place {
  /** As a person reads it, such as `edits[0].oldText`. No two places have the same. */
  name: string;
  pointer: string;
  depth: number;
}

function below({ name, pointer, depth }: Place, key: string | number): Place {
  const isPlain = typeof key === "string" && /^[\p{L}_$][\p{L}\p{N}_$-]*$/u.test(key);
  return {
    name: isPlain ? `${name}${name && "."}${key}` : `${name}[${JSON.stringify(key)}]`,
    pointer: `${pointer}/${`${key}`.replaceAll("~", "~0").replaceAll("/", "~1")}`,
    depth: depth + 1,
  };
}

/** There are none if the arguments hold neither an edit nor long text. */
export function partsOf(args: unknown, edits: ArgumentEdit[]): Part[] {
  const editAt = new Map(edits.flatMap((edit) => edit.pointers.map((at) => [at, edit] as const)));
  const names = new Map<ArgumentEdit, string[]>();
  let texts = 0;

  /** `undefined` for a value that is best shown as JSON, whole. */
  function cut(value: unknown, place: Place): Part[] | undefined {
    const { name, pointer, depth } = place;
    if (typeof value === "string") {
      const edit = editAt.get(pointer);
      if (edit) {
        const found = [...(names.get(edit) ?? []), name];
        names.set(edit, found);
        if (found.length < edit.pointers.length) return [];
        const ordered = pointer === edit.pointers[0] ? found.toReversed() : found;
        return [{ kind: "edit", name: ordered.join(" → "), edit }];
      }
      const isLong = value.length > MAX_INLINE || value.includes("\n");
      return isLong && texts++ < MAX_TEXTS ? [{ kind: "text", name, text: value }] : undefined;
    }
    if (depth === MAX_DEPTH || !(Array.isArray(value) || isObject(value))) return undefined;
    const entries: [string | number, unknown][] = Array.isArray(value)
      ? [...value.entries()]
      : Object.entries(value);
    const members = entries.map(([key, member]) => {
      const at = below(place, key);
      return { at, member, parts: cut(member, at) };
    });
    const whole = members.filter(({ parts }) => !parts);
    if (whole.length === members.length) return undefined;
    // The short values come first, since they say what the text is for.
    const values = Object.fromEntries(whole.map(({ at, member }) => [at.name, member]));
    const first: Part[] = whole.length > 0 ? [{ kind: "values", values }] : [];
    return [...first, ...members.flatMap(({ parts }) => parts ?? [])];
  }

  return isObject(args) ? (cut(args, { name: "", pointer: "", depth: 0 }) ?? []) : [];
}
