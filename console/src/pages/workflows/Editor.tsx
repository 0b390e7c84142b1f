import { ReactFlowProvider } from "@xyflow/react";
import { Download, History, Play, Redo2, Trash2, Undo2 } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { useNavigate } from "react-router";

import { useCan } from "~/api/gateway";
import type { Workflow } from "~/api/schema";
import type { ApiError } from "~/api/types";
import { download } from "~/lib/download";
import { prettyJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { NoAppNote } from "~/pages/tools/NoAppNote";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Page } from "~/ui/Page";
import { ErrorNote, Note } from "~/ui/states";
import { SAVED, UnsavedGuard } from "~/ui/UnsavedGuard";

import { Conflict } from "./Conflict";
import { Canvas } from "./canvas/Canvas";
import { EditorContext, NOTHING } from "./context";
import { BreakDialog, DeleteDialog } from "./dialogs";
import { Drawer, type Pane } from "./drawer/Drawer";
import css from "./Editor.module.css";
import { HistoryDialog } from "./HistoryDialog";
import { Inspector } from "./inspector/Inspector";
import { FormerDraftNote } from "./KeptDrafts";
import type { Definition } from "./model/definition";
import { OfferBadge } from "./OfferBadge";
import { useCheck } from "./queries";
import { useDraft } from "./useDraft";
import { useSave } from "./useSave";
import { MODIFIER, useShortcuts } from "./useShortcuts";
import { useTrial } from "./useTrial";

const LABELS = { definition: "The workflow" };

/** `loadError` says why `saved` is no longer what the gateway has. */
export function Editor({ saved, loadError }: { saved: Workflow; loadError: ApiError | null }) {
  const { id } = saved;
  const can = useCan();
  const navigate = useNavigate();
  const isDeleted = loadError?.code === "NOT_FOUND";
  const draft = useDraft(saved, isDeleted);
  const saver = useSave(saved, draft);
  const { definition, edit } = draft;
  const check = useCheck(id, definition);
  const analysis = check.data?.analysis ?? saved.analysis;
  const trial = useTrial(id, definition, analysis.inputSchema);
  const [selection, select] = useState(NOTHING);
  const [pane, setPane] = useState<Pane>();
  const [dialog, setDialog] = useState<"history" | "delete">();

  const readOnly = !can("workflow.save");
  const trace = trial.isCurrent ? trial.trace : undefined;
  const marks = useMemo(
    () => [
      ...analysis.faults,
      ...(trace?.error ? [trace.error] : []),
      ...analysis.warnings.map((warning) => ({ ...warning, isWarning: true })),
    ],
    [analysis, trace],
  );
  const masked = check.data?.masked;
  const storeMasked = useEffectEvent(draft.storeMasked);
  useEffect(() => storeMasked(masked), [masked]);

  // Its calls are real, so the first press only shows what would run.
  const test = () => (pane === "trial" ? trial.run() : setPane("trial"));
  useShortcuts({
    ...(!readOnly && { s: saver.save, z: draft.undo, "shift+z": draft.redo, y: draft.redo }),
    ...(can("workflow.run") && { enter: test }),
  });

  const actions = (
    <>
      {!readOnly && (
        <Row gap={0}>
          <IconButton
            label="Undo"
            icon={Undo2}
            disabled={!draft.canUndo}
            data-repeats
            onClick={draft.undo}
          />
          <IconButton
            label="Redo"
            icon={Redo2}
            disabled={!draft.canRedo}
            data-repeats
            onClick={draft.redo}
          />
        </Row>
      )}
      {can("workflow.run") && (
        <Button icon={Play} title={`${MODIFIER}Enter`} onClick={() => setPane("trial")}>
          Test
        </Button>
      )}
      {!readOnly && (
        <Button
          variant={draft.isUnsaved ? "primary" : "secondary"}
          title={`${MODIFIER}S`}
          busy={saver.isSaving}
          disabled={!saver.canSave}
          onClick={saver.save}
        >
          {draft.isUnsaved ? "Save" : "Saved"}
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
        {can("workflow.delete") && !isDeleted && (
          <MenuItem icon={Trash2} danger onSelect={() => setDialog("delete")}>
            Delete
          </MenuItem>
        )}
      </MoreMenu>
    </>
  );
  const badges = (
    <>
      {isDeleted ? <Badge tone="red">Deleted</Badge> : <OfferBadge {...analysis} />}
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
          {draft.conflict && (
            <Conflict
              conflict={draft.conflict}
              base={draft.base}
              theirs={saved.definition as Definition}
            />
          )}
          <FormerDraftNote />
          <NoAppNote tools={`workflow.${id}`} />
          {isDeleted && (
            <Note tone="amber">
              This workflow has been deleted. Saving brings it back as it is here.
            </Note>
          )}
          <ErrorNote
            error={saver.refusal ?? (isDeleted ? null : loadError) ?? check.error}
            labels={LABELS}
          />
        </div>
        <div className={css.editor}>
          <ReactFlowProvider>
            <Canvas />
          </ReactFlowProvider>
          <Drawer
            pane={pane}
            onPane={setPane}
            analysis={analysis}
            code={check.data?.code}
            trial={trial}
          />
          <Inspector analysis={analysis} />
        </div>
      </Page>
      <UnsavedGuard when={draft.isDirty} onDiscard={draft.discard} />
      {saver.question && <BreakDialog {...saver.question} onClose={saver.dismiss} />}
      {dialog === "history" && (
        <HistoryDialog
          id={id}
          draft={draft}
          revision={isDeleted ? undefined : saved.revision}
          onClose={() => setDialog(undefined)}
        />
      )}
      {dialog === "delete" && (
        <DeleteDialog
          id={id}
          onDeleted={() => {
            draft.discard();
            return navigate("/workflows", { state: SAVED });
          }}
          onClose={() => setDialog(undefined)}
        />
      )}
    </EditorContext>
  );
}
