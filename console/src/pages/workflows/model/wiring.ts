// Where each input comes from, for showing it. Whether that is a fault is for the gateway to say.

import {
  byId,
  type Definition,
  type Edge,
  edgesOf,
  fieldsOf,
  member,
  nameOf,
  type Node,
  outputsOf,
} from "./definition";

export interface Feed {
  edge: Edge;
  /** The source's output. Absent for a constant. */
  output?: string;
}

export const edgesInto = (definition: Definition, node: Node) =>
  edgesOf(definition).filter((edge) => edge.target === node.id);

/** What feeds an input. With nothing, it is an argument of the tool. */
export function feedsOf(definition: Definition, node: Node, input: string): Feed[] {
  const edges = edgesInto(definition, node);
  const stated = edges.flatMap((edge): Feed[] => {
    const output = member(edge.data?.mapping, input);
    if (typeof output === "string") return [{ edge, output }];
    return member(edge.data?.constants, input) === undefined ? [] : [{ edge }];
  });
  if (stated.length > 0) return stated;
  const byName = edges.filter((edge) => isOfferedByName(definition, edge, input));
  return byName.map((edge) => ({ edge, output: input }));
}

export function isOfferedByName(definition: Definition, edge: Edge, input: string) {
  const source = byId(definition.nodes, edge.source);
  const outputs = source ? outputsOf(source).map(nameOf) : [];
  return outputs.includes(input) && member(edge.data?.mapping, input) !== null;
}

/** The nodes in which an input of this name is an argument of the tool. */
export const takersOf = (definition: Definition, argument: string) =>
  definition.nodes.filter(
    (node) =>
      fieldsOf(node, "inputs").some((input) => nameOf(input) === argument) &&
      feedsOf(definition, node, argument).length === 0,
  );

export const conditionOf = (edge: Edge) => edge.data?.condition?.trim() ?? "";
