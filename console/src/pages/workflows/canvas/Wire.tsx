import {
  BaseEdge,
  type Edge,
  EdgeLabelRenderer,
  type EdgeProps,
  getBezierPath,
} from "@xyflow/react";
import clsx from "clsx";

import { visible } from "~/lib/visible";

import { only, useEditor } from "../context";
import type { Point } from "../model/definition";
import css from "./canvas.module.css";

export type WireEdge = Edge<
  {
    condition: string;
    isFaulty: boolean;
    /** One of its ends was skipped in the test run. */
    isIdle: boolean;
  },
  "wire"
>;

export function Wire(props: EdgeProps<WireEdge>) {
  const { id, data, selected } = props;
  const [path, x, y] = getBezierPath(props);
  const look = clsx(selected && css.selected, data?.isFaulty && css.faulty);
  return (
    <>
      <BaseEdge
        path={path}
        className={clsx(css.wire, look, data?.condition && css.guarded, data?.isIdle && css.idle)}
      />
      {data?.condition && (
        <EdgeLabelRenderer>
          <Condition edge={id} text={data.condition} className={look} at={{ x, y }} />
        </EdgeLabelRenderer>
      )}
    </>
  );
}

function Condition(props: { edge: string; text: string; className: string; at: Point }) {
  const { edge, text, className, at } = props;
  const { select } = useEditor();
  return (
    <code
      className={clsx(css.condition, className, "truncate nopan")}
      style={{ transform: `translate(-50%, -50%) translate(${at.x}px, ${at.y}px)` }}
      onClick={() => select(only({ edge }))}
    >
      {visible(text)}
    </code>
  );
}
