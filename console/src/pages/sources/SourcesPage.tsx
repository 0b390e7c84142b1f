import { Plug, Plus } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";

import { useCan } from "~/api/gateway";
import { useSources } from "~/api/hooks";
import type { Source } from "~/api/schema";
import { formatNumber } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Message } from "~/ui/Message";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";

import { useAddition } from "./add/addition";
import { AddSourceDialog } from "./AddSourceDialog";
import { causesOf, Health, KindIcon, Place } from "./parts";
import css from "./sources.module.css";

/** Why it fails, or else what awaits review, or else where it is. */
function Detail({ source }: { source: Source }) {
  const [cause] = causesOf(source);
  if (!cause && source.unreviewed > 0) {
    const names = visible(source.unreviewedNames?.join(", ") ?? "");
    return <code title={names}>{names}</code>;
  }
  if (!cause) return <Place source={source} />;
  // A row has room for the process's own words only.
  const text = cause === source.cause ? (source.lastOutput ?? cause) : cause;
  return (
    <span className={css.failure} title={visible(cause)}>
      <Message text={text} />
    </span>
  );
}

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
      <TwoLines detail={<Detail source={source} />}>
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
    width: "112px",
    cell: (source) => <Health source={source} />,
  },
  { header: "Tools", width: "44px", numeric: true, cell: ({ tools }) => formatNumber(tools) },
];

export default function SourcesPage() {
  const query = useSources();
  const can = useCan();
  const navigate = useNavigate();
  const [isAdding, setAdding] = useState(useAddition().wasOpen);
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
