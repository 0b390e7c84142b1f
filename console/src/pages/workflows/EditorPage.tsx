import { History, Workflow } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";

import { Button } from "~/ui/Button";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";

import { Editor } from "./Editor";
import { HistoryDialog } from "./HistoryDialog";
import { useVersions, useWorkflow } from "./queries";
import { useDraftBase } from "./useDraft";

export default function EditorPage() {
  const { id = "" } = useParams();
  return <Opened key={id} id={id} />;
}

const UNCHECKED = { faults: [], warnings: [], unsetSecrets: [] };

function Opened({ id }: { id: string }) {
  const query = useWorkflow(id);
  const [base] = useState(useDraftBase(id));
  // It stays open if the workflow is deleted meanwhile, and opens for a draft that has outlived it,
  // so that nothing typed is lost.
  const outlived = base &&
    query.error?.code === "NOT_FOUND" && {
      id,
      revision: base.revision,
      definition: base.value,
      analysis: UNCHECKED,
      callers: [],
    };
  const saved = query.data ?? outlived;
  if (saved) return <Editor saved={saved} loadError={query.error} />;
  return (
    <Page title={id} parent={{ label: "Workflows", to: "/workflows" }}>
      {query.error?.code === "NOT_FOUND" ? (
        <Missing id={id} />
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Page>
  );
}

function Missing({ id }: { id: string }) {
  const wasDeleted = Boolean(useVersions(id).data?.length);
  const [isLooking, setLooking] = useState(false);
  if (!wasDeleted) return <Empty icon={Workflow} title="There is no such workflow" />;
  const action = (
    <Button icon={History} onClick={() => setLooking(true)}>
      History
    </Button>
  );
  return (
    <>
      <Empty icon={Workflow} title="This workflow was deleted" action={action}>
        It can be restored from its history.
      </Empty>
      {isLooking && <HistoryDialog id={id} onClose={() => setLooking(false)} />}
    </>
  );
}
