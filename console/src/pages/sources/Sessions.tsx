import { Users } from "lucide-react";

import type { Source, SourceSession } from "~/api/schema";
import { capitalize, formatCaller } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Status } from "~/ui/Badge";
import { Row } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Body } from "~/ui/Page";
import { Empty } from "~/ui/states";

import { TONES } from "./parts";
import css from "./sources.module.css";

/** The processes or connections that callers have to themselves. */
export function Sessions({ source: { settings, perSession, sessions = [] } }: { source: Source }) {
  if (sessions.length === 0) {
    const owner = perSession ? "session" : "caller";
    return (
      <Empty icon={Users} title="No sessions">
        {perSession || settings.per_client
          ? `It starts with each ${owner}’s first call.`
          : "Its callers share it."}
      </Empty>
    );
  }
  return (
    <Body narrow>
      <ul className={css.sessions} aria-label="Sessions">
        {sessions.map((session, index) => (
          <Session key={index} session={session} />
        ))}
      </ul>
    </Body>
  );
}

function Session({ session }: { session: SourceSession }) {
  const { folder, state, cause } = session;
  return (
    <li className={css.card}>
      <Row>
        <strong className="grow wrap">{visible(formatCaller(session))}</strong>
        <Status tone={TONES[state]}>{capitalize(state)}</Status>
      </Row>
      {folder && <code className="muted">{visible(folder)}</code>}
      {cause && (
        <p className={css.failure}>
          <Message text={cause} />
        </p>
      )}
    </li>
  );
}
