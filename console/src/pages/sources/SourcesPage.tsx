import { Plug, Plus } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";

import { useCan } from "~/api/gateway";
import { useSources } from "~/api/hooks";
import type { Source } from "~/api/schema";
import { formatNumber } from "~/lib/format";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Message } from "~/ui/Message";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";

import { AddSourceDialog } from "./AddSourceDialog";
import { Health, KindIcon, whereIs } from "./parts";

const COLUMNS: Column<Source>[] = [
  {
    header: "Kind",
    width: "30px",
    unlabelled: true,
    wideOnly: true,
    cell: ({ kind }) => <KindIcon kind={kind} />,
  },
  {
    header: "Name",
    cell: (source) => (
      <TwoLines detail={<code>{whereIs(source)}</code>}>
        <Link className={rowTarget} to={`/sources/${source.name}`}>
          {source.name}
        </Link>
        {source.settings.read_only && <Badge>Read-only</Badge>}
        {source.unreviewed > 0 && <Badge tone="amber">{source.unreviewed} to review</Badge>}
      </TwoLines>
    ),
  },
  {
    header: "Health",
    width: "minmax(0, 0.7fr)",
    cell: ({ state, cause }) => (
      <TwoLines detail={cause && <Message text={cause} />}>
        <Health state={state} />
      </TwoLines>
    ),
  },
  { header: "Tools", width: "44px", numeric: true, cell: ({ tools }) => formatNumber(tools) },
];

export default function SourcesPage() {
  const query = useSources();
  const can = useCan();
  const navigate = useNavigate();
  const [isAdding, setAdding] = useState(false);
  const add = can("source.add") && (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      Add a source
    </Button>
  );
  return (
    <Page
      title="Sources"
      description="Where tools come from."
      actions={!!query.data?.length && add}
    >
      <Loaded query={query}>
        {(sources) =>
          sources.length > 0 ? (
            <Table
              label="Sources"
              rows={sources}
              columns={COLUMNS}
              rowKey={(it) => it.name}
              rowHeight={58}
            />
          ) : (
            <Empty icon={Plug} title="No sources yet" action={add}>
              Add an MCP server or a folder, or paste the servers from another client’s config.
            </Empty>
          )
        }
      </Loaded>
      {isAdding && (
        <AddSourceDialog
          onAdded={(name) => void navigate(`/sources/${name}`)}
          onClose={() => setAdding(false)}
        />
      )}
    </Page>
  );
}
