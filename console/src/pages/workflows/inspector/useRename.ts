import { useState } from "react";

import type { Tool } from "~/api/schema";

import { useEditor } from "../context";
import {
  byId,
  type Definition,
  fieldsAt,
  fieldsOf,
  isTool,
  nameInTool,
  nameOf,
  type Node,
  type Side,
} from "../model/definition";
import { inTurn } from "../model/edits";
import { changeField, renameField } from "../model/fields";
import { parametersOf, resultsOf } from "../model/nodes";
import { takersOf } from "../model/wiring";

/** What a field is called until it is given a name, with a number after it if that is taken. */
export const PLACEHOLDER = "value";

export interface FieldPlace {
  node: Node;
  /** The node's, if it calls one. */
  tool?: Tool;
  side: Side;
  index: number;
  /** It was added since the node was selected, and since its code last changed. */
  isNew: boolean;
}

/**
 * Each key press renames from where the typing began, so that mappings are neither left at nor
 * taken from a name that the text only passes through.
 */
export function useRename(place: FieldPlace) {
  const { node, side, index } = place;
  const { definition, edit } = useEditor();
  const [last, setLast] = useState<{ start: Definition; renamed: Definition }>();
  const start = last?.renamed === definition ? last.start : definition;
  const original = byId(start.nodes, node.id) ?? node;
  const [from = "", to = ""] = [original, node].map((it) => fieldsAt(it, side)[index]?.name);

  const rename = (name: string) => {
    const change = picksByName({ ...place, node: original }, name)
      ? changeField(original, side, index, { name, toolField: undefined })
      : renameField(original, side, index, name);
    const renamed = change(start);
    setLast({ start, renamed });
    edit(() => renamed, `name of ${side} ${index} of ${node.id}`);
  };

  const wasArgument = side === "inputs" && from !== to && takersOf(start, from).includes(original);
  const others = wasArgument ? takersOf(definition, from) : [];
  const follow = (other: Node) =>
    renameField(other, "inputs", fieldsOf(other, "inputs").map(nameOf).indexOf(from), to);
  return {
    rename,
    /** The other nodes that still take an argument of the tool by its old name. */
    leftBehind: others.length > 0 && {
      from,
      others,
      follow: () => edit(inTurn(...others.map(follow))),
    },
  };
}

/** Whether the name chooses another value for the field, and does not rename the one that it has. */
function picksByName({ node, tool, side, index, isNew }: FieldPlace, name: string) {
  const field = fieldsAt(node, side)[index] ?? {};
  const isUnnamed = isNew && nameOf(field).replace(/\d+$/, "") === PLACEHOLDER;
  if (!isTool(node)) return isUnnamed;
  const stated = (side === "inputs" ? parametersOf(tool) : resultsOf(tool)).map(nameOf);
  const isOffered = stated.includes(name) || (side === "outputs" && name === "data");
  const isMistaken =
    !stated.includes(nameInTool(field)) && (side === "inputs" || nameInTool(field) !== "text");
  return isUnnamed || (isOffered && isMistaken);
}
