// The changes that the editor can make, as functions from one definition to the next. Those that
// must keep values flowing are in `./connections` and `./fields`.

import { isObject } from "~/lib/json";

import {
  byId,
  type Definition,
  type Edge,
  type EdgeData,
  edgesOf,
  type Node,
  type NodeData,
  type Point,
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

export const withData = (edge: Edge, changes: EdgeData) => ({
  ...edge,
  data: { ...edge.data, ...changes },
});

export const setEdgeData =
  (id: string, changes: EdgeData): Edit =>
  (definition) => ({
    ...definition,
    edges: replace(edgesOf(definition), id, (edge) => withData(edge, changes)),
  });

export const changeEdges =
  (change: (edge: Edge) => Edge): Edit =>
  (definition) =>
    definition.edges ? { ...definition, edges: definition.edges.map(change) } : definition;
