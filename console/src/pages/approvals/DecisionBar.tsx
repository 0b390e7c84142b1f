import { Check, ChevronDown } from "lucide-react";
import { useRef, useState } from "react";

import { useAction } from "~/api/gateway";
import type { Approval, Decision } from "~/api/schema";
import { formatCaller } from "~/lib/format";
import { useSeen } from "~/lib/hooks";
import { useHotkeys } from "~/lib/hotkeys";
import { Button, IconButton, Key } from "~/ui/Button";
import { Form, Input } from "~/ui/form";
import { Menu, MenuItem, MenuLabel } from "~/ui/Menu";
import { toast, toastError } from "~/ui/toast";

import css from "./approvals.module.css";
import { HostOffer } from "./HostOffer";

const SPANS = { "15 minutes": 900, "1 hour": 3600, "8 hours": 28_800, "7 days": 604_800 };

export function DecisionBar({
  approval,
  onDecided,
}: {
  approval: Approval;
  onDecided: () => void;
}) {
  const { id, tool, hosts = [] } = approval;
  const caller = formatCaller(approval);
  const resolve = useAction("approval.resolve");
  const [note, setNote] = useState("");
  const noteField = useRef<HTMLInputElement>(null);
  const isSeen = useSeen();
  const disabled = !isSeen || resolve.isPending;

  const decide = (decision: Decision, done: string, forSeconds?: number) => {
    if (disabled) return;
    // A promise, since this bar is gone by the time that the lists are fresh.
    resolve.mutateAsync({ id, decision, forSeconds, note: note.trim() || undefined }).then(() => {
      toast(done);
      onDecided();
    }, toastError);
  };
  const deny = () => decide("deny", `Denied ${tool} for ${caller}`);
  const once = () => decide("allow-once", `Allowed ${tool} once for ${caller}`);
  const always = () => decide("allow-always", `${caller} may always make this exact call`);
  const during = (span: keyof typeof SPANS) =>
    decide("allow-tool", `${caller} may use ${tool} for ${span}. Guards still ask.`, SPANS[span]);
  const allowHosts = () => decide("allow-host", `${caller} may reach ${hosts.join(", ")}`);
  useHotkeys({
    a: once,
    s: always,
    t: () => during("1 hour"),
    d: deny,
    n: () => noteField.current?.focus(),
  });

  return (
    <div className={css.bar}>
      {hosts.length > 0 && (
        <HostOffer caller={caller} hosts={hosts} disabled={disabled} onAllow={allowHosts} />
      )}
      <Form className={css.note} onSubmit={deny}>
        <Input
          ref={noteField}
          aria-label="Note"
          placeholder="Tell the agent why not. Enter denies."
          enterKeyHint="send"
          value={note}
          onValue={setNote}
          onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
        />
        <Key>N</Key>
      </Form>
      <Button className={css.deny} variant="danger" hotkey="D" disabled={disabled} onClick={deny}>
        Deny
      </Button>
      <div className={css.timed}>
        <Button
          hotkey="T"
          title="This tool, with any arguments. Guards still ask."
          disabled={disabled}
          onClick={() => during("1 hour")}
        >
          Allow tool for 1 h
        </Button>
        <Menu
          trigger={
            <IconButton
              variant="secondary"
              label="Allow for another time"
              icon={ChevronDown}
              disabled={disabled}
            />
          }
        >
          <MenuLabel>Any arguments. Guards still ask.</MenuLabel>
          {(Object.keys(SPANS) as (keyof typeof SPANS)[]).map((span) => (
            <MenuItem key={span} onSelect={() => during(span)}>
              For {span}
            </MenuItem>
          ))}
        </Menu>
      </div>
      <Button
        hotkey="S"
        title="This exact call, until it is revoked"
        disabled={disabled}
        onClick={always}
      >
        Always allow
      </Button>
      <Button
        className={css.once}
        variant="primary"
        icon={Check}
        hotkey="A"
        disabled={disabled}
        onClick={once}
      >
        Allow once
      </Button>
    </div>
  );
}
