import { ChevronLeft } from "lucide-react";
import { type ReactNode, useEffect, useSyncExternalStore } from "react";
import { Link, useLocation, useNavigate, useParams } from "react-router";

import type { Approval } from "~/api/schema";
import { formatNumber } from "~/lib/format";
import { useHotkeys } from "~/lib/hotkeys";
import { Key } from "~/ui/Button";
import { Loaded } from "~/ui/states";

import { ApprovalDetail } from "./ApprovalDetail";
import css from "./approvals.module.css";
import { ApprovalsFrame } from "./ApprovalsFrame";
import { useNotes } from "./notes";
import type { Pages } from "./queries";
import { OlderApprovals, Queue } from "./Queue";
import { UnsentNotes } from "./UnsentNotes";

/** Too small for the list and an approval side by side. The styles have the same query. */
const cramped = matchMedia("(width < 760px) or (height < 480px)");

function watchRoom(listener: () => void) {
  cramped.addEventListener("change", listener);
  return () => cramped.removeEventListener("change", listener);
}

interface Props {
  view: "Waiting" | "History";
  base: string;
  list: Pages<Approval>;
  /** Shown when there is neither a list nor an approval to show. */
  children: ReactNode;
}

/**
 * A list, and beside it the approval that the URL names. The selection is never a place in the
 * list, so nothing that arrives or leaves can change what a key press decides.
 */
export function Inbox({ view, base, list, children }: Props) {
  const { id } = useParams();
  const visit = useLocation();
  const navigate = useNavigate();
  const isCramped = useSyncExternalStore(watchRoom, () => cramped.matches);
  const { items: approvals, total, reach } = list;
  const notes = useNotes();
  const place = approvals.findIndex((it) => it.id === id);
  const open = (next?: Approval) =>
    void navigate(next ? `${base}/${next.id}` : base, { replace: true, state: id });
  const step = (by: number) => approvals[place + by] && open(approvals[place + by]);
  useHotkeys({ j: () => step(1), k: () => step(-1) });
  useEffect(() => reach(place), [reach, place]);

  // The list can still hold the call that has just been decided.
  const first = approvals.find((it) => it.id !== visit.state)?.id;
  useEffect(() => {
    // The URL changes before this page goes, which must not call the person back.
    if (location.hash !== `#${visit.pathname}${visit.search}`) return;
    if (!id && first && !isCramped) void navigate(`${base}/${first}`, { replace: true });
  }, [id, first, isCramped, base, navigate, visit]);

  const moveOn = () => {
    // Unless the person has gone elsewhere meanwhile, or came to look back.
    if (location.hash !== `#/approvals/${id ?? ""}`) return;
    // The answer may have covered the calls that follow, too.
    const earlier = new Set(approvals.slice(0, place + 1).map((it) => it.id));
    const left = list.latest().filter((it) => it.id !== id);
    open(left.find((it) => !earlier.has(it.id)) ?? left[0]);
  };
  const pending = approvals.filter((it) => it.state === "pending");
  const next = pending.find((it) => it.id !== id);
  const passOn = (from: string, to: Approval) => {
    notes.change({ [from]: "", [to.id]: `${notes.of(to.id)} ${notes.of(from)}`.trim() });
    open(to);
  };
  const detail = id && (
    <ApprovalDetail
      key={id}
      id={id}
      note={notes.of(id)}
      onNote={(note) => notes.change({ [id]: note })}
      onPassOn={next && (() => passOn(id, next))}
      onDecided={moveOn}
      waiting={pending}
    />
  );
  if (isCramped && detail) {
    return (
      <>
        <Link to={base} className={css.back}>
          <ChevronLeft />
          <h1 className="grow">Approvals</h1>
          {place >= 0 && (
            <span className="muted">{`${formatNumber(place + 1)} of ${formatNumber(total)}`}</span>
          )}
        </Link>
        {detail}
      </>
    );
  }
  const unsent = <UnsentNotes notes={notes} except={id} />;
  return (
    <ApprovalsFrame view={view}>
      <div className={css.inbox}>
        {approvals.length > 0 && (
          <Queue base={base} approvals={approvals} place={place} onView={reach}>
            {view === "History" && <OlderApprovals total={total} />}
            {unsent}
            {!isCramped && (
              <p className={css.keys}>
                <Key>J</Key> next <Key>K</Key> previous
              </p>
            )}
          </Queue>
        )}
        {detail}
        {approvals.length === 0 && !detail && (
          <div className={css.detail}>
            <Loaded query={list.query}>{() => children}</Loaded>
            {unsent}
          </div>
        )}
      </div>
    </ApprovalsFrame>
  );
}
