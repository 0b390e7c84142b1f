import { ArrowRight, Scissors } from "lucide-react";
import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import { useSuggestion } from "~/api/hooks";
import type { Client, Suggestion as Proposal } from "~/api/schema";
import { count, DAY, formatNumber, formatTokens } from "~/lib/format";
import { visible } from "~/lib/visible";
import { countTools, describeTools, extrasOf } from "~/pages/tools/standIns";
import { Status } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input } from "~/ui/form";
import { Figure, Row } from "~/ui/layout";
import { Toolbar } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { type Column, Table } from "~/ui/Table";
import { toast } from "~/ui/toast";

import css from "./clients.module.css";
import { Impact } from "./Impact";
import { useImpactOfNew } from "./queries";

const PERIODS = { "1": "24 hours", "7": "7 days", "30": "30 days" };

interface Verdict {
  tool: string;
  /** Absent if the client would lose the tool. */
  calls?: number;
}

const COLUMNS: Column<Verdict>[] = [
  { header: "Tool", cell: ({ tool }) => <code className="truncate">{visible(tool)}</code> },
  {
    header: "Would be",
    width: "80px",
    cell: ({ calls }) => (calls ? <Status tone="green">Kept</Status> : <Status>Lost</Status>),
  },
  { header: "Calls", width: "56px", numeric: true, cell: ({ calls }) => formatNumber(calls ?? 0) },
];

export function Suggestion({ client }: { client: Client }) {
  const [now] = useState(Date.now);
  const [days, setDays] = useState<keyof typeof PERIODS>("7");
  return (
    <>
      <Toolbar>
        <p className="muted">The smallest toolset that covers what it ran in the last</p>
        <Segmented label="Period" options={PERIODS} value={days} onValue={setDays} />
      </Toolbar>
      <Loaded query={useSuggestion(client.name, now - Number(days) * DAY)}>
        {(proposal) =>
          proposal.used.length > 0 ? (
            <Comparison client={client} proposal={proposal} />
          ) : (
            <Empty icon={Scissors} title="Nothing to go on yet">
              Once {client.name} has run some tools, this proposes a toolset with only those.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Comparison({ client, proposal }: { client: Client; proposal: Proposal }) {
  const { used, lost, definitionBytesNow, definitionBytesAfter } = proposal;
  const can = useCan();
  const [isAdopting, setAdopting] = useState(false);
  return (
    <>
      <Row className={css.figures} gap={32} wrap>
        <ToolsFigure label="used" ids={used.map(({ tool }) => tool)} />
        <ToolsFigure label="granted and unused" ids={lost} />
        <Figure label="tokens in each prompt">
          {formatTokens(definitionBytesNow)} <ArrowRight aria-label="to" />{" "}
          {formatTokens(definitionBytesAfter)}
        </Figure>
        <span className="grow wide-only" />
        {can("toolset.create") && lost.length > 0 && (
          <Button variant="primary" icon={Scissors} onClick={() => setAdopting(true)}>
            Use this toolset
          </Button>
        )}
      </Row>
      <Table
        label="Tools kept and lost"
        rows={[...used, ...lost.map((tool) => ({ tool }))]}
        columns={COLUMNS}
        rowKey={(it) => it.tool}
      />
      {isAdopting && (
        <AdoptDialog client={client} proposal={proposal} onClose={() => setAdopting(false)} />
      )}
    </>
  );
}

function ToolsFigure({ label, ids }: { label: string; ids: string[] }) {
  return (
    <Figure label={`${extrasOf({ standIns: ids })} ${label}`}>
      {count(countTools(ids), "tool")}
    </Figure>
  );
}

function AdoptDialog(props: { client: Client; proposal: Proposal; onClose: () => void }) {
  const { proposal, onClose } = props;
  const { name: client, allowlistIds } = props.client;
  const create = useAction("toolset.create");
  const grant = useAction("client.update");
  const [name, setName] = useState(`What ${client} uses`);
  const impact = useImpactOfNew(create.data ? [] : proposal.tools);
  const [opened] = useState(props.client.revision);
  // After a conflict, the person has seen the client as it is now.
  const revision = grant.error ? props.client.revision : opened;
  // "Offer only" would hold the new toolset back, and leave the client with nothing.
  const grantOnly = (id: string) =>
    grant.run(
      {
        name: client,
        revision,
        patch: { toolsets: [id], allowlist: allowlistIds ? [id] : undefined },
      },
      () => {
        toast(`${client} now has only ${name}`);
        onClose();
      },
    );
  // If granting failed, trying again must not create a second toolset.
  const submit = () =>
    create.data
      ? grantOnly(create.data.toolset.id)
      : create.run({ name, tools: proposal.tools }, ({ toolset }) => grantOnly(toolset.id));
  return (
    <FormDialog
      title="Use the suggested toolset"
      description={`It replaces the grant of ${client}, which loses ${describeTools(proposal.lost)} at once.`}
      verb="Create and grant"
      action={create.data ? grant : create}
      labels={{ name: "Name" }}
      disabled={!impact.isSettled}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Name">
        <Input required disabled={!!create.data} value={name} onValue={setName} />
      </Field>
      {impact.changes?.some(({ gained }) => gained.tools.length > 0) && <Impact impact={impact} />}
    </FormDialog>
  );
}
