import { Bot, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { useCan } from "~/api/gateway";
import { useClients } from "~/api/hooks";
import type { Client } from "~/api/schema";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Page, useViews } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import { AddClientDialog, useNewClient } from "./AddClientDialog";
import { useToolsetName } from "./GrantPicker";
import { Matrix } from "./Matrix";
import { APPROVAL_MODES, MODES } from "./modes";
import { TokenState } from "./Token";

export default function ClientsPage() {
  const query = useClients();
  const can = useCan();
  const { wasOpen } = useNewClient();
  const [isAdding, setAdding] = useState(wasOpen);
  const { view, tabs } = useViews({
    list: { label: "All clients" },
    matrix: { label: "Access matrix" },
  });
  const add = can("client.add") && (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      Add a client
    </Button>
  );
  return (
    <Page title="Clients" actions={!!query.data?.length && add} tabs={tabs}>
      <Loaded query={query}>
        {(clients) =>
          clients.length === 0 ? (
            <Empty icon={Bot} title="No clients yet" action={add}>
              A client is one agent’s identity. It has a token of its own, and sees only the
              toolsets that it is granted.
            </Empty>
          ) : view === "list" ? (
            <ClientTable clients={clients} />
          ) : (
            <Matrix clients={clients.map(({ name }) => name)} />
          )
        }
      </Loaded>
      {isAdding && <AddClientDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}

function isNarrowed({ settings, toolsetIds, offeredIds }: Client) {
  const hasLimit =
    (settings.allowlist ?? settings.denylist ?? settings.max_active_toolsets) != null;
  return hasLimit && toolsetIds.some((id) => !offeredIds.includes(id));
}

function ClientTable({ clients }: { clients: Client[] }) {
  const nameOf = useToolsetName();
  const columns: Column<Client>[] = [
    {
      header: "Name",
      cell: ({ name }) => (
        <Link className={rowTarget} to={`/clients/${name}`}>
          {name}
        </Link>
      ),
    },
    {
      header: "Toolsets",
      width: "minmax(0, 1.6fr)",
      cell: (client) => (
        <>
          <span className="truncate">
            {client.offeredIds.map(nameOf).sort().join(", ") || <span className="muted">None</span>}
          </span>
          {isNarrowed(client) && (
            <Badge title="Its exposure settings take some of its grant away">narrowed</Badge>
          )}
          {client.unknownToolsets.length > 0 && (
            <Badge tone="amber">{client.unknownToolsets.length} unknown</Badge>
          )}
        </>
      ),
    },
    {
      header: "Mode",
      width: "minmax(56px, 0.5fr)",
      wideOnly: true,
      cell: ({ settings }) => MODES[settings.mode ?? "static"].label,
    },
    {
      header: "Approvals",
      width: "minmax(84px, 0.7fr)",
      wideOnly: true,
      cell: ({ settings: { approval } }) => {
        const { label } = APPROVAL_MODES[approval ?? "prompt"];
        return approval === "approve_all" ? <Badge tone="amber">{label}</Badge> : label;
      },
    },
    {
      header: "Token",
      width: "minmax(0, 0.9fr)",
      wideOnly: true,
      cell: (client) => (
        <span className="muted truncate">
          <TokenState client={client} />
        </span>
      ),
    },
  ];
  return (
    <Table
      label="Clients"
      rows={clients}
      columns={columns}
      rowKey={(it) => it.name}
      rowHeight={46}
    />
  );
}
