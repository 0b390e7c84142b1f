// Writes src/api/schema.ts from the gateway's method table. With --check, fails if that differs.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";
import { format } from "prettier";

const TARGET = "src/api/schema.ts";
const binary = process.env.TOOLCRIB_BIN ?? "../target/debug/toolcrib";

/** Rewrites the shapes that the generator would turn into copies of a type, or into objects. */
function simplify(key, schema) {
  if (schema?.$ref) return { $ref: schema.$ref };
  const isAnyJson = typeof schema?.description === "string" && Object.keys(schema).length === 1;
  if (isAnyJson) return { ...schema, tsType: "unknown" };
  const isOpen =
    schema?.type === "object" && !schema.properties && !("additionalProperties" in schema);
  return isOpen ? { ...schema, additionalProperties: true } : schema;
}

const { methods, events, $defs } = JSON.parse(execFileSync(binary, ["api", "--schema"]), simplify);

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const record = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

const api = record({
  methods: record(mapValues(methods, ({ params, result }) => record({ params, result }))),
  events: record(mapValues(events, ({ payload }) => payload)),
});
const types = await compile({ ...api, $defs }, "Api", {
  additionalProperties: false,
  bannerComment: "// Generated from `toolcrib api --schema` by `npm run types`.",
  format: false,
});
const scopes = JSON.stringify(mapValues(methods, ({ scope }) => scope));
const text = await format(
  `${types}\n/** The scope that each method needs. */\nexport const SCOPES = ${scopes} as const;`,
  { parser: "typescript", printWidth: 100 },
);

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, text);
} else if (readFileSync(TARGET, "utf8") !== text) {
  console.error(`${TARGET} differs from the method table. Run \`npm run types\` in console/.`);
  process.exit(1);
}
