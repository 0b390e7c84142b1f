import { Activity, ArrowUp } from "lucide-react";
import { useState } from "react";

import type { AuditRecord } from "~/api/schema";
import type { Params } from "~/api/types";
import { formatClock, formatDay, formatDuration, formatNumber } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge, CallStatusMark, OutcomeBadge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Page, Toolbar } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import css from "./activity.module.css";
import { Charts } from "./Charts";
import { Filters, useFilters } from "./Filters";
import { isFull, MOST_RECORDS, PERIODS } from "./reach";
import { RecordDialog } from "./RecordDialog";
import { useLog } from "./useLog";

/** The next page is asked for this many rows before the end. */
const READ_AHEAD = 100;

const SUBJECT: Column<AuditRecord> = {
  header: "Subject",
  width: "160px",
  wideOnly: true,
  cell: ({ subject }) => <span className="truncate">{subject}</span>,
};

export default function ActivityPage() {
  const { period, filter } = useFilters();
  const [openedAt] = useState(Date.now);
  const sinceMs = openedAt - PERIODS[period].spanMs;
  return (
    <Page title="Activity">
      <Toolbar>
        <Filters />
      </Toolbar>
      <Charts period={period} client={filter.client} subject={filter.subject} tool={filter.tool} />
      <Log key={JSON.stringify([filter, period])} filter={{ ...filter, sinceMs }} />
    </Page>
  );
}

function Log({ filter }: { filter: Params<"audit.list"> }) {
  const [isAtTop, setAtTop] = useState(true);
  const [opened, setOpened] = useState<AuditRecord>();
  /** A new table starts at its top. */
  const [visit, setVisit] = useState(0);
  const follows = isAtTop && !opened;
  const { query, isBehind } = useLog(filter, follows);

  const columns: Column<AuditRecord>[] = [
    {
      header: "Time",
      width: "var(--time-width)",
      cell: ({ timeMs }) => (
        <time className={css.time}>
          <span className="wide-only">{formatDay(timeMs)}</span> {formatClock(timeMs)}
        </time>
      ),
    },
    {
      header: "Client",
      width: "120px",
      wideOnly: true,
      cell: ({ client }) => <span className="truncate">{client}</span>,
    },
    ...(query.data?.some((it) => it.subject) ? [SUBJECT] : []),
    {
      header: "Tool",
      cell: (record) => (
        <button className={rowTarget} onClick={() => setOpened(record)}>
          <code>{visible(record.tool)}</code>
          <code className="muted wide-only">
            &emsp;{visible(JSON.stringify(record.arguments).slice(0, 160))}
          </code>
        </button>
      ),
    },
    {
      header: "Decision",
      width: "60px",
      wideOnly: true,
      cell: ({ kind, outcome }) =>
        kind === "admin" ? <Badge>admin</Badge> : <OutcomeBadge outcome={outcome} />,
    },
    { header: "Status", width: "84px", cell: ({ status }) => <CallStatusMark status={status} /> },
    {
      header: "Took",
      width: "64px",
      numeric: true,
      wideOnly: true,
      cell: ({ durationMs }) => (
        <span className="muted">{durationMs == null ? "" : formatDuration(durationMs)}</span>
      ),
    },
  ];
  return (
    <div className={css.log}>
      <Loaded query={query}>
        {(records) =>
          records.length > 0 ? (
            <Table
              key={visit}
              label="Audit log"
              rows={records}
              columns={columns}
              rowKey={(it) => it.id}
              rowHeight={36}
              rowKind={(it) => (it.id === opened?.id ? "selected" : undefined)}
              onView={(first, last) => {
                setAtTop(first === 0);
                if (last > records.length - READ_AHEAD && query.hasNextPage && !query.isFetching)
                  void query.fetchNextPage();
              }}
            />
          ) : (
            <Empty icon={Activity} title="No records">
              Every call and every change appears here as it happens, if the filters let it.
            </Empty>
          )
        }
      </Loaded>
      {isFull(query.data?.length ?? 0) && (
        <p role="status" className={css.end}>
          The list ends at {formatNumber(MOST_RECORDS)} records. Narrow the filter to see older
          ones.
        </p>
      )}
      {isBehind && !isAtTop && (
        <Button
          className={css.news}
          variant="primary"
          icon={ArrowUp}
          onClick={() => setVisit(visit + 1)}
        >
          New records
        </Button>
      )}
      {opened && <RecordDialog listed={opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}
