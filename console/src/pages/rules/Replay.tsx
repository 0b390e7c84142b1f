import { useState } from "react";

import { useLink } from "~/api/gateway";
import type { RuleSpec } from "~/api/schema";
import { Button } from "~/ui/Button";
import { describeError } from "~/ui/errors";
import { Select } from "~/ui/form";
import { Row, Stack } from "~/ui/layout";
import { Note } from "~/ui/states";

import { useReplay } from "./history";
import { Replayed } from "./Replayed";
import css from "./rules.module.css";

const PERIODS = [
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["", "Whole log"],
] as const;

/** What `rules` would have made of the logged calls. It only informs, and never holds up a save. */
export function Replay({ rules }: { rules: RuleSpec[] }) {
  const [days, setDays] = useState<(typeof PERIODS)[number][0]>("7");
  return (
    <Stack gap={8} className={css.replay} role="group" aria-label="Replay">
      <Row>
        <strong className="grow">Effect on past calls</strong>
        <Select aria-label="Period" options={PERIODS} value={days} onValue={setDays} />
      </Row>
      <Stack gap={8} aria-live="polite">
        <Answer rules={rules} days={days ? Number(days) : undefined} />
      </Stack>
    </Stack>
  );
}

function Answer({ rules, days }: { rules: RuleSpec[]; days?: number }) {
  const { data, error, refetch } = useReplay(rules, days);
  const isOnline = useLink().status === "online";
  if (!isOnline) return <p className="muted">No replay while the gateway is out of reach.</p>;
  if (error?.field === "rules") return <p className="muted">Mend the rule to see its effect.</p>;
  if (error) {
    const retry = <Button onClick={() => void refetch()}>Try again</Button>;
    return (
      <Note tone="amber" hint={describeError(error)} action={retry}>
        The log could not be replayed. You can go ahead without it.
      </Note>
    );
  }
  return data ? <Replayed replayed={data} /> : <p className="muted">Replaying the log…</p>;
}
