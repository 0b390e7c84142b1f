// A fixed value as it is typed, and the way back.

import { isObject, type Parsed, parseJson, prettyJson } from "~/lib/json";
import type { Property } from "~/lib/jsonSchema";
import { visible } from "~/lib/visible";

export interface Typed {
  isJson: boolean;
  text: string;
}

/** Text with hidden characters is JSON, where they are spelled out and a field cannot alter them. */
export const typedOf = (value: unknown): Typed =>
  typeof value === "string" && visible(value) === value
    ? { isJson: false, text: value }
    : { isJson: true, text: visible(prettyJson(value)) };

export const blankFor = (argument?: Property): Typed => ({
  isJson: argument?.type !== undefined && argument.type !== "string",
  text: "",
});

const holdsNull = (value: unknown): boolean =>
  value === null ||
  ((Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsNull));

export function valueOf({ isJson, text }: Typed): Parsed<unknown> {
  if (!isJson) return { value: text };
  if (!text.trim()) return { error: "Give a value." };
  try {
    const value = parseJson(text);
    // In a patch, it would silently remove its key.
    return holdsNull(value) ? { error: "A fixed value cannot be or hold null." } : { value };
  } catch {
    return { error: "This must be JSON." };
  }
}

/** The same value in the other notation, where it has one. */
export function retyped(typed: Typed, isJson: boolean): Typed {
  const { value, error } = valueOf({ ...typed, isJson: true });
  if (isJson) return { isJson, text: error && typed.text ? prettyJson(typed.text) : typed.text };
  return { isJson, text: typeof value === "string" ? value : typed.text };
}

/** Says so if a value is not of the type that the schema asks for. */
export function mismatchOf(value: unknown, { type }: Property) {
  const found = JSON.isRawJSON(value) ? "number" : Array.isArray(value) ? "array" : typeof value;
  const wanted = type === "integer" ? "number" : type;
  return type && found !== wanted ? `The tool’s schema asks for the type ${type}.` : undefined;
}
