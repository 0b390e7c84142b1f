// New nodes, and the fields that a JSON Schema comes to.

import type { Tool } from "~/api/schema";
import { isObject } from "~/lib/json";
import { propertiesOf, type Property } from "~/lib/jsonSchema";

import {
  type Definition,
  type Field,
  fieldsOf,
  isTool,
  nameInTool,
  type Node,
  type NodeData,
} from "./definition";
import { freeName } from "./edits";
import { freePlace } from "./layout";
import { takersOf } from "./wiring";

const TYPES = new Map<unknown, string>([
  ["string", "text"],
  ["number", "number"],
  ["integer", "number"],
  ["boolean", "flag"],
  ["array", "list"],
  ["object", "record"],
]);

/** The gateway takes no more outputs of one node. */
const MAX_OUTPUTS = 100;

const fieldOf = ({ name, type, itemType, description, isRequired }: Property): Field => ({
  name,
  type: TYPES.get(type) ?? "any",
  itemType: TYPES.get(itemType),
  description,
  optional: isRequired ? undefined : true,
});

/** The properties of an object's schema. */
export const fieldsIn = (schema: unknown) => propertiesOf(schema).map(fieldOf);

const schemaOf = (tool: Tool | undefined, key: "inputSchema" | "outputSchema") =>
  isObject(tool?.definition) ? tool.definition[key] : undefined;

export const parametersOf = (tool: Tool | undefined) => fieldsIn(schemaOf(tool, "inputSchema"));

export const parameterSchema = (tool: Tool | undefined, name: string) =>
  propertiesOf(schemaOf(tool, "inputSchema")).find((property) => property.name === name)?.schema;

/** That of the first tool's parameter which an argument of the workflow is sent as. */
export const argumentSchema = (definition: Definition, catalog: Tool[], argument: string) =>
  takersOf(definition, argument)
    .filter(isTool)
    .map((node) => {
      const input = fieldsOf(node, "inputs").find(({ name }) => name === argument) ?? {};
      const tool = catalog.find(({ id }) => id === node.data?.tool);
      return parameterSchema(tool, nameInTool(input));
    })
    .find(Boolean);

/** The fields of its output schema. One that may be `null` is optional, where that counts as absent. */
export const resultsOf = (tool: Tool | undefined) =>
  propertiesOf(schemaOf(tool, "outputSchema"))
    .slice(0, MAX_OUTPUTS)
    .map((property) =>
      fieldOf({ ...property, isRequired: property.isRequired && !property.isNullable }),
    );

const TEXT: Field = { name: "text", type: "text" };
/** What every tool gives, unless its schema has a field of that name. */
export const WHOLE_RESULT: Field[] = [TEXT, { name: "data", type: "any" }];

export function firstOutputsOf(tool: Tool) {
  const results = resultsOf(tool);
  return results.length > 0 ? results : [TEXT];
}

export const canTruncate = (tool: Tool | undefined) =>
  resultsOf(tool).some(({ name, type }) => name === "truncated" && type === "flag");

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

/** The arguments that the tool requires start as inputs, and the fields that it gives as outputs. */
export const toolNode = (tool: Tool): Template => ({
  id: tool.name,
  type: "tool",
  data: {
    title: "",
    tool: tool.id,
    failIfTruncated: canTruncate(tool) || undefined,
    flow: { summary: "" },
    spec: {
      inputs: parametersOf(tool).filter((parameter) => !parameter.optional),
      process: [],
      outputs: firstOutputsOf(tool),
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
