// Every change that the editor can make, as a function from one definition to the next.

import { isObject } from "~/lib/json";

import {
  byId,
  type Definition,
  type Edge,
  type EdgeData,
  edgesOf,
  type Field,
  fieldsOf,
  isTool,
  nameOf,
  type Node,
  type NodeData,
  outputsOf,
  type Point,
  type Side,
} from "./definition";

export type Edit = (definition: Definition) => Definition;

export const inTurn =
  (...edits: Edit[]): Edit =>
  (definition) =>
    edits.reduce((current, edit) => edit(current), definition);

export const set =
  (changes: Partial<Definition>): Edit =>
  (definition) => ({ ...definition, ...changes });

/** `undefined` removes the key, and an object left empty is itself absent. */
export function withMember<T>(
  object: Record<string, T> | null | undefined,
  key: string,
  value: T | undefined,
) {
  const entries = Object.entries({ ...object, [key]: value }).filter(([, it]) => it !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as Record<string, T>) : undefined;
}

function replace<T extends { id: string }>(items: T[], id: string, change: (item: T) => T) {
  const found = byId(items, id);
  return items.map((item) => (item === found ? change(item) : item));
}

/** `wanted`, or that with the first number after it which makes it free. */
export function freeName(wanted: string, taken: string[], separator = "-") {
  let name = wanted;
  for (let next = 2; taken.includes(name); next++) name = `${wanted}${separator}${next}`;
  return name;
}

export const changeNode =
  (id: string, change: (node: Node) => Node): Edit =>
  (definition) => ({ ...definition, nodes: replace(definition.nodes, id, change) });

export const setData = (id: string, changes: NodeData) =>
  changeNode(id, (node) => ({ ...node, data: { ...node.data, ...changes } }));

export const setSpec = (id: string, changes: NodeData["spec"]) =>
  changeNode(id, (node) => ({
    ...node,
    data: { ...node.data, spec: { ...node.data?.spec, ...changes } },
  }));

const objectIn = (value: unknown) => (isObject(value) ? value : {});

export const setSummary = (node: Node, summary: string) =>
  setData(node.id, { flow: { ...objectIn(node.data?.flow), summary } });

export function moveNodes(places: Map<string, Point>) {
  const move = ([id, { x, y }]: [string, Point]) =>
    changeNode(id, (node) => ({
      ...node,
      position: { ...objectIn(node.position), x: Math.round(x), y: Math.round(y) },
    }));
  return inTurn(...[...places].map(move));
}

export const addNode =
  (node: Node): Edit =>
  (definition) => ({ ...definition, nodes: [...definition.nodes, node] });

/** The edges follow, unless another node still has the old id. */
export const renameNode =
  (id: string, next: string): Edit =>
  (definition) => {
    const nodes = replace(definition.nodes, id, (node) => ({ ...node, id: next }));
    const follow = (end: string) => (end === id && !byId(nodes, id) ? next : end);
    const edges = edgesOf(definition).map((edge) => ({
      ...edge,
      source: follow(edge.source),
      target: follow(edge.target),
    }));
    return { ...definition, nodes, edges };
  };

export interface Selection {
  nodes: string[];
  edges: string[];
}

/** Removes nodes and edges, and the edges that are left without an end. */
export const remove =
  (selection: Selection): Edit =>
  (definition) => {
    const without = <T extends { id: string }>(items: T[], ids: string[]) =>
      items.filter((item) => !ids.includes(item.id) || byId(items, item.id) !== item);
    const nodes = without(definition.nodes, selection.nodes);
    const isGone = (id: string) => selection.nodes.includes(id) && !byId(nodes, id);
    const edges = without(edgesOf(definition), selection.edges);
    return {
      ...definition,
      nodes,
      edges: edges.filter((it) => ![it.source, it.target].some(isGone)),
    };
  };

export const canConnect = (definition: Definition, source: string, target: string) =>
  source !== target &&
  !edgesOf(definition).some((edge) => edge.source === source && edge.target === target);

/** A code node that has no inputs yet takes the source's outputs as its own. */
export const connect =
  (source: string, target: string): Edit =>
  (definition) => {
    const edges = edgesOf(definition);
    const id = freeName(
      `${source}-${target}`,
      edges.map((edge) => edge.id),
    );
    const joined = { ...definition, edges: [...edges, { id, source, target }] };
    const [from, to] = [byId(definition.nodes, source), byId(definition.nodes, target)];
    if (!from || !to || isTool(to) || fieldsOf(to, "inputs").length > 0) return joined;
    return setSpec(target, { inputs: outputsOf(from) })(joined);
  };

const withData = (edge: Edge, changes: EdgeData) => ({
  ...edge,
  data: { ...edge.data, ...changes },
});

export const setEdgeData =
  (id: string, changes: EdgeData): Edit =>
  (definition) => ({
    ...definition,
    edges: replace(edgesOf(definition), id, (edge) => withData(edge, changes)),
  });

/** Replaces a field, or with `undefined` removes it. Mappings and constants that name it follow. */
export function setField(node: Node, side: Side, index: number, next: Field | undefined): Edit {
  const fields = fieldsOf(node, side);
  const others = fields.toSpliced(index, 1);
  const update = setSpec(node.id, { [side]: next ? fields.with(index, next) : others });
  const [from, to] = [fields[index]?.name ?? "", next && nameOf(next)];
  const isShared = others.some((other) => [from, to].includes(nameOf(other)));
  if (from === to || isShared) return update;

  const follow = (edge: Edge): Edge => {
    const { mapping, constants } = edge.data ?? {};
    if (side === "inputs" && edge.target === node.id && (mapping ?? constants)) {
      const renamed = <T>([key, value]: [string, T]) => [key === from ? to : key, value] as const;
      return withData(edge, {
        mapping: mapEntries(mapping, renamed),
        constants: mapEntries(constants, renamed),
      });
    }
    if (side === "outputs" && edge.source === node.id && mapping) {
      return withData(edge, {
        mapping: mapEntries(mapping, ([key, output]) => [key, output === from ? to : output]),
      });
    }
    return edge;
  };
  return inTurn(update, (definition) => ({
    ...definition,
    edges: edgesOf(definition).map(follow),
  }));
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
