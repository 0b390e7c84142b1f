import { ArrowRight, Check, KeyRound, Plus } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { Link } from "react-router";

import { useClients, useFirstCall, useSources } from "~/api/hooks";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { AddClientDialog } from "~/pages/clients/AddClientDialog";
import { RotateDialog, takesIssuedToken } from "~/pages/clients/Token";
import { AddSourceDialog } from "~/pages/sources/AddSourceDialog";
import { Failures } from "~/pages/sources/Failures";
import { Health } from "~/pages/sources/parts";
import { Status } from "~/ui/Badge";
import { Button, LinkButton } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { Body } from "~/ui/Page";

import css from "./start.module.css";

/** Each step is ticked by what really exists, however it came to. */
export default function StartPage() {
  const sources = useSources().data ?? [];
  const clients = useClients().data ?? [];
  const call = useFirstCall().data;
  const [dialog, setDialog] = useState<"source" | "client" | "token">();
  const close = () => setDialog(undefined);
  const offering = sources.find((source) => source.tools > 0);
  const [client] = clients;
  const done = [!!offering, !!client, !!call];
  const step = (index: number) => ({
    number: index + 1,
    isDone: !!done[index],
    isNext: done.indexOf(false) === index,
  });
  const variant = (index: number) => (step(index).isNext ? "primary" : "secondary");

  return (
    <Body>
      <div className={css.guide}>
        <h1>Connect your first agent</h1>
        <p className="muted">
          Each agent gets one connection, sees only its own tools, and waits for you before it does
          anything risky.
        </p>
        <ol>
          <Step
            title="Add a source"
            hint="An MCP server, or a folder for the built-in file tools."
            {...step(0)}
          >
            {sources.slice(0, 5).map((source) => (
              <Fragment key={source.name}>
                <Row gap={12}>
                  <Link className="link" to={`/sources/${source.name}`}>
                    {source.name}
                  </Link>
                  <span className="muted grow">{count(source.tools, "tool")}</span>
                  <Health source={source} />
                </Row>
                <Failures source={source} />
              </Fragment>
            ))}
            <Row>
              <Button variant={variant(0)} icon={Plus} onClick={() => setDialog("source")}>
                Add a source
              </Button>
            </Row>
          </Step>
          <Step
            title="Connect a client"
            hint="You get a token and a snippet to paste into the agent’s config."
            {...step(1)}
          >
            <Row wrap>
              <Button variant={variant(1)} icon={Plus} onClick={() => setDialog("client")}>
                Add a client
              </Button>
              {client && takesIssuedToken(client) && (
                <Button icon={KeyRound} onClick={() => setDialog("token")}>
                  New token for {client.name}
                </Button>
              )}
            </Row>
          </Step>
          <Step
            title="Make the first call"
            hint="Ask the agent to use one of its tools."
            {...step(2)}
          >
            {call ? (
              <>
                <p className="wrap">
                  <strong>{call.client}</strong> called <code>{visible(call.tool)}</code>.
                </p>
                <Row wrap>
                  <LinkButton variant="primary" icon={ArrowRight} to="/activity">
                    See it in the log
                  </LinkButton>
                  <LinkButton to="/approvals">Go to approvals</LinkButton>
                </Row>
              </>
            ) : (
              offering &&
              client && (
                <Row gap={12} wrap>
                  <span className="grow">
                    <Status tone="amber">Listening for a call</Status>
                  </span>
                  <LinkButton to={`/clients/${client.name}?view=tools`}>
                    Or try a tool from here
                  </LinkButton>
                </Row>
              )
            )}
          </Step>
        </ol>
      </div>
      {dialog === "source" && <AddSourceDialog onClose={close} />}
      {dialog === "client" && <AddClientDialog onClose={close} />}
      {dialog === "token" && client && <RotateDialog client={client.name} onClose={close} />}
    </Body>
  );
}

interface StepProps {
  number: number;
  title: string;
  hint: string;
  isDone: boolean;
  isNext: boolean;
  children: ReactNode;
}

function Step({ number, title, hint, isDone, isNext, children }: StepProps) {
  return (
    <li className={css.step} aria-current={isNext ? "step" : undefined}>
      <span className={isDone ? css.done : css.number}>
        {isDone ? <Check aria-label="Done" /> : number}
      </span>
      <div className={css.content}>
        <div>
          <h2>{title}</h2>
          <p className="muted">{hint}</p>
        </div>
        {children}
      </div>
    </li>
  );
}
