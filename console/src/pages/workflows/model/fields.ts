// Renaming and removing inputs and outputs, so that every value goes on flowing where it did.

import { map, pin } from "./connections";
import {
  byId,
  type Edge,
  edgesOf,
  type Field,
  fieldsAt,
  fieldsOf,
  isTool,
  member,
  nameInCode,
  nameInTool,
  nameOf,
  type Node,
  outputsOf,
  type Side,
} from "./definition";
import { changeEdges, type Edit, inTurn, setData, setSpec, withData } from "./edits";
import { renameReturnedKey, renameVariable } from "./scripts";
import { feedsOf } from "./wiring";

/** For a change to anything but its name. */
export const changeField = (node: Node, side: Side, index: number, changes: Field): Edit => {
  const fields = fieldsAt(node, side);
  return setSpec(node.id, { [side]: fields.with(index, { ...fields[index], ...changes }) });
};

/** Mappings, constants and conditions follow, and the node's tool or code gets what it did. */
export function renameField(node: Node, side: Side, index: number, to: string): Edit {
  const fields = fieldsAt(node, side);
  const field = fields[index] ?? {};
  const [from, others] = [nameOf(field), fields.toSpliced(index, 1).map(nameOf)];
  const toolField = nameInTool(field) === to ? undefined : nameInTool(field);
  const rename = isTool(node)
    ? changeField(node, side, index, { name: to, toolField })
    : renameInCode(node, side, index, to);
  if (from === to || others.includes(from)) return rename;

  const hold = side === "inputs" ? pin(node, from) : pinOutput(node, from);
  if (others.includes(to)) return inTurn(hold, rename);
  const follow = side === "inputs" ? followInput(node, from, to) : followOutput(node, from, to);
  return inTurn(hold, rename, follow);
}

/** Rewrites the code where that is safe. Otherwise the code keeps its own name for the field. */
function renameInCode(node: Node, side: Side, index: number, to: string): Edit {
  const [fields, code] = [fieldsAt(node, side), node.data?.code ?? ""];
  const [field = {}, others] = [fields[index], fields.toSpliced(index, 1)];
  const own = nameInCode(field);
  const rename = (codeName?: string) => changeField(node, side, index, { name: to, codeName });
  // Of two with one name, the code means the one that keeps it.
  const isTwin = others.some(
    (other) => nameOf(other) === nameOf(field) && nameInCode(other) === own,
  );
  if (own === to || isTwin) return rename();

  const rewritten =
    side === "inputs" ? renameVariable(code, "input", own, to) : renameReturnedKey(code, own, to);
  const isShared = others.some((other) => [own, to].includes(nameInCode(other)));
  if (rewritten === undefined || isShared) return rename(own);
  return rewritten === code ? rename() : inTurn(rename(), setData(node.id, { code: rewritten }));
}

export function removeField(node: Node, side: Side, index: number): Edit {
  const fields = fieldsAt(node, side);
  const [name, others] = [nameOf(fields[index] ?? {}), fields.toSpliced(index, 1)];
  if (side === "outputs") return setOutputs(node, others);
  const remove = setSpec(node.id, { inputs: others });
  return others.map(nameOf).includes(name) ? remove : inTurn(remove, followInput(node, name));
}

/** An input that loses its output keeps a mapping to it. That is a fault, and not a new argument. */
export function setOutputs(node: Node, outputs: Field[]): Edit {
  const lost = outputsOf(node)
    .map(nameOf)
    .filter((name) => !outputs.some((output) => output.name === name));
  return inTurn(...lost.map((name) => pinOutput(node, name)), setSpec(node.id, { outputs }));
}

const pinOutput =
  (source: Node, output: string): Edit =>
  (definition) => {
    const isFed = (node: Node) =>
      fieldsOf(node, "inputs").some(({ name }) => name === output) &&
      feedsOf(definition, node, output).some(({ edge }) => edge.source === source.id);
    return inTurn(...definition.nodes.filter(isFed).map((node) => pin(node, output)))(definition);
  };

/** Without `to`, what names the input is dropped. */
const followInput = (node: Node, from: string, to?: string) =>
  changeEdges((edge) => {
    const { mapping, constants } = edge.data ?? {};
    if (edge.target !== node.id || !(mapping ?? constants)) return edge;
    const rename = <T>([key, value]: [string, T]) => [key === from ? to : key, value] as const;
    return withData(edge, {
      mapping: mapEntries(mapping, rename),
      constants: mapEntries(constants, rename),
    });
  });

const followOutput =
  (node: Node, from: string, to: string): Edit =>
  (definition) => {
    const follow = (edge: Edge) => {
      const { mapping, condition } = edge.data ?? {};
      if (edge.source !== node.id || !edge.data) return edge;
      return withData(edge, {
        mapping: mapEntries(mapping, ([input, output]) => [input, output === from ? to : output]),
        condition: condition && renameInCondition(condition, from, to),
      });
    };
    // An output that has its place must not also take over an input of its new name.
    const captures = (edge: Edge) => {
      const target = byId(definition.nodes, edge.target);
      return (
        edge.source === node.id &&
        Object.values(edge.data?.mapping ?? {}).includes(from) &&
        member(edge.data?.mapping, to) === undefined &&
        member(edge.data?.constants, to) === undefined &&
        target &&
        fieldsOf(target, "inputs").some(({ name }) => name === to)
      );
    };
    const shields = edgesOf(definition)
      .filter(captures)
      .map((edge) => map(edge, to, null));
    return inTurn(changeEdges(follow), ...shields)(definition);
  };

/** One that cannot be rewritten gets a line that is a fault, until a person has looked at it. */
function renameInCondition(condition: string, from: string, to: string) {
  const [old, next] = [from, to].map((name) => JSON.stringify(name));
  return (
    renameVariable(condition, "output", from, to) ??
    `The output ${old} is now ${next}. Mend the condition, and delete this line.\n${condition}`
  );
}

/** An entry whose key or value becomes `undefined` is dropped. */
function mapEntries<T>(
  object: Record<string, T> | null | undefined,
  change: (entry: [string, T]) => readonly [string | undefined, T | undefined],
) {
  if (!object) return object;
  const changed = Object.entries(object).map(change);
  const kept = changed.filter((entry): entry is [string, T] => !entry.includes(undefined));
  return Object.fromEntries(kept);
}
