// Reads a JSON Schema. It is a stranger's, so nothing about its shape is assumed.

import { isObject } from "./json";

export interface Property {
  name: string;
  isRequired: boolean;
  /** Its one type beside null, if it has just one. */
  type?: string;
  /** Likewise for the items of an array. */
  itemType?: string;
  description?: string;
  /** The values of its `enum`. */
  choices: unknown[];
  byDefault: unknown;
  isNullable: boolean;
  /** Its own schema. */
  schema: unknown;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);
const textOf = (value: unknown) => (typeof value === "string" ? value : undefined);

/** A part of `whole`, with the definitions that its `$ref`s point at. */
function partOf(whole: unknown, part: unknown) {
  if (!isObject(whole) || !isObject(part)) return part;
  return { $defs: whole.$defs, definitions: whole.definitions, ...part };
}

/** With what its `$ref` points at, if that is one of those definitions. */
export function resolved(schema: Record<string, unknown>) {
  const [, section = "", name = ""] = textOf(schema.$ref)?.split("/") ?? [];
  const definitions = schema[section];
  const referent = isObject(definitions) && definitions[name];
  return isObject(referent) ? { ...referent, ...schema } : schema;
}

/** Optional values are commonly written as a union with null, by `anyOf` or by a list of types. */
function variantsOf(schema: unknown) {
  if (!isObject(schema)) return [];
  const { anyOf, ...shared } = schema;
  return listOf(anyOf ?? {})
    .filter(isObject)
    .filter(({ type }) => type !== "null")
    .map((variant) => resolved({ ...variant, ...shared }));
}

function typeOf(schema: unknown) {
  const types = new Set(variantsOf(schema).flatMap(({ type }) => listOf(type)));
  types.delete("null");
  return types.size === 1 ? textOf([...types][0]) : undefined;
}

function isNullable(schema: unknown) {
  if (!isObject(schema)) return false;
  const variants = [schema, ...listOf(schema.anyOf).filter(isObject)];
  return variants.some(({ type, nullable }) => nullable === true || listOf(type).includes("null"));
}

/** The properties of an object's schema. */
export function propertiesOf(schema: unknown): Property[] {
  if (!isObject(schema) || !isObject(schema.properties)) return [];
  const required = listOf(schema.required);
  return Object.entries(schema.properties).map(([name, written]) => {
    const property = partOf(schema, written);
    const variants = variantsOf(property);
    const whole = variants.length === 1 ? variants[0] : property;
    const { items, description, default: byDefault } = isObject(whole) ? whole : {};
    // Beside a variant that takes any value, those of another are no more than examples.
    const isChoice = variants.every((it) => it.enum);
    return {
      name,
      isRequired: required.includes(name),
      type: typeOf(property),
      itemType: typeOf(partOf(schema, items)),
      description: textOf(description),
      choices: isChoice ? [...new Set(variants.flatMap((it) => listOf(it.enum)))] : [],
      byDefault,
      isNullable: isNullable(property),
      schema: property,
    };
  });
}

/** Enough of a shape to fit in a hint. */
const MAX_EXAMPLE_DEPTH = 4;
const MAX_EXAMPLE_MEMBERS = 6;
const MAX_REQUIRED_MEMBERS = 30;

/** A value of the schema's shape, with `…` for any text. */
export function exampleOf(schema: unknown, depth = 0): unknown {
  const [variant = {}] = variantsOf(schema);
  const isShown = depth < MAX_EXAMPLE_DEPTH;
  switch (typeOf(schema)) {
    case "array":
      return isShown ? [exampleOf(partOf(schema, variant.items), depth + 1)] : [];
    case "object": {
      const members = (isShown ? propertiesOf(variant) : []).filter(
        ({ isRequired }, index) =>
          index < (isRequired ? MAX_REQUIRED_MEMBERS : MAX_EXAMPLE_MEMBERS),
      );
      return Object.fromEntries(members.map((it) => [it.name, exampleOf(it.schema, depth + 1)]));
    }
    case "number":
    case "integer":
      return 0;
    case "boolean":
      return true;
    default:
      return listOf(variant.enum)[0] ?? "…";
  }
}
