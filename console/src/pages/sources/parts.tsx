import { Box, Folder, Globe, type LucideIcon, SquareTerminal } from "lucide-react";

import type { Source, SourceKind, SourceState } from "~/api/schema";
import { capitalize, count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Status, type Tone } from "~/ui/Badge";

import css from "./sources.module.css";

const ICONS: Partial<Record<SourceKind, LucideIcon>> = {
  stdio: SquareTerminal,
  http: Globe,
  files: Folder,
};

export function KindIcon({ kind }: { kind: SourceKind }) {
  const Icon = ICONS[kind] ?? Box;
  return (
    <span className={css.kind}>
      <Icon aria-label={kind} />
    </span>
  );
}

export const TONES: Record<SourceState, Tone> = {
  ready: "green",
  starting: "accent",
  failed: "red",
  disabled: "neutral",
  idle: "neutral",
};

/** Whether all that it lacks, for everyone or for `client`, is that someone logs in. */
function needsLogin({ logins }: Source, client?: string) {
  const own = logins.find((login) => client && login.client === client);
  const shared = logins.find((login) => !login.client);
  return (own ?? shared)?.state === "needed";
}

/** Why it does not run, for all clients or for one. A missing login has words of its own. */
export function causesOf(source: Source) {
  const own = source.clients.filter(({ client }) => !needsLogin(source, client));
  const isShared = source.settings.shared !== false;
  const causes = [isShared && !needsLogin(source) && source.cause, ...own.map((it) => it.cause)];
  return causes.filter((cause) => typeof cause === "string");
}

const isWell = (state: SourceState) => state === "idle" || state === "ready";

export function Health({ source }: { source: Source }) {
  if (needsLogin(source)) return <Status tone="amber">Needs a login</Status>;
  const { state, sessions = [] } = source;
  const failed = sessions.filter((session) => session.state === "failed").length;
  const running = sessions.filter((session) => session.state === "ready").length;
  // Where callers have their own, its state is that of the instance that only lists its tools.
  if (isWell(state)) {
    if (failed > 0) return <Status tone="amber">{`${failed} of ${sessions.length} failed`}</Status>;
    if (running > 0) return <Status tone="green">{count(running, "session")}</Status>;
    if (source.perSession) return <Status>Per session</Status>;
  }
  return <Status tone={TONES[state]}>{capitalize(state)}</Status>;
}

/** Where it is, and for one that rests between sessions, that nothing is amiss. */
export function Place({ source }: { source: Source }) {
  const { state, perSession, sessions = [] } = source;
  const isResting = perSession && isWell(state) && sessions.length === 0;
  return (
    <>
      {isResting && "Starts with each session’s first call · "}
      <code>{whereIs(source)}</code>
    </>
  );
}

/** Its URL, its folder or its command line. */
export const whereIs = ({ settings: { url, root, command, args } }: Pick<Source, "settings">) =>
  visible(url ?? root ?? [command, ...(args ?? [])].join(" "));
