import { parseJson } from "~/lib/json";

/** A string, which the end may have cut, a bracket or a comma. */
const TOKEN = /"(?:[^"\\]|\\.?)*"?|[[\]{},]/g;

/** What the beginning of a JSON text holds, as the log keeps it of large arguments. */
export function readCutJson(start: string): unknown {
  const closers: string[] = [];
  let upToComma = "";
  const closed = (text: string) => text + closers.toReversed().join("");
  for (const { 0: token, index } of start.matchAll(TOKEN)) {
    if (token === "{" || token === "[") closers.push(token === "{" ? "}" : "]");
    else if (token === "}" || token === "]") closers.pop();
    else if (token === ",") upToComma = closed(start.slice(0, index));
  }
  const withoutHalfEscape = start.replace(/\\(u[\da-f]{0,3})?$/i, "");
  for (const text of [closed(`${start}…"`), closed(`${withoutHalfEscape}…"`), upToComma]) {
    try {
      return parseJson(text);
    } catch {
      // The cut is elsewhere.
    }
  }
  return start;
}

/** A record's arguments, as far as they were kept. */
export const keptArguments = (record: { arguments: unknown; argumentsDigest?: string | null }) =>
  record.argumentsDigest && typeof record.arguments === "string"
    ? readCutJson(record.arguments)
    : record.arguments;
