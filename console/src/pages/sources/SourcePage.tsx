import { LogIn, Plug, RotateCw, ScrollText, Trash2, Wrench } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";

import { useAction, useCan, useConnection } from "~/api/gateway";
import { useSourceLog, useSources, useTools } from "~/api/hooks";
import type { Source } from "~/api/schema";
import { useUnsaved } from "~/api/unsaved";
import { formatClock } from "~/lib/format";
import { NoAppNote } from "~/pages/tools/NoAppNote";
import { ToolList } from "~/pages/tools/ToolList";
import { Button, LinkButton } from "~/ui/Button";
import { PlainText } from "~/ui/code";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Body, Page, useViews } from "~/ui/Page";
import { Empty, Loaded, Loading } from "~/ui/states";
import { toast, toastError } from "~/ui/toast";
import { SAVED } from "~/ui/UnsavedGuard";

import { Failures } from "./Failures";
import { ImpactDialog } from "./Impact";
import { Logins, useLogIn } from "./Logins";
import { Health, Place } from "./parts";
import { useProfile } from "./profiles";
import { draftKey } from "./queries";
import { Review } from "./Review";
import { Sessions } from "./Sessions";
import { OrphanedDraft } from "./settings/OrphanedDraft";
import { SourceSettings } from "./settings/SourceSettings";
import css from "./sources.module.css";
import { SuggestedProfile } from "./SuggestedProfile";

export default function SourcePage() {
  const { name = "" } = useParams();
  return (
    <Loaded query={useSources()}>
      {(sources) => {
        const source = sources.find((it) => it.name === name);
        const back = <LinkButton to="/sources">See all sources</LinkButton>;
        return source ? (
          <Details key={name} source={source} />
        ) : (
          <>
            <OrphanedDraft name={name} />
            <Empty icon={Plug} title="There is no such source" action={back} />
          </>
        );
      }}
    </Loaded>
  );
}

function Details({ source }: { source: Source }) {
  const { name, state, settings, sessions = [] } = source;
  const can = useCan();
  const login = useLogIn(name);
  const sharedLogin = source.logins.find((it) => !it.client)?.state;
  const [isRemoving, setRemoving] = useState(false);
  const { view, tabs } = useViews({
    tools: { label: "Tools", count: source.tools },
    review: { label: "Review", count: source.unreviewed },
    sessions: { label: "Sessions", count: sessions.length },
    log: { label: "Log" },
    settings: { label: "Settings" },
  });
  const profile = useProfile(settings.profile);
  const hasSessions = source.perSession || settings.per_client;
  const actions = (
    <>
      {can("source.restart") && state !== "disabled" && <RestartButton name={name} />}
      {can("source.remove") && (
        <MoreMenu label={`Actions for ${name}`}>
          {(sharedLogin === "none" || sharedLogin === "active") && (
            <MenuItem icon={LogIn} onSelect={() => login.logIn()}>
              {sharedLogin === "active" ? "Log in again" : "Log in"}
            </MenuItem>
          )}
          <MenuItem icon={Trash2} danger onSelect={() => setRemoving(true)}>
            Remove
          </MenuItem>
        </MoreMenu>
      )}
    </>
  );
  return (
    <Page
      title={name}
      parent={{ label: "Sources", to: "/sources" }}
      badges={
        <span className={css.health}>
          <Health source={source} />
        </span>
      }
      description={<Place source={source} />}
      actions={actions}
      tabs={tabs.filter((tab) => hasSessions || tab.isCurrent || tab.to !== "?view=sessions")}
    >
      <div className={css.cause}>
        {profile && view === "tools" && (
          <p className="muted">
            Its tools’ effects come from the model-labelled{" "}
            <Link className="link" to="?view=settings">
              {profile.title} profile
            </Link>
            , unless you set them.
          </p>
        )}
        <Logins source={source} action={login} />
        <Failures source={source} />
        <SuggestedProfile source={source} />
        {source.tools > 0 && <NoAppNote tools={`${name}.*`} />}
      </div>
      {view === "tools" && <Tools source={source} />}
      {view === "review" && <Review source={name} />}
      {view === "sessions" && <Sessions source={source} />}
      {view === "log" && <Log name={name} />}
      {view === "settings" && <SourceSettings source={source} />}
      {isRemoving && <RemoveDialog name={name} onClose={() => setRemoving(false)} />}
    </Page>
  );
}

function RestartButton({ name }: { name: string }) {
  const restart = useAction("source.restart");
  const connection = useConnection();
  // A failure is said by the page itself.
  const report = async () => {
    const { source } = await connection.request("source.status", { name, wait: true });
    if (source.state === "ready") toast(`Restarted ${name}`);
  };
  return (
    <Button
      icon={RotateCw}
      busy={restart.isPending}
      onClick={() => restart.run({ name }, () => void report().catch(toastError), toastError)}
    >
      Restart
    </Button>
  );
}

function Tools({ source: { name, state } }: { source: Source }) {
  return (
    <Loaded query={useTools({ source: name })}>
      {(tools) => {
        if (tools.length > 0) return <ToolList tools={tools} />;
        if (state === "starting") return <Loading />;
        const toLog = state === "failed" && <LinkButton to="?view=log">See its log</LinkButton>;
        return (
          <Empty icon={Wrench} title="No tools" action={toLog}>
            {state === "ready" ? "It is connected, and offers none." : "They appear once it runs."}
          </Empty>
        );
      }}
    </Loaded>
  );
}

function Log({ name }: { name: string }) {
  return (
    <Loaded query={useSourceLog(name)}>
      {(lines) =>
        lines.length > 0 ? (
          <Body>
            <PlainText
              label="Log"
              text={lines.map((it) => `${formatClock(it.timeMs)}  ${it.text}`).join("\n")}
            />
          </Body>
        ) : (
          <Empty icon={ScrollText} title="Nothing logged">
            What it writes outside the protocol appears here, and so do its failures.
          </Empty>
        )
      }
    </Loaded>
  );
}

function RemoveDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const remove = useAction("source.remove");
  const navigate = useNavigate();
  const [, keepDraft] = useUnsaved(draftKey(name));
  const submit = () =>
    remove.run({ name }, () => {
      toast(`Removed ${name}`);
      keepDraft(undefined);
      return navigate("/sources", { replace: true, state: SAVED });
    });
  return (
    <ImpactDialog
      title={`Remove ${name}?`}
      description="Its settings and logins go with it. Calls in flight finish."
      verb="Remove"
      change={{ name, patch: { enabled: false } }}
      action={remove}
      onSubmit={submit}
      onClose={onClose}
    />
  );
}
