// New nodes, and the fields that a JSON Schema comes to.

import type { Tool } from "~/api/schema";
import { isObject } from "~/lib/json";

import type { Definition, Field, Node, NodeData } from "./definition";
import { freeName } from "./edits";
import { freePlace } from "./layout";

const TYPES = new Map<unknown, string>([
  ["string", "text"],
  ["number", "number"],
  ["integer", "number"],
  ["boolean", "flag"],
  ["array", "list"],
  ["object", "record"],
]);

/** Many servers write an optional argument as its type or null. */
function withoutNull(schema: unknown) {
  if (!isObject(schema)) return {};
  const options = Array.isArray(schema.anyOf) ? schema.anyOf.filter(isObject) : [];
  const others = options.filter(({ type }) => type !== "null");
  return others.length === 1 ? { ...others[0], ...schema } : schema;
}

/** The properties of an object's schema. */
export function fieldsIn(schema: unknown): Field[] {
  const { properties, required } = isObject(schema) ? schema : {};
  return Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => {
    const { type, items, description } = withoutNull(property);
    return {
      name,
      type: TYPES.get(type) ?? "any",
      itemType: isObject(items) ? TYPES.get(items.type) : undefined,
      description: typeof description === "string" ? description : undefined,
      optional: Array.isArray(required) && required.includes(name) ? undefined : true,
    };
  });
}

export const parametersOf = (tool: Tool | undefined) =>
  fieldsIn(isObject(tool?.definition) ? tool.definition.inputSchema : undefined);

/** What a node is made from, before it has a place and an id that is free. */
export type Template = Pick<Node, "id" | "type"> & { data: NodeData };

export const CODE_NODE: Template = {
  id: "code",
  type: "code",
  data: {
    title: "",
    code: "",
    flow: { summary: "" },
    spec: { inputs: [], process: [], outputs: [] },
  },
};

/** The arguments that the tool requires start as inputs. */
export const toolNode = (tool: Tool): Template => ({
  id: tool.name,
  type: "tool",
  data: {
    title: "",
    tool: tool.id,
    flow: { summary: "" },
    spec: {
      inputs: parametersOf(tool).filter((parameter) => !parameter.optional),
      process: [],
      outputs: [{ name: "text", type: "text" }],
    },
  },
});

export function newNode(definition: Definition, template: Template, after?: string): Node {
  const taken = definition.nodes.map((node) => node.id);
  const { type, data } = template;
  return { id: freeName(template.id, taken), type, position: freePlace(definition, after), data };
}

const BLANKS = new Map<unknown, unknown>([
  ["number", 0],
  ["flag", false],
  ["list", []],
  ["record", {}],
]);

/** A value of the field's type to start from. */
export const blankValue = (field: Field) => BLANKS.get(field.type) ?? "";
