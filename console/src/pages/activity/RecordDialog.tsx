import { Link } from "react-router";

import { useCan } from "~/api/gateway";
import { useRecord } from "~/api/hooks";
import type { AuditRecord } from "~/api/schema";
import { capitalize, formatBytes, formatDuration, formatMoment } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Arguments } from "~/ui/Arguments";
import { CallStatusMark, OutcomeBadge } from "~/ui/Badge";
import { Dialog } from "~/ui/Dialog";
import { Facts } from "~/ui/layout";

import { keptArguments } from "./cutJson";

export function RecordDialog({ listed, onClose }: { listed: AuditRecord; onClose: () => void }) {
  const can = useCan();
  // Read again, since an unfinished call can end while this is open.
  const record = useRecord(listed.id).data ?? listed;
  const { kind, client, reasons, approvalId, durationMs, resultBytes, argumentsDigest } = record;
  // An allowed call is pending too, until its caller comes back.
  const isWaiting = record.status === "pending" && !record.approvedBy;
  return (
    <Dialog
      title={visible(record.tool)}
      description={`Record ${record.id} · ${formatMoment(record.timeMs)}`}
      wide
      onClose={onClose}
    >
      <Facts
        facts={{
          [kind === "admin" ? "Operator" : "Client"]: client,
          Subject: record.subject !== client && record.subject,
          Folder: record.folder && <code>{visible(record.folder)}</code>,
          Status: <CallStatusMark status={record.status} />,
          Decision: kind === "call" && <OutcomeBadge outcome={record.outcome} />,
          Because:
            reasons.length > 0 &&
            reasons.map((it, index) => <p key={index}>{visible(capitalize(it))}</p>),
          "Approved by": record.approvedBy,
          Approval: approvalId && can("approval.get") && (
            <Link
              className="link mono"
              to={`/approvals/${isWaiting ? "" : "history/"}${approvalId}`}
            >
              {approvalId}
            </Link>
          ),
          Took: durationMs != null && formatDuration(durationMs),
          Result: resultBytes != null && formatBytes(resultBytes),
          "SHA-256": argumentsDigest && <code>{argumentsDigest}</code>,
        }}
      />
      <Arguments
        value={keptArguments(record)}
        exact={record.arguments}
        hint={argumentsDigest && "Only their beginning was kept, with the digest of the whole."}
      />
    </Dialog>
  );
}
