import { expect, test } from "@playwright/test";

import { merge } from "~/lib/merge";

// Node.js 20 lacks it, and these values have no raw numbers.
Object.assign(JSON, { isRawJSON: () => false });

const [a, b, c] = ["a", "b", "c"].map((id) => ({ id, x: 0 }));

const CASES: [name: string, base: unknown, mine: unknown, theirs: unknown, both: unknown][] = [
  ["different keys", { a: 1, b: 1 }, { a: 2, b: 1 }, { a: 1, b: 2 }, { a: 2, b: 2 }],
  ["a removal and an addition", { a: 1 }, { a: 1, b: 1 }, {}, { b: 1 }],
  ["additions to a list", ["a"], ["a", "m"], ["a", "t"], ["a", "t", "m"]],
  ["lines of a text", "1\n2\n3", "one\n2\n3", "1\n2\nthree", "one\n2\nthree"],
  ["things with ids", [a, b], [{ ...a, x: 1 }, b], [a, c], [{ ...a, x: 1 }, c]],
  ["the same change", { a: 1 }, { a: 2 }, { a: 2 }, { a: 2 }],
];

for (const [name, base, mine, theirs, value] of CASES) {
  test(`a merge keeps both sides of ${name}`, () => {
    expect(merge(base, mine, theirs)).toEqual({ value, clashes: [] });
  });
}

test("where both changed one value, mine stands and the clash is told", () => {
  const version = (port: string, mode?: string) => ({ args: ["--port", port], mode });
  expect(merge(version("1", "a"), version("2"), version("3", "b"))).toEqual({
    value: { args: ["--port", "2"] },
    clashes: [["args"], ["mode"]],
  });
});
