import { KeyRound, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { useCan } from "~/api/gateway";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { SearchInput } from "~/ui/form";
import { Page, Toolbar } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, Table, TwoLines } from "~/ui/Table";

import { RemoveDialog, SetDialog } from "./dialogs";
import { type Secret, useSecrets } from "./queries";

/** A name is absent for a new secret. */
type Opened = { dialog: "set"; name?: string } | { dialog: "remove"; name: string };

export default function SecretsPage() {
  const query = useSecrets();
  const mayEdit = useCan()("secret.set");
  const [filter, setFilter] = useState("");
  const [opened, open] = useState<Opened>();
  const close = () => open(undefined);
  const all = query.data ?? [];

  const columns: Column<Secret>[] = [
    {
      header: "Name",
      cell: ({ name, isStored, uses }) => (
        <TwoLines detail={uses.length > 0 ? `Used by ${usersOf(uses)}` : "Not used"}>
          <code className="truncate">{visible(name)}</code>
          {!isStored && <Badge tone="red">No value</Badge>}
        </TwoLines>
      ),
    },
  ];
  if (mayEdit) {
    columns.push({
      header: "Actions",
      unlabelled: true,
      width: "calc(2 * var(--control) + 32px)",
      cell: ({ name, isStored }) => (
        <>
          <IconButton
            label={`Set ${name}`}
            icon={Pencil}
            onClick={() => open({ dialog: "set", name })}
          />
          {isStored && (
            <IconButton
              label={`Remove ${name}`}
              icon={Trash2}
              onClick={() => open({ dialog: "remove", name })}
            />
          )}
        </>
      ),
    });
  }
  const add = mayEdit && (
    <Button variant="primary" icon={Plus} onClick={() => open({ dialog: "set" })}>
      Add a secret
    </Button>
  );
  return (
    <Page
      title="Secrets"
      description="Values can be set and removed, never read. Those of 8 characters or more are masked in what agents get."
      actions={all.length > 0 && add}
    >
      <Loaded query={query}>
        {(secrets) =>
          secrets.length === 0 ? (
            <Empty icon={KeyRound} title="No secrets yet" action={add}>
              A source refers to one as <code>{"${secret:NAME}"}</code>, and a workflow reads it as{" "}
              <code>secrets["NAME"]</code>.
            </Empty>
          ) : (
            <>
              <Toolbar>
                <SearchInput label="Filter secrets" value={filter} onValue={setFilter} />
              </Toolbar>
              <Table
                label="Secrets"
                rows={search(secrets, filter, ({ name, uses }) => `${name} ${usersOf(uses)}`)}
                columns={columns}
                rowKey={({ name }) => name}
                rowHeight={56}
              />
            </>
          )
        }
      </Loaded>
      {opened?.dialog === "set" && <SetDialog name={opened.name} secrets={all} onClose={close} />}
      {opened?.dialog === "remove" && (
        <RemoveDialog name={opened.name} secrets={all} onClose={close} />
      )}
    </Page>
  );
}

const usersOf = (uses: Secret["uses"]) => visible(uses.map(({ name }) => name).join(", "));
