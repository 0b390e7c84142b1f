// Tells what JSON a schema asks for. The schema is a stranger's, and may be huge or refer to itself.

import { isObject } from "~/lib/json";

const MAX_DEPTH = 5;
const MAX_MEMBERS = 12;
const MAX_PARTS = 60;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** `[{"path": string, "lines"?: integer}, …]`. References are looked up in `root`. */
export function shapeOf(
  schema: unknown,
  root: unknown,
  depth = 0,
  budget = { parts: MAX_PARTS },
): string {
  if (!isObject(schema)) return "any";
  if (depth > MAX_DEPTH || budget.parts-- <= 0) return "…";
  const inner = (part: unknown) => shapeOf(part, root, depth + 1, budget);
  if (typeof schema.$ref === "string") return inner(lookUp(schema.$ref, root));
  if ("const" in schema) return JSON.stringify(schema.const);
  if (Array.isArray(schema.enum)) return joined(schema.enum, (it) => JSON.stringify(it), " | ");
  const variants = listOf(schema.anyOf ?? schema.oneOf);
  if (variants.length > 0) return joined(variants, inner, " | ");
  if (Array.isArray(schema.allOf)) return joined(schema.allOf, inner, " & ");

  const { items, prefixItems = items, properties, additionalProperties, required } = schema;
  const member = ([name, part]: [string, unknown]) =>
    `${JSON.stringify(name)}${listOf(required).includes(name) ? "" : "?"}: ${inner(part)}`;
  const shapeAs = (type: unknown) => {
    if (type === "array") {
      return `[${Array.isArray(prefixItems) ? joined(prefixItems, inner) : `${inner(items)}, …`}]`;
    }
    if (type !== "object") return typeof type === "string" ? type : "any";
    const members = Object.entries(isObject(properties) ? properties : {});
    return `{${joined(members, member) || `"key": ${inner(additionalProperties)}, …`}}`;
  };
  const type = schema.type ?? (properties ? "object" : items && "array");
  return joined([type].flat(), shapeAs, " | ");
}

function joined<T>(parts: T[], show: (part: T) => string, separator = ", ") {
  const shown = parts.slice(0, MAX_MEMBERS).map(show);
  return [...shown, ...(parts.length > MAX_MEMBERS ? ["…"] : [])].join(separator);
}

function lookUp(reference: string, root: unknown): unknown {
  const [start, ...steps] = reference.split("/");
  const member = (at: unknown, step: string) =>
    Array.isArray(at) ? listOf(at)[Number(step)] : isObject(at) ? at[step] : undefined;
  return start === "#" ? steps.reduce(member, root) : undefined;
}
