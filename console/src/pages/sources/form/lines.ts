// Lists and maps as text with one item to a line, and the way back.

import { parseJson } from "~/lib/json";

export type Pair = readonly [name: string, value: string];

/** A line loses the spaces at its ends, unless it is a JSON string. */
function readValue(line: string) {
  const text = line.trim();
  try {
    return text.startsWith('"') ? (parseJson(text) as string) : text;
  } catch {
    return text;
  }
}

/** In quotes only if it would not come back from a line as it is. */
const writeValue = (value: string) =>
  value && !/[\r\n]/.test(value) && readValue(value) === value ? value : JSON.stringify(value);

const linesOf = (text: string) => text.split("\n").filter((line) => line.trim());

export const writeList = (values: string[] = []) => values.map(writeValue).join("\n");

/** `undefined` if it is empty. */
export function readList(text: string) {
  const values = linesOf(text).map(readValue);
  return values.length > 0 ? values : undefined;
}

/** `separator` is one character, perhaps with spaces. */
export function writePairs(pairs: Pair[], separator: string) {
  const writeName = (name: string) =>
    name.includes(separator.trim()) || /["\s]/.test(name) ? JSON.stringify(name) : writeValue(name);
  return pairs.map(([name, value]) => writeName(name) + separator + writeValue(value)).join("\n");
}

function readPair(line: string, separator: string): Pair | undefined {
  const text = line.trim();
  const quotedName = /^"(?:[^"\\]|\\.)*"/.exec(text)?.[0] ?? "";
  const end = text.indexOf(separator, quotedName.length);
  return end < 1 ? undefined : [readValue(text.slice(0, end)), readValue(text.slice(end + 1))];
}

export const readPairs = (text: string, separator: string) =>
  linesOf(text)
    .map((line) => readPair(line, separator))
    .filter((pair) => pair !== undefined);

/** `text` with another value for `name`, or without it. Its other lines stay as they are. */
export function withPair(text: string, separator: string, [name, value]: Pair) {
  const lines = linesOf(text);
  const index = lines.findIndex((line) => readPair(line, separator.trim())?.[0] === name);
  const written = value ? [writePairs([[name, value]], separator)] : [];
  return lines.toSpliced(index < 0 ? lines.length : index, 1, ...written).join("\n");
}

interface Rules {
  /** Whether a name may stand on several lines. */
  repeats?: boolean;
  /** The only values there are. */
  values?: readonly string[];
  /** What else is wrong with a line, to follow `Line 2`. */
  check?: (pair: Pair, line: string) => string | false;
}

/** What is wrong with a field of names and values, if anything. */
export function pairsFault(text: string, separator: string, rules: Rules = {}) {
  const { repeats, values, check } = rules;
  const names = new Set<string>();
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    const [name, value = ""] = readPair(line, separator) ?? [];
    const place = `Line ${index + 1}`;
    if (name === undefined) return `${place} needs a name, “${separator}” and a value.`;
    if (names.has(name) && !repeats) return `${place} repeats the name of an earlier line.`;
    if (values && !values.includes(value))
      return `${place} must end in one of: ${values.join(", ")}.`;
    const fault = check?.([name, value], line.trim());
    if (fault) return `${place} ${fault}`;
    names.add(name);
  }
}
