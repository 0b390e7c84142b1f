import { Download, Plus, Upload } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { useAction, useCan } from "~/api/gateway";
import { useDefaultToolset, useToolsetReports, useToolsets } from "~/api/hooks";
import type { Toolset } from "~/api/schema";
import { download } from "~/lib/download";
import { formatNumber, formatTokens } from "~/lib/format";
import { prettyJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { extrasOf } from "~/pages/tools/standIns";
import { Badge } from "~/ui/Badge";
import { Button, LinkButton } from "~/ui/Button";
import { Page } from "~/ui/Page";
import { Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";
import { toastError } from "~/ui/toast";

import { ImportDialog, useImportDraft } from "./ImportDialog";
import { ToolsetBadges, ToolsetMenu } from "./ToolsetMenu";
import css from "./toolsets.module.css";

export default function ToolsetsPage() {
  const can = useCan();
  const { wasOpen } = useImportDraft();
  const [isImporting, setImporting] = useState(wasOpen);
  const exporting = useAction("toolset.export");
  const exportAll = () =>
    exporting.run({}, (file) => download("toolsets.json", prettyJson(file)), toastError);
  const actions = (
    <>
      <Button icon={Download} onClick={exportAll}>
        Export
      </Button>
      {can("toolset.import") && (
        <Button icon={Upload} onClick={() => setImporting(true)}>
          Import
        </Button>
      )}
      {can("toolset.create") && (
        <LinkButton variant="primary" icon={Plus} to="/toolsets/new">
          New toolset
        </LinkButton>
      )}
    </>
  );
  return (
    <Page
      title="Toolsets"
      description="Named selections of tools, to grant to clients."
      actions={actions}
    >
      <Loaded query={useToolsets()}>{(toolsets) => <ToolsetTable toolsets={toolsets} />}</Loaded>
      {isImporting && <ImportDialog onClose={() => setImporting(false)} />}
    </Page>
  );
}

function ToolsetTable({ toolsets }: { toolsets: Toolset[] }) {
  const defaultId = useDefaultToolset().data;
  const reports = useToolsetReports();
  const columns: Column<Toolset>[] = [
    {
      header: "Name",
      width: "minmax(0, 2.5fr)",
      cell: (toolset) => {
        const idle = reports.get(toolset.id)?.unmatched.length ?? 0;
        return (
          <TwoLines detail={toolset.description && visible(toolset.description)}>
            <Link className={rowTarget} to={`/toolsets/${encodeURIComponent(toolset.id)}`}>
              {visible(toolset.name)}
            </Link>
            <ToolsetBadges toolset={toolset} isDefault={toolset.id === defaultId} />
            {idle > 0 && <Badge tone="amber">{idle} unmatched</Badge>}
          </TwoLines>
        );
      },
    },
    {
      header: "Used by",
      wideOnly: true,
      cell: ({ id }) => {
        const { clients, deniedTo } = reports.get(id) ?? {};
        return clients?.length ? (
          <span className="truncate">{clients.join(", ")}</span>
        ) : (
          <span className="muted truncate">
            {deniedTo ? `Never offered to ${deniedTo.join(", ")}` : clients && "Nobody"}
          </span>
        );
      },
    },
    {
      header: "Tools",
      width: "minmax(84px, 1.1fr)",
      numeric: true,
      cell: ({ id }) => {
        const report = reports.get(id);
        return (
          report && (
            <div className={css.reach} title={extrasOf(report)}>
              {formatNumber(report.tools.length)}{" "}
              <p className="muted small truncate">{extrasOf(report)}</p>
            </div>
          )
        );
      },
    },
    {
      header: "Tokens",
      width: "80px",
      numeric: true,
      wideOnly: true,
      cell: ({ id }) => {
        const report = reports.get(id);
        return report && <span className="muted">≈ {formatTokens(report.definitionBytes)}</span>;
      },
    },
    {
      header: "Actions",
      width: "var(--control)",
      unlabelled: true,
      cell: (toolset) => <ToolsetMenu toolset={toolset} isDefault={toolset.id === defaultId} />,
    },
  ];
  return (
    <Table
      label="Toolsets"
      rows={toolsets}
      columns={columns}
      rowKey={(it) => it.id}
      rowHeight={56}
    />
  );
}
