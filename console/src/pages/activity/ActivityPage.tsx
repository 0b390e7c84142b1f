import clsx from "clsx";
import { Activity, ArrowUp } from "lucide-react";
import { useState } from "react";

import type { AuditRecord } from "~/api/schema";
import { formatCaller, formatClock, formatDay, formatDuration, formatNumber } from "~/lib/format";
import { useIsPhone } from "~/lib/hooks";
import { visible } from "~/lib/visible";
import { Badge, CallStatusMark, OutcomeBadge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Glimpse } from "~/ui/Glimpse";
import { Page, Toolbar } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import css from "./activity.module.css";
import { Charts } from "./Charts";
import { keptArguments } from "./cutJson";
import { Filters, useFilters } from "./Filters";
import { isFull, MOST_RECORDS, type Period } from "./reach";
import { RecordDialog } from "./RecordDialog";
import { type Filter, useLog } from "./useLog";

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
  return (
    <Page title="Activity">
      <Toolbar>
        <Filters />
      </Toolbar>
      <Log key={JSON.stringify([filter, period])} filter={filter} period={period} />
    </Page>
  );
}

function Log({ filter, period }: { filter: Filter; period: Period }) {
  const [isAtTop, setAtTop] = useState(true);
  const [opened, setOpened] = useState<AuditRecord>();
  /** A new table starts at its top. */
  const [visit, setVisit] = useState(0);
  const isPhone = useIsPhone();
  const follows = isAtTop && !opened;
  const { query, isBehind } = useLog(filter, period, follows);
  const { records = [], reading } = query.data ?? {};

  const columns: Column<AuditRecord>[] = [
    {
      header: "Time",
      width: isPhone ? "60px" : "116px",
      cell: ({ timeMs }) => (
        <time className={css.time}>
          <span>{formatDay(timeMs)}</span> <span>{formatClock(timeMs)}</span>
        </time>
      ),
    },
    {
      header: "Client",
      width: "120px",
      wideOnly: true,
      cell: ({ client }) => <span className="truncate">{client}</span>,
    },
    ...(records.some((it) => it.subject) ? [SUBJECT] : []),
    {
      header: "Tool",
      cell: (record, isNarrow) => (
        <button className={clsx(rowTarget, css.call)} onClick={() => setOpened(record)}>
          <Call record={record} isNarrow={isNarrow} />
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
    {
      header: "Status",
      width: isPhone ? "76px" : "84px",
      cell: ({ status }) => <CallStatusMark status={status} />,
    },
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
    <>
      <Charts period={period} kind={filter.kind} buckets={reading?.buckets ?? []} />
      <div className={css.log}>
        <Loaded query={query}>
          {() =>
            records.length > 0 ? (
              <Table
                key={visit}
                label="Audit log"
                rows={records}
                columns={columns}
                rowKey={(it) => it.id}
                rowHeight={36}
                narrowRowHeight={48}
                isLive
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
        {isFull(records.length) && (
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
    </>
  );
}

/** In a narrow table it has two lines, and also says who called. */
function Call({ record, isNarrow }: { record: AuditRecord; isNarrow: boolean }) {
  const tool = visible(record.tool);
  if (!isNarrow) {
    return (
      <>
        <code>{tool}</code>
        <code className="muted">
          &emsp;{visible(JSON.stringify(record.arguments).slice(0, 160))}
        </code>
      </>
    );
  }
  return (
    <>
      <code className={clsx(css.tool, "truncate")}>{tool}</code>
      <span className={clsx(css.caller, "muted small")}>
        <span className="truncate">{formatCaller(record)}</span>
        <code className="grow">
          <Glimpse value={keptArguments(record)} />
        </code>
      </span>
    </>
  );
}
