import { useState } from "react";

import { useAction } from "~/api/gateway";
import { useApproval } from "~/api/hooks";
import type { Answer, Approval, Decision } from "~/api/schema";
import { capitalize, formatCaller } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button, LinkButton } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { Diff, JsonView } from "~/ui/code";
import { Facts, Row, Section, Stack } from "~/ui/layout";
import { Body } from "~/ui/Page";
import { Loaded, Note } from "~/ui/states";
import { Time } from "~/ui/Time";
import { toast, toastError } from "~/ui/toast";

import css from "./approvals.module.css";
import { DecisionBar } from "./DecisionBar";
import { GuardWarnings, isGuardReason } from "./GuardWarnings";
import { StateBadge } from "./StateBadge";

interface Props {
  id: string;
  /** The list's copy, which saves waiting. It is gone once somebody has decided. */
  listed?: Approval;
  onDecided: () => void;
}

export function ApprovalDetail({ id, listed, onDecided }: Props) {
  const query = useApproval(id);
  return (
    <article className={css.detail} aria-label="Approval">
      <Loaded query={{ ...query, data: listed ?? query.data }}>
        {(approval) => (
          <>
            <Body>
              <Summary approval={approval} />
              {approval.answer && <Answered approval={approval} answer={approval.answer} />}
              <Substance approval={approval} />
            </Body>
            {approval.state === "pending" && (
              <DecisionBar approval={approval} onDecided={onDecided} />
            )}
          </>
        )}
      </Loaded>
    </article>
  );
}

function Summary({ approval }: { approval: Approval }) {
  const { tool, description, reasons, state, createdAtMs, expiresAtMs } = approval;
  const isPending = state === "pending";
  const warnings = isPending ? reasons.filter(isGuardReason) : [];
  const others = reasons.filter((reason) => !warnings.includes(reason));
  // Beside a guard's, the other reasons may well say that no approval is needed.
  const heldFor = warnings.length > 0 ? "Guards aside" : "Held because";
  return (
    <Stack>
      <Stack gap={6}>
        <Row wrap>
          <StateBadge state={state} />
          <p className="muted">
            <strong className={css.client}>{formatCaller(approval)}</strong> asked{" "}
            <Time ms={createdAtMs} />
          </p>
        </Row>
        <h2 className={css.description}>{visible(description)}</h2>
      </Stack>
      <GuardWarnings reasons={warnings} />
      <Facts
        facts={{
          Tool: <code>{visible(tool)}</code>,
          [isPending ? heldFor : "Reasons"]:
            others.length > 0 &&
            others.map((reason, index) => <p key={index}>{visible(capitalize(reason))}</p>),
          Expires: isPending && <Time ms={expiresAtMs} />,
        }}
      />
    </Stack>
  );
}

/** What the call would do: the diff if there is one, and always the exact arguments. */
function Substance({ approval: { diff, arguments: args } }: { approval: Approval }) {
  const [view, setView] = useState<"diff" | "arguments">("diff");
  const showsDiff = diff && view === "diff";
  const options = { diff: "Diff", arguments: "Arguments" };
  return (
    <Section
      title={showsDiff ? "Changes" : "Arguments"}
      actions={diff && <Segmented label="Show" value={view} options={options} onValue={setView} />}
    >
      {showsDiff ? <Diff label="Diff" diff={diff} /> : <JsonView label="Arguments" value={args} />}
    </Section>
  );
}

const decided = ({ hosts = [] }: Approval): Record<Decision, string> => ({
  "allow-once": "Allowed once",
  "allow-always": "Allowed always, with these arguments,",
  "allow-tool": "Allowed for a time, with any arguments that no guard asks about,",
  "allow-host": `Allowed, along with ${visible(hosts.join(", "))} for any tool,`,
  deny: "Denied",
});

function Answered({ approval, answer }: { approval: Approval; answer: Answer }) {
  const revoke = useAction("approval.revoke");
  const takeBack = () =>
    revoke.mutate(
      { id: approval.id },
      {
        onSuccess: ({ removed }) =>
          removed ? toast("Revoked") : toastError("It is too late to revoke it."),
        onError: toastError,
      },
    );
  // Each host is a standing approval of its own, which can be revoked alone.
  const action =
    answer.decision === "allow-host" ? (
      <LinkButton to="/approvals/standing">Revoke hosts</LinkButton>
    ) : (
      <Button onClick={takeBack}>Revoke</Button>
    );
  return (
    <Note
      tone={answer.decision === "deny" ? "neutral" : "green"}
      hint={answer.note && `“${answer.note}”`}
      action={approval.state === "allowed" && action}
    >
      {decided(approval)[answer.decision]} by {answer.by} <Time ms={answer.atMs} />
    </Note>
  );
}
