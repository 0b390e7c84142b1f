import { visible } from "~/lib/visible";

/** Longer lines are not compared word by word. */
const LONGEST_COMPARED = 10_000;

export interface DiffLine {
  sign: string;
  text: string;
  kind?: "added" | "removed" | "hunk";
  /** Its number in the old file, and in the new. */
  before?: number;
  after?: number;
  /** Where it differs from the line that it replaces, or that replaces it. */
  change?: [start: number, end: number];
}

/** A file's unified diff, a stranger's, of which no line may be left out, or only signed lines. */
export type DiffForm = "file" | "patch" | "lines";

export function readDiff(diff: string, form: DiffForm): DiffLine[] {
  const texts = visible(diff).replace(/\n$/, "").split("\n");
  let [before, after] = [1, 1];
  const lines = (form === "file" ? withoutFileNames(texts) : texts).map((whole, at): DiffLine => {
    if (form === "patch" && (startsHeader(texts, at) || startsHeader(texts, at - 1)))
      return { sign: "", text: whole, kind: "hunk" };
    const [sign, text] = [whole.charAt(0), whole.slice(1)];
    if (sign === "+") return { sign, text, kind: "added", after: after++ };
    if (sign === "-") return { sign, text, kind: "removed", before: before++ };
    if (sign === " ") return { sign, text, before: before++, after: after++ };
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(whole);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    return { sign: "", text: whole, kind: "hunk" };
  });

  // Added lines answer, in order, the removed ones just before them.
  let removed: DiffLine[] = [];
  let answered = 0;
  for (const line of lines) {
    if (line.kind === "added") {
      const old = removed[answered++];
      if (old && old.text.length + line.text.length < LONGEST_COMPARED) markChange(old, line);
    } else if (line.kind === "removed" && answered === 0) {
      removed.push(line);
    } else {
      [removed, answered] = [line.kind === "removed" ? [line] : [], 0];
    }
  }
  return lines;
}

/** Whether the names of two files and a hunk start at this line. */
const startsHeader = (texts: string[], at: number) =>
  ["--- ", "+++ ", "@@"].every((start, offset) => texts[at + offset]?.startsWith(start));

/** A note can stand before the names. Inside a hunk, lines that look like them are content. */
function withoutFileNames(texts: string[]) {
  const at = texts.findIndex((text) => text.startsWith("--- ") || text.startsWith("@@"));
  const isPair = texts[at]?.startsWith("--- ") && texts[at + 1]?.startsWith("+++ ");
  return isPair ? texts.toSpliced(at, 2) : texts;
}

const wordsOf = ({ text }: DiffLine) => text.match(/\w+|\W/gu) ?? [];

/** Marks what lies between the words that two lines start and end with, if they share any. */
function markChange(old: DiffLine, now: DiffLine) {
  const [a, b] = [wordsOf(old), wordsOf(now)];
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [start, end] = [a.slice(0, head).join(""), a.slice(a.length - tail).join("")];
  if (!/\w/.test(start + end)) return;
  for (const line of [old, now]) line.change = [start.length, line.text.length - end.length];
}

/** Unchanged lines that stay in sight beside a change. */
const CONTEXT = 3;

/** With a count in place of each long run of unchanged lines, so that no change is out of sight. */
export function fold(lines: DiffLine[]): (DiffLine | number)[] {
  const isChange = (line: DiffLine) => line.kind !== undefined;
  if (!lines.some(isChange)) return lines;
  const folded: (DiffLine | number)[] = [];
  lines.forEach((line, at) => {
    const last = folded.at(-1);
    if (lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(isChange)) folded.push(line);
    else if (typeof last === "number") folded[folded.length - 1] = last + 1;
    else folded.push(1);
  });
  return folded;
}
