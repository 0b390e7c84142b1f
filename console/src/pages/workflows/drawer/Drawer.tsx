import clsx from "clsx";
import {
  ChevronDown,
  CircleAlert,
  CircleCheck,
  Download,
  FileCode,
  TriangleAlert,
} from "lucide-react";

import { useCan } from "~/api/gateway";
import type { Fault, WorkflowAnalysis } from "~/api/schema";
import { download } from "~/lib/download";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { IconButton } from "~/ui/Button";
import { CopyButton } from "~/ui/code";
import { Empty } from "~/ui/states";

import { CodeEditor } from "../code/CodeEditor";
import { type Mark, only, useEditor } from "../context";
import { markText } from "../marks";
import { byId, edgesOf, titleAt } from "../model/definition";
import type { Trial } from "../useTrial";
import css from "./drawer.module.css";
import { TrialPane } from "./TrialPane";

export type Pane = "faults" | "warnings" | "trial" | "compiled";

interface Props {
  /** With none, only the row of buttons shows. */
  pane: Pane | undefined;
  onPane: (pane: Pane | undefined) => void;
  analysis: WorkflowAnalysis;
  code: string | null | undefined;
  trial: Trial;
}

export function Drawer({ pane, onPane, analysis, code, trial }: Props) {
  const { faults, warnings } = analysis;
  const can = useCan();
  const opens = (name: Pane) => ({
    className: css.tab,
    "aria-expanded": pane === name,
    onClick: () => onPane(pane === name ? undefined : name),
  });
  return (
    <section className={css.drawer} aria-label="Faults and results">
      <div className={css.tabs}>
        <button {...opens("faults")}>
          Faults <Badge tone={faults.length > 0 ? "red" : "neutral"}>{faults.length}</Badge>
        </button>
        {(warnings.length > 0 || pane === "warnings") && (
          <button {...opens("warnings")}>
            Warnings <Badge tone="amber">{warnings.length}</Badge>
          </button>
        )}
        {can("workflow.run") && <button {...opens("trial")}>Test run</button>}
        {can("workflow.check") && <button {...opens("compiled")}>tool.js</button>}
        <span className="grow" />
        {pane === "compiled" && code && (
          <>
            <CopyButton label="Copy tool.js" text={code} />
            <IconButton
              label="Download tool.js"
              icon={Download}
              onClick={() => download("tool.js", code)}
            />
          </>
        )}
        {pane && (
          <IconButton
            label="Close this pane"
            icon={ChevronDown}
            onClick={() => onPane(undefined)}
          />
        )}
      </div>
      {pane && (
        <div className={css.pane} data-pane>
          {pane === "faults" && <Findings kind="Faults" faults={faults} />}
          {pane === "warnings" && <Findings kind="Warnings" faults={warnings} />}
          {pane === "trial" && <TrialPane trial={trial} faults={faults} />}
          {pane === "compiled" && <Compiled code={code} />}
        </div>
      )}
    </section>
  );
}

function Compiled({ code }: Pick<Props, "code">) {
  if (code) return <CodeEditor label="tool.js" size="fill" value={code} />;
  return (
    <Empty icon={FileCode} title="Nothing is compiled">
      The module appears here once the faults are mended.
    </Empty>
  );
}

function Findings({ kind, faults }: { kind: "Faults" | "Warnings"; faults: Fault[] }) {
  const { definition, select } = useEditor();
  if (faults.length === 0) return <Empty icon={CircleCheck} title={`No ${kind.toLowerCase()}`} />;
  const placeOf = (mark: Mark) => {
    const edge = byId(edgesOf(definition), mark.edge);
    const ids = edge ? [edge.source, edge.target] : mark.node ? [mark.node] : [];
    return visible(ids.map((id) => titleAt(definition, id)).join(" → ")) || "Workflow";
  };
  return (
    <ul className={css.faults} aria-label={kind}>
      {faults.map((fault, index) => (
        <li key={index}>
          <button className={css.row} onClick={() => select(only(fault))}>
            {kind === "Faults" ? (
              <CircleAlert color="var(--red)" />
            ) : (
              <TriangleAlert color="var(--amber)" />
            )}
            <strong className={clsx(css.place, "truncate")}>{placeOf(fault)}</strong>
            <span className="grow wrap">{markText(fault)}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}
