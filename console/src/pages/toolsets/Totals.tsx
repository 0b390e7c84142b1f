import { Link } from "react-router";

import { useReach, useToolsetReports } from "~/api/hooks";
import type { Tool, ToolsetEntry } from "~/api/schema";
import { formatNumber, formatTokens } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { Figure, Row, Stack } from "~/ui/layout";
import { ErrorNote } from "~/ui/states";

import css from "./toolsets.module.css";

interface Props {
  /** Absent until the toolset is saved. */
  id?: string;
  entries: ToolsetEntry[];
  catalog?: Tool[];
}

/** What the entries come to, as they are typed, and whom a save would affect. */
export function Totals({ id, entries, catalog }: Props) {
  const { data: reach, error } = useReach(useDebounced(entries, 80));
  const reports = useToolsetReports();
  const clients = id === undefined ? [] : reports.get(id)?.clients;
  const allBytes = catalog?.reduce((sum, tool) => sum + tool.definitionBytes, 0);
  const share = reach && allBytes ? Math.min(1, reach.definitionBytes / allBytes) : 0;
  return (
    <Stack gap={10}>
      <Row gap={32} role="status" aria-label="Size">
        <Figure label={catalog ? `of ${formatNumber(catalog.length)} tools` : "tools"}>
          {reach ? formatNumber(reach.tools.length) : "–"}
        </Figure>{" "}
        <Figure label="tokens in each prompt">
          {reach ? `≈ ${formatTokens(reach.definitionBytes)}` : "–"}
        </Figure>
      </Row>
      <div className={css.meter}>
        <div style={{ width: `${share * 100}%` }} />
      </div>
      <p className="muted wrap">
        {!clients ? "…" : clients.length === 0 ? "No client uses it." : "Used by "}
        {clients?.map((name, index) => (
          <span key={name}>
            {index > 0 && ", "}
            <Link className="link" to={`/clients/${name}`}>
              {name}
            </Link>
          </span>
        ))}
      </p>
      <ErrorNote error={error} />
    </Stack>
  );
}
