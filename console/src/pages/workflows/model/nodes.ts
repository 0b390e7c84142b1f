// New nodes, and the fields that a JSON Schema comes to.

import type { Tool } from "~/api/schema";
import { isObject } from "~/lib/json";
import { propertiesOf } from "~/lib/jsonSchema";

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

/** The properties of an object's schema. */
export const fieldsIn = (schema: unknown): Field[] =>
  propertiesOf(schema).map(({ name, type, itemType, description, isRequired }) => ({
    name,
    type: TYPES.get(type) ?? "any",
    itemType: TYPES.get(itemType),
    description,
    optional: isRequired ? undefined : true,
  }));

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
