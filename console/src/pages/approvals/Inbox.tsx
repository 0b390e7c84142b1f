import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronLeft } from "lucide-react";
import { useEffect, useRef } from "react";
import { Link, useLocation, useNavigate, useNavigation, useParams } from "react-router";

import type { Approval } from "~/api/schema";
import { formatCaller } from "~/lib/format";
import { useIsPhone } from "~/lib/hooks";
import { useHotkeys } from "~/lib/hotkeys";
import { visible } from "~/lib/visible";
import { Key } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { Time } from "~/ui/Time";

import { ApprovalDetail } from "./ApprovalDetail";
import css from "./approvals.module.css";
import { ApprovalsFrame } from "./ApprovalsFrame";
import { StateBadge } from "./StateBadge";

const ITEM_HEIGHT = 84;

interface Props {
  view: "Waiting" | "History";
  base: string;
  approvals: Approval[];
}

/**
 * A list, and beside it the approval that the URL names. The selection is never a place in the
 * list, so nothing that arrives or leaves can change what a key press decides.
 */
export function Inbox({ view, base, approvals }: Props) {
  const { id } = useParams();
  const visit = useLocation();
  const navigate = useNavigate();
  const isPhone = useIsPhone();
  const place = approvals.findIndex((it) => it.id === id);
  const open = (next?: Approval) =>
    void navigate(next ? `${base}/${next.id}` : base, { replace: true });
  const step = (by: number) => approvals[place + by] && open(approvals[place + by]);
  useHotkeys({ j: () => step(1), k: () => step(-1) });

  const first = approvals[0]?.id;
  const isLeaving = useNavigation().state !== "idle";
  const isLeavingNow = useRef(false);
  useEffect(() => {
    isLeavingNow.current = isLeaving;
    // This page stays while the next one loads, and must not call the person back.
    if (isLeaving || location.hash !== `#${visit.pathname}${visit.search}`) return;
    if (!id && first && !isPhone) void navigate(`${base}/${first}`, { replace: true });
  }, [id, first, isPhone, isLeaving, base, navigate, visit]);

  const next = approvals[place + 1] ?? approvals.find((it) => it.id !== id);
  const moveOn = () => {
    // Unless the person has gone elsewhere meanwhile.
    if (!isLeavingNow.current && location.hash === `#${base}/${id ?? ""}`) open(next);
  };
  const detail = id && (
    <ApprovalDetail key={id} id={id} listed={approvals[place]} onDecided={moveOn} />
  );
  if (isPhone && detail) {
    return (
      <>
        <Link to={base} className={css.back}>
          <ChevronLeft />
          <h1 className="grow">Approvals</h1>
          {place >= 0 && <span className="muted">{`${place + 1} of ${approvals.length}`}</span>}
        </Link>
        {detail}
      </>
    );
  }
  return (
    <ApprovalsFrame view={view}>
      <div className={css.inbox}>
        {approvals.length > 0 && <Queue base={base} approvals={approvals} place={place} />}
        {detail}
      </div>
    </ApprovalsFrame>
  );
}

/** What the description leaves out: a file tool's id, or another tool's arguments. */
const glimpse = ({ diff, tool, arguments: args }: Approval) =>
  visible(diff ? tool : JSON.stringify(args).slice(0, 100));

function Queue({ base, approvals, place }: Omit<Props, "view"> & { place: number }) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: approvals.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ITEM_HEIGHT,
    overscan: 6,
  });
  useEffect(() => {
    if (place >= 0) virtual.scrollToIndex(place);
  }, [place, virtual]);
  const items = virtual.getVirtualItems();
  const from = items[0]?.index ?? 0;
  return (
    <div className={css.queue}>
      <div ref={scroller} className={css.scroller}>
        <ul
          aria-label="Approvals"
          style={{ height: virtual.getTotalSize(), paddingTop: items[0]?.start }}
        >
          {approvals.slice(from, from + items.length).map((approval, index) => (
            <li key={approval.id} style={{ height: ITEM_HEIGHT }}>
              <Link
                to={`${base}/${approval.id}`}
                aria-current={from + index === place || undefined}
              >
                <Row>
                  <strong className="truncate grow">{formatCaller(approval)}</strong>
                  <span className="muted small">
                    <Time ms={approval.createdAtMs} />
                  </span>
                </Row>
                <span className="truncate">{visible(approval.description.slice(0, 200))}</span>
                <Row>
                  <code className="muted truncate grow">{glimpse(approval)}</code>
                  {approval.state !== "pending" && <StateBadge state={approval.state} />}
                </Row>
              </Link>
            </li>
          ))}
        </ul>
      </div>
      <p className={`${css.keys} wide-only`}>
        <Key>J</Key> next <Key>K</Key> previous
      </p>
    </div>
  );
}
