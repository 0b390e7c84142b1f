// Well-formed entries of each list, and seeded ways to spoil them.

export type Entry = Record<string, unknown>;

const icons = [{ src: "data:,", mimeType: "image/png", sizes: ["48x48"], theme: "dark" }];
const common = {
  title: "Title",
  description: "Text.",
  icons,
  _meta: { ui: { visibility: ["model"] } },
};
const annotations = { audience: ["user"], priority: 0.5, lastModified: "2026-01-02T03:04:05Z" };
const schema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  properties: {
    text: { type: "string", pattern: "^\\p{L}+$", format: "date", minLength: 1 },
    choice: { anyOf: [{ enum: ["a", "b"] }, { type: ["integer", "null"], minimum: 0 }] },
    tree: { $ref: "#/$defs/Tree" },
  },
  required: ["text"],
  additionalProperties: false,
  $defs: { Tree: { $anchor: "tree", type: "array", items: { $ref: "#/$defs/Tree" } } },
};

/** By the key of its list: a well-formed entry, without the member that identifies it. */
export const SOUND = {
  tools: {
    ...common,
    inputSchema: schema,
    outputSchema: schema,
    annotations: {
      title: "Title",
      readOnlyHint: false,
      destructiveHint: true,
      openWorldHint: true,
    },
    execution: { taskSupport: "forbidden" },
  },
  prompts: { ...common, arguments: [{ name: "a", title: "A", description: "B", required: true }] },
  resources: { ...common, name: "Name", mimeType: "text/plain", size: 1, annotations },
  resourceTemplates: { ...common, name: "Name", mimeType: "text/plain", annotations },
};

const words = (text: string) => text.trim().split(/\s+/);

const KEYS = words(`
  $id id $ref $schema $anchor $dynamicAnchor $async $defs definitions type nullable enum const
  pattern patternProperties properties required dependencies items prefixItems not if then oneOf
  allOf contains propertyNames additionalProperties exclusiveMinimum multipleOf uniqueItems format
  formatMinimum default x-unknown idempotentHint meta mime_type input_schema size __proto__
`);
const TEXTS = words(String.raw`
  true false object String any # #/ #/$defs #/$defs/Gone #/$defs/Tree #/required #/properties/tree
  #/% #tree #gone other.json https://example.com/schema 2026-02-30T00:00:00Z 2026-01-02
  2026-01-02T03:04Z 2026-01-02T03:04:60Z 2026-01-02T03:04:05+0100
`);
/** Most are valid in some other language. */
const PATTERN_PARTS = words(String.raw`
  a ( ) [ ] { } | ^ $ - * + ? (?P<n>a) (?<n>a) (?i) (?i:a) (?=a) (?<!a) (?>a) \- \_ \: \A \z \1 \k<n>
  \d \b \c \00 \x1 \u{110000} \p{L} \p{Alpha} \p{Latin} \p{sc=Greek} \pL {2,1} {,3} {1} [\w-.] [z-a]
  [[:alpha:]] [^] [\B]
`);
const VALUES: unknown[] = [
  ...[null, true, false, 0, 1, -1, 1.5, 1e300, "", "half \ud83d", [], {}, [null], [1], ["a"], [{}]],
  ...[
    [[]],
    { a: null },
    { a: true },
    { "(": {} },
    { type: "text" },
    { $ref: "#" },
    { $id: "same" },
  ],
];

/** Gives numbers below a bound. */
export type Random = (bound: number) => number;

export function seeded(seed: number): Random {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

function pick<T>(random: Random, items: T[]): T {
  return items[random(items.length)] as T;
}

/** Every object and array in `value`. */
function containers(value: unknown): Entry[] {
  if (typeof value !== "object" || value === null) return [];
  return [value as Entry, ...Object.values(value).flatMap(containers)];
}

/** A copy of `entry` in which a few members, at any depth, are replaced, added or removed. */
export function mutated(random: Random, entry: Entry): Entry {
  const copy = JSON.parse(JSON.stringify(entry)) as Entry;
  for (let count = 1 + random(2); count > 0; count -= 1) {
    const container = pick(random, containers(copy));
    const own = Object.keys(container);
    const adds = own.length === 0 || (!Array.isArray(container) && random(2) === 0);
    const key = pick(random, adds ? KEYS : own);
    const value = random(10) === 0 ? undefined : pick(random, random(3) === 0 ? TEXTS : VALUES);
    const member = { value: structuredClone(value), enumerable: true, configurable: true };
    Object.defineProperty(container, key, member);
  }
  return copy;
}

/** A tool whose output schema has a pattern that may or may not be JavaScript's. */
export function withPattern(random: Random): Entry {
  const pattern = Array.from({ length: 1 + random(3) }, () => pick(random, PATTERN_PARTS)).join("");
  const outputSchema = { type: "object", properties: { a: { type: "string", pattern } } };
  return { inputSchema: { type: "object" }, outputSchema };
}
