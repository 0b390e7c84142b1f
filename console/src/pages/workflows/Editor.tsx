import { ReactFlowProvider } from "@xyflow/react";
import { Download, History, Play, Redo2, Trash2, Undo2 } from "lucide-react";
import { useMemo, useState } from "react";
import { useNavigate } from "react-router";

import { useCan } from "~/api/gateway";
import type { Workflow } from "~/api/schema";
import { download } from "~/lib/download";
import { prettyJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Page } from "~/ui/Page";
import { ErrorNote, Note } from "~/ui/states";
import { SAVED, UnsavedGuard } from "~/ui/UnsavedGuard";

import { Canvas } from "./canvas/Canvas";
import { EditorContext, NOTHING } from "./context";
import { DeleteDialog } from "./dialogs";
import { Drawer, type Pane } from "./drawer/Drawer";
import css from "./Editor.module.css";
import { HistoryDialog } from "./HistoryDialog";
import { Inspector } from "./inspector/Inspector";
import { fieldsIn } from "./model/nodes";
import { OfferBadge } from "./OfferBadge";
import { useCheck } from "./queries";
import { type Draft, useDraft } from "./useDraft";
import { MODIFIER, useShortcuts } from "./useShortcuts";
import { useTrial } from "./useTrial";

/** `loadError` says why `saved` is no longer what the gateway has. */
export function Editor({ saved, loadError }: { saved: Workflow; loadError: Error | null }) {
  const { id } = saved;
  const can = useCan();
  const navigate = useNavigate();
  const draft = useDraft(saved);
  const { definition, edit } = draft;
  const check = useCheck(id, definition);
  const analysis = check.data?.analysis ?? saved.analysis;
  const trial = useTrial(id, definition, fieldsIn(analysis.inputSchema));
  const [selection, select] = useState(NOTHING);
  const [pane, setPane] = useState<Pane>();
  const [dialog, setDialog] = useState<"history" | "delete">();

  const readOnly = !can("workflow.save");
  const trace = trial.isCurrent ? trial.trace : undefined;
  const marks = useMemo(
    () => (trace?.error ? [...analysis.faults, trace.error] : analysis.faults),
    [analysis, trace],
  );

  const save = () => draft.isDirty && !draft.isSaving && draft.save();
  // Its calls are real, so the first press only shows what would run.
  const test = () => (pane === "trial" ? trial.run() : setPane("trial"));
  useShortcuts({
    ...(!readOnly && { s: save, z: draft.undo, "shift+z": draft.redo, y: draft.redo }),
    ...(can("workflow.run") && { enter: test }),
  });

  const actions = (
    <>
      {!readOnly && (
        <Row gap={0}>
          <IconButton label="Undo" icon={Undo2} disabled={!draft.canUndo} onClick={draft.undo} />
          <IconButton label="Redo" icon={Redo2} disabled={!draft.canRedo} onClick={draft.redo} />
        </Row>
      )}
      {can("workflow.run") && (
        <Button icon={Play} title={`${MODIFIER}Enter`} onClick={() => setPane("trial")}>
          Test
        </Button>
      )}
      {!readOnly && (
        <Button
          variant={draft.isDirty ? "primary" : "secondary"}
          title={`${MODIFIER}S`}
          busy={draft.isSaving}
          disabled={!draft.isDirty}
          onClick={save}
        >
          {draft.isDirty ? "Save" : "Saved"}
        </Button>
      )}
      <MoreMenu label="More actions">
        <MenuItem icon={History} onSelect={() => setDialog("history")}>
          History
        </MenuItem>
        <MenuItem
          icon={Download}
          onSelect={() => download("workflow.json", `${prettyJson(definition)}\n`)}
        >
          Export workflow.json
        </MenuItem>
        {can("workflow.delete") && (
          <MenuItem icon={Trash2} danger onSelect={() => setDialog("delete")}>
            Delete
          </MenuItem>
        )}
      </MoreMenu>
    </>
  );
  const badges = (
    <>
      <OfferBadge {...analysis} />
      {readOnly && <Badge>Read only</Badge>}
    </>
  );

  return (
    <EditorContext value={{ id, definition, readOnly, edit, selection, select, marks, trace }}>
      <Page
        title={visible(definition.name.trim() || id)}
        parent={{ label: "Workflows", to: "/workflows" }}
        badges={badges}
        actions={actions}
      >
        <div className={css.notices}>
          {draft.isOvertaken ? (
            <Conflict draft={draft} saved={saved} />
          ) : (
            <ErrorNote error={draft.refusal ?? loadError ?? check.error} />
          )}
        </div>
        <div className={css.editor}>
          <ReactFlowProvider>
            <Canvas />
          </ReactFlowProvider>
          <Drawer
            pane={pane}
            onPane={setPane}
            faults={analysis.faults}
            code={check.data?.code}
            trial={trial}
          />
          <Inspector analysis={analysis} />
        </div>
      </Page>
      <UnsavedGuard when={draft.isDirty} />
      {dialog === "history" && (
        <HistoryDialog id={id} draft={draft} onClose={() => setDialog(undefined)} />
      )}
      {dialog === "delete" && (
        <DeleteDialog
          id={id}
          onDeleted={() => void navigate("/workflows", { state: SAVED })}
          onClose={() => setDialog(undefined)}
        />
      )}
    </EditorContext>
  );
}

function Conflict({ draft, saved }: { draft: Draft; saved: Workflow }) {
  const choices = (
    <Row wrap>
      {saved.revision !== draft.revision && (
        <Button onClick={() => draft.load(saved)}>Load theirs</Button>
      )}
      <Button busy={draft.isSaving} onClick={draft.overwrite}>
        Save mine anyway
      </Button>
    </Row>
  );
  return (
    <Note
      tone={draft.refusal ? "red" : "amber"}
      hint="Your changes are still here. Whichever you choose, Undo or the history keeps the other."
      action={choices}
    >
      {draft.refusal && "Not saved. "}Somebody else changed this workflow while you were editing it.
    </Note>
  );
}
