import { Folder, SearchX } from "lucide-react";

import type { Answer, Approval, Decision } from "~/api/schema";
import { capitalize, formatCaller } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Arguments } from "~/ui/Arguments";
import { LinkButton } from "~/ui/Button";
import { Facts, Row, Stack } from "~/ui/layout";
import { Body } from "~/ui/Page";
import { Empty, Loaded, Note } from "~/ui/states";
import { Time } from "~/ui/Time";

import css from "./approvals.module.css";
import { type Deciding, DecisionBar } from "./DecisionBar";
import { GuardWarnings } from "./GuardWarnings";
import { useApproval } from "./queries";
import { RevokeButton } from "./RevokeButton";
import { SCOPE_NAMES } from "./similar";
import { StateBadge } from "./StateBadge";

/** A longer description loses its middle. The arguments below are the whole truth. */
const MAX_DESCRIPTION = 200;

/** All of it arrives at once, so nothing can be decided before its diff is there. */
export function ApprovalDetail({ id, ...deciding }: Deciding & { id: string }) {
  const query = useApproval(id);
  return (
    <article className={css.detail} aria-label="Approval">
      {!query.data && query.error?.code === "NOT_FOUND" ? (
        <Empty icon={SearchX} title="This approval is not here">
          Old approvals are deleted, and their calls stay in Activity.
          {deciding.note && ` Your note was not sent: ${visible(deciding.note)}`}
        </Empty>
      ) : (
        <Loaded query={query}>
          {(approval) => (
            <>
              <Body>
                <Summary approval={approval} />
                {approval.answer && <Answered approval={approval} answer={approval.answer} />}
                <Arguments value={approval.arguments} diff={approval.diff} edits={approval.edits} />
              </Body>
              <DecisionBar approval={approval} {...deciding} />
            </>
          )}
        </Loaded>
      )}
    </article>
  );
}

const shortened = (text: string, half = MAX_DESCRIPTION / 2) =>
  text.length > MAX_DESCRIPTION ? `${text.slice(0, half)} … ${text.slice(-half)}` : text;

function Summary({ approval }: { approval: Approval }) {
  const { tool, folder, description, reasons, state, createdAtMs, expiresAtMs } = approval;
  const isPending = state === "pending";
  const warnings = isPending ? (approval.guardReasons ?? []) : [];
  const others = reasons.filter((reason) => !warnings.includes(reason));
  // Beside a guard's, the other reasons may well say that no approval is needed.
  const heldFor = warnings.length > 0 ? "Guards aside" : "Held because";
  return (
    <Stack>
      <Stack gap={6}>
        <Row wrap>
          <StateBadge approval={approval} />
          <p className="muted">
            <strong className={css.client}>{formatCaller(approval)}</strong> asked{" "}
            <Time ms={createdAtMs} />
          </p>
        </Row>
        <h2 className={css.description}>{visible(shortened(description))}</h2>
      </Stack>
      {folder && (
        <div className={css.folder} role="group" aria-label="Folder">
          <Folder />
          <code>{visible(folder)}</code>
          <p className="muted small">
            The session’s folder.
            {isPending && " “Always allow” and “Allow tool” hold only here."}
          </p>
        </div>
      )}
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

const decided = ({ hosts = [] }: Approval, { scope }: Answer): Record<Decision, string> => ({
  "allow-once": "Allowed once",
  "allow-always": "Allowed always, with these arguments,",
  "allow-tool": "Allowed for a time, with any arguments that no guard asks about,",
  "allow-host": `Allowed, along with ${visible(hosts.join(", "))} for any tool,`,
  "allow-similar": `Allowed, along with similar calls${scope ? ` (${SCOPE_NAMES[scope]})` : ""},`,
  deny: "Denied",
});

const isGoingWell = ({ state, status }: Approval) =>
  state === "allowed" || state === "running" || status === "ok";

function Answered({ approval, answer }: { approval: Approval; answer: Answer }) {
  const taken = approval.similar?.find(({ scope }) => scope === answer.scope);
  // Each host is a standing approval of its own, which can be revoked alone.
  const action =
    answer.decision === "allow-host" ? (
      <LinkButton to="/approvals/standing">Revoke hosts</LinkButton>
    ) : (
      <RevokeButton
        id={approval.id}
        done={answer.decision === "allow-once" ? "Revoked" : "Revoked, with its standing approval"}
      />
    );
  return (
    <Note
      tone={isGoingWell(approval) ? "green" : "neutral"}
      hint={answer.note && `“${answer.note}”`}
      action={approval.state === "allowed" && action}
    >
      {decided(approval, answer)[answer.decision]} by {answer.by} <Time ms={answer.atMs} />
      {taken && <p className="wrap">{visible(taken.description)}</p>}
    </Note>
  );
}
