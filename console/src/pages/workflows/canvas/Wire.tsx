import { BaseEdge, type Edge, EdgeLabelRenderer, type EdgeProps, type Rect } from "@xyflow/react";
import clsx from "clsx";

import { visible } from "~/lib/visible";

import { type Mark, only, useEditor } from "../context";
import type { Point } from "../model/definition";
import css from "./canvas.module.css";
import { routeBetween } from "./route";

export type WireEdge = Edge<
  {
    condition: string;
    /** The gravest of its marks. */
    mark?: Mark;
    /** Where the dots of all cards are. */
    dots: Point[];
    /** The cards that it does not start or end at. */
    obstacles: Rect[];
    /** One of its ends was skipped in the test run. */
    isIdle: boolean;
  },
  "wire"
>;

export function Wire(props: EdgeProps<WireEdge>) {
  const { id, data, selected, sourceX, sourceY, targetX, targetY } = props;
  const { path, middle } = routeBetween(
    { x: sourceX, y: sourceY },
    { x: targetX, y: targetY },
    data?.obstacles ?? [],
  );
  const look = clsx(
    selected && css.selected,
    data?.mark && (data.mark.isWarning ? css.doubtful : css.faulty),
  );
  return (
    <>
      <BaseEdge
        path={path}
        className={clsx(css.wire, look, data?.condition && css.guarded, data?.isIdle && css.idle)}
      />
      {data?.condition && (
        <EdgeLabelRenderer>
          <Condition
            edge={id}
            text={data.condition}
            className={look}
            at={middle}
            dots={data.dots}
          />
        </EdgeLabelRenderer>
      )}
    </>
  );
}

/** From a label's middle to that of a dot which it just leaves free to be grabbed. */
const CLEARANCE = { x: 98, y: 30 };
/** Takes a label from a dot to above that dot's card. */
const LIFT = 44;

/** Where a label covers no dot: at its edge's middle, or straight above that. */
function clearHeight({ x, y }: Point, dots: Point[]): number {
  const covered = dots.find(
    (dot) => Math.abs(dot.x - x) < CLEARANCE.x && Math.abs(dot.y - y) < CLEARANCE.y,
  );
  return covered
    ? clearHeight(
        { x, y: covered.y - LIFT },
        dots.filter((dot) => dot !== covered),
      )
    : y;
}

interface ConditionProps {
  edge: string;
  text: string;
  className: string;
  at: Point;
  dots: Point[];
}

function Condition({ edge, text, className, at, dots }: ConditionProps) {
  const { select } = useEditor();
  const y = clearHeight(at, dots);
  return (
    <>
      <span
        className={css.stem}
        style={{ height: at.y - y, transform: `translate(${at.x}px, ${y}px)` }}
      />
      <code
        className={clsx(css.condition, className, "truncate nopan")}
        style={{ transform: `translate(-50%, -50%) translate(${at.x}px, ${y}px)` }}
        title={visible(text)}
        onClick={() => select(only({ edge }))}
      >
        {visible(text)}
      </code>
    </>
  );
}
