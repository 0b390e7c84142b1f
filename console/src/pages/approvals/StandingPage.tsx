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
        <TwoLines detail={it.host ? "Any tool" : <code>{visible(it.tool)}</code>}>
          <strong className="truncate">{formatCaller(it)}</strong>
        </TwoLines>
      ),
    },
    {
      header: "Covers",
      cell: (it) => <Coverage standing={it} onOpen={() => setOpened(it)} />,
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
              When you allow a call always, a tool for a time or a host, it is listed here until it
              ends or you revoke it.
            </Empty>
          )
        }
      </Loaded>
      {opened && <CoverageDialog standing={opened} onClose={() => setOpened(undefined)} />}
    </ApprovalsFrame>
  );
}

function Coverage({ standing, onOpen }: { standing: StandingApproval; onOpen: () => void }) {
  const { host, answer, arguments: args } = standing;
  if (answer.decision === "allow-tool") {
    return (
      <TwoLines detail="Guards still ask">
        <Badge tone="amber">Any arguments</Badge>
      </TwoLines>
    );
  }
  return (
    <TwoLines detail={host ? "This host" : "These arguments"}>
      <button className={rowTarget} onClick={onOpen}>
        <code>{visible(host ?? JSON.stringify(args ?? {}).slice(0, 200))}</code>
      </button>
    </TwoLines>
  );
}

/** In full, since a row may cut it short. */
function CoverageDialog({
  standing,
  onClose,
}: {
  standing: StandingApproval;
  onClose: () => void;
}) {
  const { host, tool } = standing;
  const caller = formatCaller(standing);
  return host ? (
    <Dialog
      title={visible(host)}
      description={visible(
        `${caller} may reach this host with any tool. It was allowed for a call of ${tool}.`,
      )}
      onClose={onClose}
    />
  ) : (
    <Dialog
      title={visible(tool)}
      description={`${caller} may call it with exactly these arguments.`}
      wide
      onClose={onClose}
    >
      <JsonView label="Arguments" value={standing.arguments} />
    </Dialog>
  );
}
