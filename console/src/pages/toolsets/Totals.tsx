import { Link } from "react-router";

import { useToolsetReports } from "~/api/hooks";
import type { Tool, ToolsetPreview } from "~/api/schema";
import { count, formatNumber, formatTokens } from "~/lib/format";
import { describeTools, isStandIn } from "~/pages/tools/standIns";
import { Figure, Row, Stack } from "~/ui/layout";

import css from "./toolsets.module.css";

interface Props {
  /** Absent until the toolset is saved. */
  id?: string;
  reach?: ToolsetPreview;
  catalog?: Tool[];
}

/** What the entries come to, as they are typed, and whom a save would affect. */
export function Totals({ id, reach, catalog }: Props) {
  const reports = useToolsetReports();
  const { clients, deniedTo } = id === undefined ? { clients: [] } : (reports.get(id) ?? {});
  const tools = catalog?.filter((tool) => !isStandIn(tool.id));
  const allBytes = tools?.reduce((sum, tool) => sum + tool.definitionBytes, 0);
  const share = reach && allBytes ? Math.min(1, reach.definitionBytes / allBytes) : 0;
  return (
    <Stack gap={10}>
      <Row gap={32} role="status" aria-label="Size">
        <Figure label={tools ? `of ${formatNumber(tools.length)} tools` : "tools"}>
          {reach ? formatNumber(reach.tools.length) : "–"}
        </Figure>{" "}
        <Figure label="tokens in each prompt">
          {reach ? `≈ ${formatTokens(reach.definitionBytes)}` : "–"}
        </Figure>
      </Row>
      <div className={css.meter}>
        <div style={{ width: `${share * 100}%` }} />
      </div>
      {reach?.standIns && <p className="wrap">Also grants {describeTools(reach.standIns)}.</p>}
      {reach?.hidden && (
        <p>Also grants {count(reach.hidden.length, "tool")} that no client is shown for now.</p>
      )}
      {!clients && <p className="muted">…</p>}
      {clients?.length === 0 && !deniedTo && <p className="muted">No client uses it.</p>}
      <Clients lead="Used by" names={clients} />
      <Clients lead="Never offered to" names={deniedTo} />
    </Stack>
  );
}

function Clients({ lead, names = [] }: { lead: string; names?: string[] }) {
  if (names.length === 0) return null;
  return (
    <p className="muted wrap">
      {lead}{" "}
      {names.map((name, index) => (
        <span key={name}>
          {index > 0 && ", "}
          <Link className="link" to={`/clients/${name}`}>
            {name}
          </Link>
        </span>
      ))}
    </p>
  );
}
