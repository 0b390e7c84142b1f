import { History, Workflow } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";

import { Button } from "~/ui/Button";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";

import { Editor } from "./Editor";
import { HistoryDialog } from "./HistoryDialog";
import { useVersions, useWorkflow } from "./queries";

export default function EditorPage() {
  const { id = "" } = useParams();
  const query = useWorkflow(id);
  // It stays open if the workflow is deleted meanwhile, so that nothing typed is lost.
  if (query.data) return <Editor key={id} saved={query.data} loadError={query.error} />;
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
