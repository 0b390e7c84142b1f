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
  const { select } = useEditor();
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
          <code
            className={clsx(css.condition, look, "truncate nopan")}
            style={{ transform: `translate(-50%, -50%) translate(${x}px, ${y}px)` }}
            onClick={() => select(only({ edge: id }))}
          >
            {visible(data.condition)}
          </code>
        </EdgeLabelRenderer>
      )}
    </>
  );
}
