import clsx from "clsx";
import { ChevronsLeft, ChevronsRight, Settings2, Spline, Trash2, X } from "lucide-react";
import { type ReactNode, useState } from "react";

import type { WorkflowAnalysis } from "~/api/schema";
import { visible } from "~/lib/visible";
import { IconButton } from "~/ui/Button";
import { Note } from "~/ui/states";

import { NodeIcon } from "../canvas/NodeIcon";
import { type Mark, marksOn, NOTHING, useEditor } from "../context";
import { markText } from "../marks";
import { byId, edgesOf, titleAt, titleOf } from "../model/definition";
import { useRemove } from "../useRemove";
import { EdgeForm } from "./EdgeForm";
import css from "./inspector.module.css";
import { NodeForm } from "./NodeForm";
import { WorkflowForm } from "./WorkflowForm";

interface Subject {
  kind: "node" | "edge" | "workflow";
  id?: string;
  icon: ReactNode;
  title: string;
  form: ReactNode;
}

/** The one node or edge that is selected, or else the workflow itself. */
function useSubject(analysis: WorkflowAnalysis): Subject {
  const { definition, selection } = useEditor();
  const isSingle = selection.nodes.length + selection.edges.length === 1;
  const node = isSingle && byId(definition.nodes, selection.nodes[0]);
  if (node) {
    const [icon, form] = [<NodeIcon node={node} />, <NodeForm node={node} />];
    return { kind: "node", id: node.id, icon, title: titleOf(node), form };
  }
  const edge = isSingle && byId(edgesOf(definition), selection.edges[0]);
  if (edge) {
    const title = `${titleAt(definition, edge.source)} → ${titleAt(definition, edge.target)}`;
    return { kind: "edge", id: edge.id, icon: <Spline />, title, form: <EdgeForm edge={edge} /> };
  }
  const form = <WorkflowForm analysis={analysis} />;
  return { kind: "workflow", icon: <Settings2 />, title: "Workflow", form };
}

export function Inspector({ analysis }: { analysis: WorkflowAnalysis }) {
  const { definition, readOnly, selection, select, marks } = useEditor();
  const { kind, id, icon, title, form } = useSubject(analysis);
  const remove = useRemove();
  const [isWide, setWide] = useState(false);
  // Those with a line are shown in the code, and an empty canvas speaks for itself.
  const faults = marksOn(marks, { [kind]: id }).filter(
    (mark) => !mark.line && (definition.nodes.length > 0 || mark.field),
  );
  const deleteIt = () => {
    remove(selection);
    select(NOTHING);
  };
  return (
    <aside className={clsx(css.inspector, isWide && css.wide)} aria-label="Inspector">
      <div className={css.header}>
        <span className={css.emblem}>{icon}</span>
        <h2 className="grow truncate">{visible(title)}</h2>
        {kind !== "workflow" && !readOnly && (
          <IconButton label={`Delete this ${kind}`} icon={Trash2} onClick={deleteIt} />
        )}
        <IconButton
          label={isWide ? "Narrow this panel" : "Widen this panel"}
          icon={isWide ? ChevronsRight : ChevronsLeft}
          className={css.widen}
          onClick={() => setWide(!isWide)}
        />
        {kind !== "workflow" && (
          <IconButton label="Back to the workflow" icon={X} onClick={() => select(NOTHING)} />
        )}
      </div>
      <div key={`${kind} ${id}`} className={css.body} tabIndex={readOnly ? 0 : undefined}>
        {form}
      </div>
      {faults.length > 0 && (
        <div className={css.faults} tabIndex={0}>
          <Marks tone="red" marks={faults.filter((mark) => !mark.isWarning)} />
          <Marks tone="amber" marks={faults.filter((mark) => mark.isWarning)} />
        </div>
      )}
    </aside>
  );
}

function Marks({ tone, marks }: { tone: "red" | "amber"; marks: Mark[] }) {
  if (marks.length === 0) return null;
  return (
    <Note tone={tone}>
      <ul>
        {marks.map((mark, index) => (
          <li key={index}>{markText(mark)}</li>
        ))}
      </ul>
    </Note>
  );
}
