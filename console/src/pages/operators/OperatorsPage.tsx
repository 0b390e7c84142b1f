import { KeyRound, Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";

import { useMethod } from "~/api/gateway";
import type { Operator } from "~/api/schema";
import { session } from "~/api/session";
import { useStore } from "~/lib/store";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Page } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, Table, TwoLines } from "~/ui/Table";
import { Time } from "~/ui/Time";

import { AddDialog, RemoveDialog, RotateDialog } from "./dialogs";
import { describeScopes } from "./scopes";

type Opened = { dialog: "add" } | { dialog: "rotate" | "remove"; name: string };

export default function OperatorsPage() {
  const query = useMethod("operator.list", {}, { select: ({ operators }) => operators });
  const self = useStore(session)?.operator;
  const [opened, open] = useState<Opened>();
  const close = () => open(undefined);

  const columns: Column<Operator>[] = [
    {
      header: "Name",
      cell: ({ name, scopes }) => (
        <TwoLines detail={describeScopes(scopes)}>
          <span className="truncate">{visible(name)}</span>
          {name === self && <Badge>You</Badge>}
        </TwoLines>
      ),
    },
    {
      header: "Token issued",
      width: "110px",
      cell: ({ tokenIssuedAtMs }) => <Time ms={tokenIssuedAtMs} />,
    },
    {
      header: "Actions",
      unlabelled: true,
      width: "calc(var(--control) + 16px)",
      cell: ({ name }) => (
        <MoreMenu label={`Actions for ${name}`}>
          <MenuItem icon={KeyRound} onSelect={() => open({ dialog: "rotate", name })}>
            Issue a new token
          </MenuItem>
          <MenuItem icon={Trash2} danger onSelect={() => open({ dialog: "remove", name })}>
            Remove
          </MenuItem>
        </MoreMenu>
      ),
    },
  ];
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => open({ dialog: "add" })}>
      Add an operator
    </Button>
  );
  return (
    <Page
      title="Operators"
      description="Who has a token for this console. The owner of the gateway’s home is always an admin."
      actions={!!query.data?.length && add}
    >
      <Loaded query={query}>
        {(operators) =>
          operators.length === 0 ? (
            <Empty icon={Users} title="No other operators yet" action={add}>
              An operator has a token and a name of their own in the log, and can do only what you
              allow, such as deciding approvals.
            </Empty>
          ) : (
            <Table
              label="Operators"
              rows={operators}
              columns={columns}
              rowKey={({ name }) => name}
              rowHeight={56}
            />
          )
        }
      </Loaded>
      {opened?.dialog === "add" && <AddDialog onClose={close} />}
      {opened?.dialog === "rotate" && (
        <RotateDialog name={opened.name} isSelf={opened.name === self} onClose={close} />
      )}
      {opened?.dialog === "remove" && (
        <RemoveDialog name={opened.name} isSelf={opened.name === self} onClose={close} />
      )}
    </Page>
  );
}
