import clsx from "clsx";
import { ChevronLeft, ChevronRight, SearchX } from "lucide-react";
import { useState } from "react";

import type { MatrixRow } from "~/api/schema";
import { useIsPhone } from "~/lib/hooks";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { EffectBadge, Outcomes } from "~/ui/Badge";
import { IconButton } from "~/ui/Button";
import { SearchInput } from "~/ui/form";
import { Toolbar } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, Table } from "~/ui/Table";

import css from "./clients.module.css";
import { useMatrix } from "./queries";

const CLIENTS_AT_ONCE = 6;
const COLUMN_WIDTH = 104;

export function Matrix({ clients }: { clients: string[] }) {
  const [query, setQuery] = useState("");
  const isPhone = useIsPhone();
  const [wanted, setWanted] = useState(0);
  const from = wanted < clients.length ? wanted : 0;
  const shown = clients.slice(from, from + CLIENTS_AT_ONCE);
  const to = from + shown.length;
  const columns: Column<MatrixRow>[] = [
    {
      header: "Tool",
      cell: ({ tool }) => (
        <code className="truncate" title={visible(tool)}>
          {visible(tool)}
        </code>
      ),
    },
    {
      header: "Effect",
      width: "72px",
      wideOnly: true,
      cell: ({ effect }) => <EffectBadge effect={effect} />,
    },
    ...shown.map((header, index) => ({
      header,
      width: `${COLUMN_WIDTH}px`,
      cell: ({ outcomes }: MatrixRow) => <Outcomes outcomes={outcomes[index] ?? []} />,
    })),
  ];
  return (
    <>
      <Toolbar>
        <SearchInput label="Search tools" value={query} onValue={setQuery} />
        <p className={clsx("muted small wide-only", css.legend)}>
          A dash is not granted. Several depend on arguments or standing approvals. A guard can
          still hold a call.
        </p>
        {clients.length > CLIENTS_AT_ONCE && (
          <>
            <span className="muted small">{`Clients ${from + 1}–${to} of ${clients.length}`}</span>
            <IconButton
              label="Previous clients"
              icon={ChevronLeft}
              disabled={from === 0}
              onClick={() => setWanted(from - CLIENTS_AT_ONCE)}
            />
            <IconButton
              label="Next clients"
              icon={ChevronRight}
              disabled={to === clients.length}
              onClick={() => setWanted(to)}
            />
          </>
        )}
      </Toolbar>
      <Loaded query={useMatrix(shown)}>
        {(all) => {
          const rows = search(all, query, (row) => `${row.tool} ${row.advertisedName ?? ""}`);
          return rows.length > 0 ? (
            <Table
              label="Clients against tools"
              rows={rows}
              columns={columns}
              rowKey={(row) => row.tool}
              rowHeight={36}
              minWidth={(isPhone ? 210 : 330) + shown.length * (COLUMN_WIDTH + 16)}
            />
          ) : (
            <Empty
              icon={SearchX}
              title={all.length > 0 ? "No tool matches" : "There are no tools yet"}
            />
          );
        }}
      </Loaded>
    </>
  );
}
