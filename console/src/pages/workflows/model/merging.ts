import { isEquivalent, merge } from "~/lib/merge";

import { byId, type Definition, edgesOf } from "./definition";
import { changeEdges, freeName, renameNode } from "./edits";

/** A three-way merge in which two different additions both stay, though they were given one id. */
export function mergeDefinitions(base: Definition, mine: Definition, theirs: Definition) {
  let apart = mine;
  for (const id of collisions(base.nodes, mine.nodes, theirs.nodes)) {
    apart = renameNode(id, freeId(id, apart.nodes, theirs.nodes))(apart);
  }
  for (const id of collisions(edgesOf(base), edgesOf(apart), edgesOf(theirs), [
    "source",
    "target",
  ])) {
    const next = freeId(id, edgesOf(apart), edgesOf(theirs));
    apart = changeEdges((edge) => (edge.id === id ? { ...edge, id: next } : edge))(apart);
  }
  return merge(base, apart, theirs);
}

/** The ids that both sides have added for things that differ, in `keys` if those are given. */
function collisions<T extends { id: string }>(
  base: T[],
  mine: T[],
  theirs: T[],
  keys?: (keyof T)[],
) {
  const essence = (item: T) => keys?.map((key) => item[key]) ?? item;
  const collides = (own: T) => {
    const other = byId(theirs, own.id);
    return other && !byId(base, own.id) && !isEquivalent(essence(own), essence(other));
  };
  return mine.filter(collides).map(({ id }) => id);
}

const freeId = (wanted: string, ...taken: { id: string }[][]) =>
  freeName(
    wanted,
    taken.flat().map(({ id }) => id),
  );
