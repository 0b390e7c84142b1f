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
  ["neighbouring lines", "1\n2\n3", "one\n2\n3", "1\ntwo\n3", "one\ntwo\n3"],
  ["a list that was emptied", { l: ["a"] }, { l: ["a", "m"] }, {}, { l: ["m"] }],
  ["code", "f {\n1\n}", "f {\n1\n2\n}", "f {\n1\n}\ng {\n}", "f {\n1\n2\n}\ng {\n}"],
  ["the same change", { a: 1 }, { a: 2 }, { a: 2 }, { a: 2 }],
];

for (const [name, base, mine, theirs, value] of CASES) {
  test(`a merge keeps both sides of ${name}`, () => {
    expect(merge(base, mine, theirs)).toEqual({ value, clashes: [] });
  });
}

const LISTS: [base: string, one: string, other: string, both: string][] = [
  ["/a /b", "/a /b /c", "/a", "/a /c"],
  ["/a /b", "/c /a /b", "/b", "/c /b"],
  ["/a /b /c", "/a /c", "/a /b", "/a"],
  ["/a /b /c", "/a /x /b /c", "/c", "/x /c"],
  ["pkg@1 /data", "pkg@2 /data", "pkg@1 /other", "pkg@2 /other"],
  ["pkg@1 /data", "-y pkg@2 /data", "pkg@1", "-y pkg@2"],
  ["/old pkg@1", "pkg@2", "pkg@1 /new", "pkg@2 /new"],
  ["/a /b /c", "/c /a /b", "/a /b", "/a /b"],
  ["/a /b /c", "/c /a /b", "/a /b /d", "/d /a /b"],
  ["/a", "/a /b", "/a /b /c", "/a /b /c"],
  ["-v a -v b", "-v b", "-v a", ""],
  ["-v a -v b", "-v b", "-v a -v b -v c", "-v b -v c"],
];

const list = (text: string) => text.split(" ").filter(Boolean);

for (const [base, one, other, both] of LISTS) {
  test(`“${base}” made “${one}” and “${other}” is “${both}”, whoever did which`, () => {
    const expected = { value: list(both), clashes: [] };
    expect(merge(list(base), list(one), list(other))).toEqual(expected);
    expect(merge(list(base), list(other), list(one))).toEqual(expected);
  });
}

test("of all short lists, no merge brings back an item, and none loses one untold", () => {
  const base = list("a b c");
  const longer = (lists: string[][], items: string[]) =>
    lists.flatMap((it) => items.filter((item) => !it.includes(item)).map((item) => [...it, item]));
  const listsOf = (items: string[]) =>
    items.reduce<string[][]>((lists) => [[], ...longer(lists, items)], [[]]);
  const wrong = listsOf([...base, "mine"]).flatMap((mine) =>
    listsOf([...base, "theirs"]).flatMap((theirs) => {
      const { value, clashes } = merge(base, mine, theirs);
      const isDue = (item: string) =>
        !base.includes(item) || (mine.includes(item) && theirs.includes(item));
      const due = [...new Set([...mine, ...theirs])].filter(isDue);
      const isRight = value.every(isDue) && (clashes.length > 0 || value.length === due.length);
      return isRight ? [] : [{ mine, theirs, value }];
    }),
  );
  expect(wrong).toEqual([]);
});

test("where both changed one value, mine stands and the clash is told", () => {
  const version = (port: string, mode?: string) => ({ args: ["--port", port], mode });
  expect(merge(version("1", "a"), version("2"), version("3", "b"))).toEqual({
    value: { args: ["--port", "2"] },
    clashes: [["args"], ["mode"]],
  });
});
