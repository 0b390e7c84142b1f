// The definition as React Flow's nodes and edges, and its changes as edits. Sizes, selection and
// the positions during a drag stay here, and never reach the file.

import type { Dimensions, EdgeChangeset, NodeChangeset, SelectionChange } from "@xyflow/react";
import { useMemo, useState } from "react";

import { marksOn, useEditor } from "../context";
import {
  byId,
  distinct,
  edgesOf,
  fieldsOf,
  nameOf,
  type Point,
  titleAt,
} from "../model/definition";
import { moveNodes } from "../model/edits";
import { dotsOf, placesOf } from "../model/layout";
import { conditionOf, feedsOf } from "../model/wiring";
import type { CardNode, View } from "./Card";
import type { WireEdge } from "./Wire";

export function useElements(view: View) {
  const { definition, edit, selection, select, marks, trace } = useEditor();
  const [sizes, setSizes] = useState(new Map<string, Dimensions | undefined>());
  const [dragged, setDragged] = useState(new Map<string, Point>());

  const cards = useMemo(() => {
    const places = placesOf(definition);
    return distinct(definition.nodes).map((node): CardNode => {
      const { id } = node;
      const inputs = fieldsOf(node, "inputs").map(nameOf);
      const unwired = inputs.filter((name) => feedsOf(definition, node, name).length === 0);
      const run = trace?.nodes.find((it) => it.node === id);
      return {
        id,
        type: "card",
        ariaLabel: titleAt(definition, id),
        position: places.get(id) ?? { x: 0, y: 0 },
        data: { node, view, unwired, run, marks: marksOn(marks, { node: id }) },
      };
    });
  }, [definition, view, marks, trace]);

  const nodes = useMemo(
    () =>
      cards.map((card) => ({
        ...card,
        position: dragged.get(card.id) ?? card.position,
        measured: sizes.get(card.id),
        selected: selection.nodes.includes(card.id),
      })),
    [cards, dragged, sizes, selection],
  );

  const edges = useMemo(() => {
    const dots = cards.flatMap(({ position }) => dotsOf(position));
    const frames = cards.map(({ id, position }) => ({
      id,
      ...position,
      ...(sizes.get(id) ?? { width: 0, height: 0 }),
    }));
    const wasSkipped = (id: string) =>
      trace?.nodes.some(({ node, status }) => node === id && status === "skipped");
    return distinct(edgesOf(definition))
      .filter(({ source, target }) => [source, target].every((id) => byId(definition.nodes, id)))
      .map((edge): WireEdge => {
        const { id, source, target } = edge;
        return {
          id,
          source,
          target,
          type: "wire",
          ariaLabel: `Edge from ${titleAt(definition, source)} to ${titleAt(definition, target)}`,
          selected: selection.edges.includes(id),
          data: {
            condition: conditionOf(edge),
            mark: marksOn(marks, { edge: id })[0],
            dots,
            obstacles: frames.filter((frame) => frame.id !== source && frame.id !== target),
            isIdle: [source, target].some(wasSkipped),
          },
        };
      });
  }, [definition, cards, sizes, selection, marks, trace]);

  const choose = (kind: "nodes" | "edges", changes: SelectionChange[]) => {
    if (changes.length === 0) return;
    select((current) => {
      const ids = new Set(current[kind]);
      for (const { id, selected } of changes) ids[selected ? "add" : "delete"](id);
      return { ...current, [kind]: [...ids] };
    });
  };

  const onNodesChange = (changes: NodeChangeset<CardNode>) => {
    choose("nodes", changes.getByType("select"));
    const measured = changes.getByType("dimensions").map((it) => [it.id, it.dimensions] as const);
    if (measured.length > 0) setSizes((known) => new Map([...known, ...measured]));

    const moves = changes.getByType("position");
    const places = new Map(moves.flatMap(({ id, position }) => (position ? [[id, position]] : [])));
    if (moves.some((move) => move.dragging)) {
      setDragged(places);
    } else if (places.size > 0) {
      edit(moveNodes(places), `position of ${[...places.keys()].join()}`);
      setDragged(new Map());
    }
  };
  const onEdgesChange = (changes: EdgeChangeset<WireEdge>) =>
    choose("edges", changes.getByType("select"));

  return { nodes, edges, onNodesChange, onEdgesChange };
}
