// Drawing edges, and writing on them what they feed where names alone would not say it.

import {
  byId,
  type Definition,
  type Edge,
  edgesOf,
  type Field,
  fieldsOf,
  isTool,
  member,
  nameOf,
  type Node,
  outputsOf,
} from "./definition";
import { changeEdges, type Edit, freeName, inTurn, setSpec, withData } from "./edits";
import { conditionOf, edgesInto, feedsOf, isOfferedByName } from "./wiring";

export const map = (edge: Edge, input: string, output: string | null): Edit =>
  changeEdges((it) =>
    it.id === edge.id ? withData(it, { mapping: { ...it.data?.mapping, [input]: output } }) : it,
  );

/** Maps an input on each edge that feeds it by name. On all, since one mapping ends all of that. */
export const pin =
  (node: Node, input: string): Edit =>
  (definition) => {
    const byName = feedsOf(definition, node, input).filter(
      ({ edge, output }) => output !== undefined && member(edge.data?.mapping, input) === undefined,
    );
    return inTurn(...byName.map(({ edge }) => map(edge, input, input)))(definition);
  };

export const canConnect = (definition: Definition, source: string, target: string) =>
  source !== target &&
  !edgesOf(definition).some((edge) => edge.source === source && edge.target === target);

export const connect = (source: string, target: string): Edit =>
  keepingBranches((definition) => {
    const edges = edgesOf(definition);
    const ids = edges.map((edge) => edge.id);
    const edge = { id: freeName(`${source}-${target}`, ids), source, target };
    const joined = { ...definition, edges: [...edges, edge] };
    const [from, to] = [byId(definition.nodes, source), byId(definition.nodes, target)];
    return from && to ? supply(edge, from, to)(joined) : joined;
  });

/**
 * A code node that has no inputs yet takes the source's outputs as its own. And an input named `text`
 * gets a tool's text, under whatever name the tool's schema has it.
 */
const supply =
  (edge: Edge, source: Node, target: Node): Edit =>
  (definition) => {
    const text = mainTextOf(source);
    const inputs = fieldsOf(target, "inputs");
    const giveText = text ? [map(edge, "text", nameOf(text))] : [];
    if (!isTool(target) && inputs.length === 0) {
      const offered = [...(text ? [{ ...text, name: "text" }] : []), ...outputsOf(source)];
      const adopted = offered.map((field) => ({
        ...field,
        toolField: undefined,
        codeName: undefined,
      }));
      return inTurn(setSpec(target.id, { inputs: adopted }), ...giveText)(definition);
    }
    // Another branch may feed it from an output of the same name.
    const takesText =
      inputs.some(({ name }) => name === "text") &&
      feedsOf(definition, target, "text").every(({ output }) => output === text?.name);
    return takesText ? inTurn(...giveText)(definition) : definition;
  };

/** What servers call the text that they wrap in a record. */
const TEXT_NAMES = ["content", "result"];

function mainTextOf(node: Node): Field | undefined {
  const outputs = isTool(node) ? outputsOf(node) : [];
  if (outputs.some(({ name }) => name === "text")) return undefined;
  return outputs.find(
    (output) =>
      output.type === "text" && (outputs.length === 1 || TEXT_NAMES.includes(nameOf(output))),
  );
}

/**
 * Where an edit leaves one branch of an either-or to feed an input by name, and the other has a
 * mapping for it, maps the first too. It would otherwise feed nothing.
 */
export const keepingBranches =
  (edit: Edit): Edit =>
  (before) => {
    const after = edit(before);
    const known = overriddenBranches(before);
    const caused = overriddenBranches(after).filter(
      ([edge, input]) => !known.some(([old, name]) => old.id === edge.id && name === input),
    );
    return inTurn(...caused.map(([edge, input]) => map(edge, input, input)))(after);
  };

function overriddenBranches(definition: Definition) {
  const hasOwnCondition = (edge: Edge, other: Edge) => {
    const shared = conditionsUpTo(definition, other);
    return conditionsUpTo(definition, edge).some((own) => !shared.includes(own));
  };
  return definition.nodes.flatMap((node) =>
    fieldsOf(node, "inputs")
      .map(nameOf)
      .flatMap((input) => {
        const feeders = feedsOf(definition, node, input).map(({ edge }) => edge);
        const isBranch = (edge: Edge) =>
          feeders.every((other) => hasOwnCondition(edge, other) && hasOwnCondition(other, edge));
        return edgesInto(definition, node)
          .filter((edge) => !feeders.includes(edge) && isOfferedByName(definition, edge, input))
          .filter(isBranch)
          .map((edge) => [edge, input] as const);
      }),
  );
}

/** The edges with a condition that lead to this one, itself included. */
function conditionsUpTo(definition: Definition, last: Edge) {
  const path = new Set([last]);
  for (const { source } of path) {
    for (const edge of edgesOf(definition)) if (edge.target === source) path.add(edge);
  }
  return [...path].filter(conditionOf);
}
