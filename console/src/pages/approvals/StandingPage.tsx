import { Stamp } from "lucide-react";
import { useState } from "react";

import type { StandingApproval } from "~/api/schema";
import { formatCaller, formatMoment } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Arguments } from "~/ui/Arguments";
import { Badge } from "~/ui/Badge";
import { Dialog } from "~/ui/Dialog";
import { Glimpse } from "~/ui/Glimpse";
import { Facts } from "~/ui/layout";
import { Empty, Loaded } from "~/ui/states";
import { type Column, rowTarget, Table, TwoLines } from "~/ui/Table";
import { Time } from "~/ui/Time";

import css from "./approvals.module.css";
import { ApprovalsFrame } from "./ApprovalsFrame";
import { Caller } from "./Caller";
import { useStanding } from "./queries";
import { RevokeButton } from "./RevokeButton";
import { endsWithSession } from "./similar";

export default function StandingPage() {
  const { query, reach } = useStanding();
  const [opened, setOpened] = useState<StandingApproval>();
  const coverage = (it: StandingApproval) => (
    <button className={rowTarget} onClick={() => setOpened(it)}>
      <Coverage standing={it} />
    </button>
  );
  const columns: Column<StandingApproval>[] = [
    {
      header: "Call",
      cell: (it, isNarrow) => {
        const tool = it.similar ? (
          "Similar calls"
        ) : it.host ? (
          "Any tool"
        ) : (
          <code>{visible(it.tool)}</code>
        );
        const caller = <Caller call={it} />;
        if (!isNarrow) return <TwoLines detail={tool}>{caller}</TwoLines>;
        return (
          <div className={css.stacked}>
            {caller}
            {!it.similar && <span className="muted small truncate">{tool}</span>}
            {coverage(it)}
            <span className="muted small truncate">
              Ends {it.expiresAtMs ? <Time ms={it.expiresAtMs} /> : "when revoked"}
              {endsWithSession(it.answer.scope) && " at the latest"}
            </span>
          </div>
        );
      },
    },
    {
      header: "Covers",
      wideOnly: true,
      cell: (it) =>
        it.similar ? coverage(it) : <TwoLines detail={kindOf(it)}>{coverage(it)}</TwoLines>,
    },
    {
      header: "Given by",
      width: "140px",
      wideOnly: true,
      cell: ({ answer }) => <TwoLines detail={<Time ms={answer.atMs} />}>{answer.by}</TwoLines>,
    },
    {
      header: "Ends",
      width: "120px",
      wideOnly: true,
      cell: ({ expiresAtMs, answer }) => (
        <TwoLines detail={endsWithSession(answer.scope) && "at the latest"}>
          {expiresAtMs ? <Time ms={expiresAtMs} /> : "When revoked"}
        </TwoLines>
      ),
    },
    {
      header: "Actions",
      width: "76px",
      unlabelled: true,
      cell: (it) => (
        <RevokeButton
          id={it.id}
          done={`Revoked ${it.similar ? "similar calls" : (it.host ?? it.tool)} for ${formatCaller(it)}`}
        />
      ),
    },
  ];
  return (
    <ApprovalsFrame view="Standing">
      <Loaded query={query}>
        {({ items: standing }) =>
          standing.length > 0 ? (
            <Table
              label="Standing approvals"
              rows={standing}
              columns={columns}
              rowKey={(it) => it.id}
              rowHeight={56}
              narrowRowHeight={100}
              onView={(_, last) => reach(last)}
            />
          ) : (
            <Empty icon={Stamp} title="No standing approvals">
              When you allow a call always, similar calls, a tool for a time or a host, it is listed
              here until it ends or you revoke it.
            </Empty>
          )
        }
      </Loaded>
      {opened && <CoverageDialog standing={opened} onClose={() => setOpened(undefined)} />}
    </ApprovalsFrame>
  );
}

const kindOf = ({ host, answer }: StandingApproval) =>
  answer.decision === "allow-tool" ? "Guards still ask" : host ? "This host" : "These arguments";

function Coverage({ standing }: { standing: StandingApproval }) {
  const { host, similar, answer, arguments: args } = standing;
  if (similar) return <span className={css.covered}>{visible(similar)}</span>;
  if (answer.decision === "allow-tool") return <Badge tone="amber">Any arguments</Badge>;
  return <code>{host ? visible(host) : <Glimpse value={args} />}</code>;
}

function describe(standing: StandingApproval) {
  const caller = formatCaller(standing);
  if (standing.similar)
    return `${caller} may make these calls. They were allowed along with a call of ${standing.tool}.`;
  if (standing.host)
    return `${caller} may reach this host with any tool. It was allowed for a call of ${standing.tool}.`;
  return standing.answer.decision === "allow-tool"
    ? `${caller} may call it with any arguments. Guards still ask.`
    : `${caller} may call it with exactly these arguments.`;
}

/** In full, since a row may cut it short. */
function CoverageDialog(props: { standing: StandingApproval; onClose: () => void }) {
  const { host, similar, tool, folder, answer, expiresAtMs, arguments: args } = props.standing;
  const hasArguments = answer.decision === "allow-always";
  return (
    <Dialog
      title={similar ? "Similar calls" : visible(host ?? tool)}
      description={visible(describe(props.standing))}
      wide={hasArguments}
      onClose={props.onClose}
    >
      <Facts
        facts={{
          Covers: similar && visible(similar),
          "Only in": folder && <code>{visible(folder)}</code>,
          "Given by": `${answer.by}, ${formatMoment(answer.atMs)}`,
          Ends: expiresAtMs
            ? `${formatMoment(expiresAtMs)}${endsWithSession(answer.scope) ? " at the latest" : ""}`
            : "When revoked",
        }}
      />
      {hasArguments && <Arguments value={args} />}
    </Dialog>
  );
}
