// Where nodes go when nobody has placed them.

import { type Definition, distinct, edgesOf, type Point, positionOf } from "./definition";

/** A card and the gap after it. */
const COLUMN = 340;
const ROW = 220;
/** A card's width, and how far below its top its dots are, as in canvas.module.css. */
const CARD = { width: 260, dotY: 29 };

/** The dots of a card at this place. */
export const dotsOf = ({ x, y }: Point): Point[] =>
  [x, x + CARD.width].map((side) => ({ x: side, y: y + CARD.dotY }));

/** Each node one column after the last that it waits for, and each column centred. */
export function arrange(definition: Definition): Map<string, Point> {
  const sources = Map.groupBy(edgesOf(definition), (edge) => edge.target);
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    if (!depths.has(id)) {
      // A cycle that leads back here ends at this.
      depths.set(id, -1);
      const before = (sources.get(id) ?? []).map((edge) => depthOf(edge.source));
      depths.set(id, Math.max(-1, ...before) + 1);
    }
    return depths.get(id) ?? 0;
  };
  const places = new Map<string, Point>();
  for (const [depth, nodes] of Map.groupBy(distinct(definition.nodes), ({ id }) => depthOf(id))) {
    const top = (-(nodes.length - 1) * ROW) / 2;
    nodes.forEach(({ id }, row) => places.set(id, { x: depth * COLUMN, y: top + row * ROW }));
  }
  return places;
}

/** Where each node is drawn. */
export function placesOf(definition: Definition): Map<string, Point> {
  const places = arrange(definition);
  for (const node of distinct(definition.nodes)) {
    const position = positionOf(node);
    if (position) places.set(node.id, position);
  }
  return places;
}

/** An empty spot to the right of the node `after`, or else of the last one. */
export function freePlace(definition: Definition, after?: string): Point {
  const places = placesOf(definition);
  const anchor = places.get(after ?? "") ?? places.get(definition.nodes.at(-1)?.id ?? "");
  const spot = anchor ? { x: anchor.x + COLUMN, y: anchor.y } : { x: 0, y: 0 };
  const covers = ({ x, y }: Point) =>
    Math.abs(x - spot.x) < COLUMN * 0.8 && Math.abs(y - spot.y) < ROW * 0.8;
  while ([...places.values()].some(covers) && Number.isSafeInteger(Math.round(spot.y)))
    spot.y += ROW;
  return spot;
}
