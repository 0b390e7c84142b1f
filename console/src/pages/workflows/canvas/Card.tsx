import { Handle, type Node as FlowNode, type NodeProps, Position } from "@xyflow/react";
import clsx from "clsx";
import { ArrowRight, CircleAlert, LogIn, TriangleAlert } from "lucide-react";
import { memo } from "react";

import type { NodeTrace } from "~/api/schema";
import { prettyJson, sameJson } from "~/lib/json";
import { visible } from "~/lib/visible";

import { Excerpt } from "../code/Excerpt";
import type { Mark } from "../context";
import { markText, RunStatus } from "../marks";
import {
  type Field,
  fieldsOf,
  isTool,
  nameOf,
  type Node,
  outputsOf,
  summaryOf,
  titleOf,
  typeName,
} from "../model/definition";
import css from "./canvas.module.css";
import { NodeIcon } from "./NodeIcon";

export type View = "summary" | "fields" | "code";

export type CardNode = FlowNode<
  {
    node: Node;
    view: View;
    /** The inputs that are arguments of the tool. */
    unwired: string[];
    marks: Mark[];
    run?: NodeTrace;
  },
  "card"
>;

type Props = NodeProps<CardNode>;

/** Each key press makes new data for every card, and changes at most a few. */
function looksSame(a: Props, b: Props) {
  const rest = ({ data, selected, isConnectable }: Props) => [
    data.view,
    data.unwired,
    data.marks,
    selected,
    isConnectable,
  ];
  return a.data.node === b.data.node && a.data.run === b.data.run && sameJson(rest(a), rest(b));
}

export const Card = memo(function Card({ data, selected, isConnectable }: Props) {
  const { node, view, unwired, marks, run } = data;
  const [mark, ...more] = marks;
  const isFaulty = mark !== undefined && !mark.isWarning;
  return (
    <div className={clsx(css.card, selected && css.selected, isFaulty && css.faulty)}>
      <div className={css.head}>
        <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
        <NodeIcon node={node} />
        <div className="grow">
          <p className={clsx(css.title, "truncate")}>{visible(titleOf(node))}</p>
          <p className={clsx(css.kind, "mono truncate")}>
            {isTool(node) ? visible(node.data?.tool ?? "") : "JavaScript"}
          </p>
        </div>
        <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
      </div>
      {view === "summary" && <Summary node={node} />}
      {view === "fields" && <Fields node={node} unwired={unwired} />}
      {view === "code" && (
        <div className={css.code}>
          <Excerpt code={codeOf(node)} faultyLines={marks.map((mark) => mark.line)} />
        </div>
      )}
      {run && !isFaulty && (
        <p className={css.run}>
          <RunStatus run={run} />
        </p>
      )}
      {mark && (
        <p className={clsx(css.fault, mark.isWarning && css.warning)}>
          {mark.isWarning ? <TriangleAlert /> : <CircleAlert />}
          <span className={clsx(css.clamped, "grow")} title={markText(mark)}>
            {markText(mark)}
          </span>
          {more.length > 0 && <strong>+{more.length}</strong>}
        </p>
      )}
    </div>
  );
}, looksSame);

/** For a tool node, the code that would do the same. */
function codeOf(node: Node) {
  if (!isTool(node)) return node.data?.code ?? "";
  const fixed = Object.entries(node.data?.arguments ?? {});
  const members = [
    ...fieldsOf(node, "inputs").map((it) => (it.toolField ? `${it.toolField}: ` : "") + nameOf(it)),
    ...fixed.map(([name, value]) => `${name}: ${JSON.stringify(value)}`),
  ];
  const lines = members.map((member) => `  ${member},\n`).join("");
  return `tools.call(${prettyJson(node.data?.tool)}, {\n${lines}});`;
}

function Summary({ node }: { node: Node }) {
  const names = (fields: Field[]) => visible(fields.map(nameOf).join(", ")) || "nothing";
  const summary = summaryOf(node);
  return (
    <div className={css.summary}>
      {summary && <p className={css.clamped}>{visible(summary)}</p>}
      <p className={css.signature}>
        <code className="truncate">{names(fieldsOf(node, "inputs"))}</code>
        <ArrowRight />
        <code className="truncate">{names(outputsOf(node))}</code>
      </p>
    </div>
  );
}

function Fields({ node, unwired }: { node: Node; unwired: string[] }) {
  const row = (field: Field, index: number, isArgument: boolean) => (
    <li key={index}>
      <code className="truncate">
        {visible(nameOf(field))}
        {field.optional && "?"}
      </code>
      {isArgument && <LogIn role="img" aria-label="An argument of the tool" />}
      <span className={clsx(css.type, "truncate")}>{visible(typeName(field))}</span>
    </li>
  );
  const inputs = fieldsOf(node, "inputs");
  return (
    <>
      <ul className={css.fields} aria-label="In">
        {inputs.map((field, index) => row(field, index, unwired.includes(nameOf(field))))}
      </ul>
      <ul className={css.fields} aria-label="Out">
        {outputsOf(node).map((field, index) => row(field, index, false))}
      </ul>
    </>
  );
}
