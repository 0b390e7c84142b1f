import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { Link } from "react-router";

import { useCan } from "~/api/gateway";
import type { Approval } from "~/api/schema";
import { formatNumber } from "~/lib/format";
import { useFirstMoved } from "~/lib/steady";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Glimpse, PathLine } from "~/ui/Glimpse";
import { Row } from "~/ui/layout";
import { Time } from "~/ui/Time";

import css from "./approvals.module.css";
import { Caller } from "./Caller";
import { SCOPE_NAMES } from "./similar";
import { StateBadge } from "./StateBadge";

const ITEM_HEIGHT = 84;
/** The gateway deletes the closed approvals before these. */
const CLOSED_KEPT = 1000;

interface Props {
  base: string;
  approvals: Approval[];
  /** That of the open approval, or -1. */
  place: number;
  /** Told the place of the last row in view. */
  onView: (place: number) => void;
  /** Below the list. */
  children: ReactNode;
}

export function Queue({ base, approvals, place, onView, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: approvals.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ITEM_HEIGHT,
    overscan: 6,
  });
  // Not when only its place changes, which would pull the list from under a person who scrolls it.
  const openId = approvals[place]?.id;
  const showOpen = useEffectEvent(() => place >= 0 && virtual.scrollToIndex(place));
  useEffect(() => void showOpen(), [openId]);
  const items = virtual.getVirtualItems();
  const from = items[0]?.index ?? 0;
  const to = from + items.length;
  useEffect(() => onView(to), [onView, to]);
  const firstMoved = useFirstMoved(approvals.map((it) => it.id));
  return (
    <div className={css.queue}>
      <div ref={scroller} className={css.scroller}>
        <ul
          aria-label="Approvals"
          style={{ height: virtual.getTotalSize(), paddingTop: items[0]?.start }}
        >
          {approvals.slice(from, to).map((approval, index) => (
            <li
              key={approval.id}
              data-moved={from + index >= firstMoved || undefined}
              style={{ height: ITEM_HEIGHT }}
            >
              <Link
                to={`${base}/${approval.id}`}
                aria-current={from + index === place || undefined}
              >
                <Item approval={approval} />
              </Link>
            </li>
          ))}
        </ul>
      </div>
      {children}
    </div>
  );
}

function Item({ approval }: { approval: Approval }) {
  const { createdAtMs, description, diff, tool, state, answer } = approval;
  return (
    <>
      <Row>
        <Caller call={approval} />
        <span className="muted small">
          <Time ms={createdAtMs} />
        </span>
      </Row>
      <PathLine text={description} />
      <Row>
        {/* What the description leaves out: a file tool's id, or another tool's arguments. */}
        <code className="muted truncate grow">
          {diff ? visible(tool) : <Glimpse value={approval.arguments} />}
        </code>
        {answer?.scope && (
          <Badge title="Allowed along with similar calls">{SCOPE_NAMES[answer.scope]}</Badge>
        )}
        {state !== "pending" && <StateBadge approval={approval} />}
      </Row>
    </>
  );
}

/** Says where the history goes on, once it is long enough to have lost its oldest approvals. */
export function OlderApprovals({ total }: { total: number }) {
  const can = useCan();
  if (total < CLOSED_KEPT) return null;
  return (
    <p className={css.older}>
      The last {formatNumber(CLOSED_KEPT)} that are over are kept. Older calls are in{" "}
      {can("audit.list") ? (
        <Link className="link" to="/activity?outcome=ask&period=1y">
          Activity
        </Link>
      ) : (
        "Activity"
      )}
      .
    </p>
  );
}
