// The way of an edge: a plain curve, or below the cards that this would run through.

import type { Rect } from "@xyflow/react";

import type { Point } from "../model/definition";

export interface Route {
  path: string;
  /** Where its label belongs. */
  middle: Point;
}

/** How near a card an edge or its label may come. */
const MARGIN = 14;
/** Each card that is passed takes a detour this much lower, so that longer ones run below others. */
const STEP = 26;
/** The width of a detour's bend, which fits between two columns of cards. */
const BEND = 64;
const SAMPLES = 48;

/** `cards` are all but its own two. */
export function routeBetween(start: Point, end: Point, cards: Rect[]): Route {
  const width = end.x - start.x;
  const pull = width >= 0 ? width / 2 : 6.25 * Math.sqrt(-width);
  const [left, right] = [Math.min(start.x, end.x), Math.max(start.x, end.x)];
  const between = cards.filter((card) => card.x < right && card.x + card.width > left);
  const curve = Array.from({ length: SAMPLES }, (_, index) => {
    const along = index / SAMPLES;
    return {
      x: cubic(start.x, start.x + pull, end.x - pull, end.x, along),
      y: cubic(start.y, start.y, end.y, end.y, along),
    };
  });
  const crossed = between.filter((card) =>
    curve.some(({ x, y }) => x > card.x && x < card.x + card.width && isLevelWith(card, y)),
  );
  const x = (start.x + end.x) / 2;
  if (crossed.length === 0 || (width >= 0 && width < 2 * BEND)) {
    const path = `M${start.x},${start.y} C${start.x + pull},${start.y} ${end.x - pull},${end.y} ${end.x},${end.y}`;
    return { path, middle: { x, y: (start.y + end.y) / 2 } };
  }

  let y = Math.max(...crossed.map(bottomOf)) + STEP * crossed.length;
  for (const card of between.toSorted((a, b) => a.y - b.y)) {
    if (isLevelWith(card, y)) y = bottomOf(card) + STEP;
  }
  const [out, back] = [start.x + BEND * 0.6, end.x - BEND * 0.6];
  const inset = width >= 0 ? BEND : 0;
  const path = [
    `M${start.x},${start.y} C${out},${start.y} ${out - inset / 4},${y} ${start.x + inset},${y}`,
    `H${end.x - inset} C${back + inset / 4},${y} ${back},${end.y} ${end.x},${end.y}`,
  ].join(" ");
  return { path, middle: { x, y } };
}

const bottomOf = (card: Rect) => card.y + card.height;
const isLevelWith = (card: Rect, y: number) => y > card.y - MARGIN && y < bottomOf(card) + MARGIN;

function cubic(a: number, b: number, c: number, d: number, along: number) {
  const rest = 1 - along;
  return rest ** 3 * a + 3 * rest ** 2 * along * b + 3 * rest * along ** 2 * c + along ** 3 * d;
}
