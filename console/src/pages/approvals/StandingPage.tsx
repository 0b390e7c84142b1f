import { Stamp } from "lucide-react";
import { useState } from "react";

import { useAction } from "~/api/gateway";
import { useStandingApprovals } from "~/api/hooks";
import type { StandingApproval } from "~/api/schema";
import { formatCaller } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { JsonView } from "~/ui/code";
import { Dialog } from "~/ui/Dialog";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";
import { Time } from "~/ui/Time";
import { toast, toastError } from "~/ui/toast";

import { ApprovalsFrame } from "./ApprovalsFrame";

export default function StandingPage() {
  const revoke = useAction("approval.revoke");
  const [opened, setOpened] = useState<StandingApproval>();
  const columns: Column<StandingApproval>[] = [
    {
      header: "Call",
      cell: (it) => (
        <TwoLines detail={<code>{visible(it.tool)}</code>}>
          <strong className="truncate">{formatCaller(it)}</strong>
        </TwoLines>
      ),
    },
    {
      header: "Arguments",
      cell: (it) =>
        it.answer.decision === "allow-tool" ? (
          <Badge tone="amber">Any arguments</Badge>
        ) : (
          <button className={rowTarget} onClick={() => setOpened(it)}>
            <code>{visible(JSON.stringify(it.arguments ?? {}).slice(0, 200))}</code>
          </button>
        ),
    },
    {
      header: "Given by",
      width: "140px",
      wideOnly: true,
      cell: ({ answer }) => <TwoLines detail={<Time ms={answer.atMs} />}>{answer.by}</TwoLines>,
    },
    {
      header: "Ends",
      width: "120px",
      wideOnly: true,
      cell: ({ expiresAtMs }) => (expiresAtMs ? <Time ms={expiresAtMs} /> : "When revoked"),
    },
    {
      header: "Actions",
      width: "76px",
      unlabelled: true,
      cell: ({ id }) => (
        <Button
          onClick={() =>
            revoke.mutate({ id }, { onSuccess: () => toast("Revoked"), onError: toastError })
          }
        >
          Revoke
        </Button>
      ),
    },
  ];
  return (
    <ApprovalsFrame view="Standing">
      <Loaded query={useStandingApprovals()}>
        {(standing) =>
          standing.length > 0 ? (
            <Table
              label="Standing approvals"
              rows={standing}
              columns={columns}
              rowKey={(it) => it.id}
              rowHeight={56}
            />
          ) : (
            <Empty icon={Stamp} title="No standing approvals">
              When you allow a call always, or a tool for a time, it is listed here until it ends or
              you revoke it.
            </Empty>
          )
        }
      </Loaded>
      {opened && (
        <Dialog
          title={visible(opened.tool)}
          description={`${formatCaller(opened)} may call it with exactly these arguments.`}
          wide
          onClose={() => setOpened(undefined)}
        >
          <JsonView label="Arguments" value={opened.arguments} />
        </Dialog>
      )}
    </ApprovalsFrame>
  );
}
