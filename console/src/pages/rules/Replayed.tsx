import { useState } from "react";

import { useRecord } from "~/api/hooks";
import type { ReplayChanges, ReplayRow } from "~/api/schema";
import type { Result } from "~/api/types";
import { count, formatNumber } from "~/lib/format";
import { visible } from "~/lib/visible";
import { RecordDialog } from "~/pages/activity/RecordDialog";
import { Badge, OUTCOME_TONES } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Dialog } from "~/ui/Dialog";
import { Row } from "~/ui/layout";
import { Loaded } from "~/ui/states";

import css from "./rules.module.css";

const SHOWN_AT_ONCE = 5;

const KINDS = [
  ["allow", OUTCOME_TONES.allow, "would newly run"],
  ["ask", OUTCOME_TONES.ask, "would newly ask"],
  ["block", OUTCOME_TONES.block, "would newly be blocked"],
  ["unknown", "violet", "unknown"],
] as const;

const changed = ({ allow, ask, block }: ReplayChanges) => allow + ask + block;

/** A call that would run unseen matters most. */
const byWeight = (a: ReplayRow, b: ReplayRow) =>
  b.allow - a.allow || changed(b) - changed(a) || b.unknown - a.unknown;

/** The result of a replay: the sums, and then each tool and client. */
export function Replayed({ replayed }: { replayed: Result<"rule.replay"> }) {
  const { calls, unchanged, total, changes } = replayed;
  const [limit, setLimit] = useState(SHOWN_AT_ONCE);
  const [example, setExample] = useState<number | null>();
  if (calls === 0) return <p className="muted">No calls were logged in this time.</p>;
  if (unchanged === calls) return <p>No change for the {count(calls, "logged call")}.</p>;
  const row = (it: ReplayRow) => (
    <li key={JSON.stringify([it.tool, it.client])}>
      <span className={css.pair}>
        <code>{visible(it.tool)}</code> <span className="muted">by {visible(it.client)}</span>
      </span>
      <Counts changes={it} />
      {it.example != null && (
        <button type="button" className="link" onClick={() => setExample(it.example)}>
          Example
        </button>
      )}
    </li>
  );
  return (
    <>
      <Row wrap gap={6}>
        <span>Of {count(calls, "logged call")}:</span>
        <Counts changes={total} />
        <Badge>{formatNumber(unchanged)} unchanged</Badge>
      </Row>
      {total.unknown > 0 && (
        <p className="muted small">
          Unknown calls may change too. Their arguments were cut or masked in the log, or their tool
          is no longer listed.
        </p>
      )}
      <ul className={css.changes} aria-label="Changes">
        {changes.toSorted(byWeight).slice(0, limit).map(row)}
      </ul>
      {changes.length > limit && (
        <Row>
          <Button data-repeats onClick={() => setLimit(limit * 4)}>
            Show more
          </Button>
          <span className="muted">{formatNumber(changes.length - limit)} more</span>
        </Row>
      )}
      {example != null && <Example id={example} onClose={() => setExample(undefined)} />}
    </>
  );
}

function Counts({ changes }: { changes: ReplayChanges }) {
  return KINDS.filter(([kind]) => changes[kind] > 0).map(([kind, tone, words]) => (
    <Badge key={kind} tone={tone}>
      {formatNumber(changes[kind])} {words}
    </Badge>
  ));
}

/** Opens over the page, since a link to Activity would leave the unsaved rule. */
function Example({ id, onClose }: { id: number; onClose: () => void }) {
  const query = useRecord(id);
  if (query.data) return <RecordDialog listed={query.data} onClose={onClose} />;
  if (query.isPending) return null;
  return (
    <Dialog title={`Record ${id}`} onClose={onClose}>
      <Loaded query={query}>{() => <p>It is no longer in the log.</p>}</Loaded>
    </Dialog>
  );
}
