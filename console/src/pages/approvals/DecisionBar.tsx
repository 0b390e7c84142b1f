import { useRef, useState } from "react";

import { useAction } from "~/api/gateway";
import type { Approval } from "~/api/schema";
import { count, formatCaller } from "~/lib/format";
import { useSeen } from "~/lib/hooks";
import { useHotkeys } from "~/lib/hotkeys";
import { useSize } from "~/lib/steady";
import { Button, Key } from "~/ui/Button";
import { CopyButton } from "~/ui/code";
import { Form, Input } from "~/ui/form";
import { toast, toastError } from "~/ui/toast";

import { type Choice, Choices } from "./Choices";
import css from "./DecisionBar.module.css";
import { HostOffer } from "./HostOffer";
import { isUnsent } from "./notes";
import { SimilarOffers } from "./SimilarOffers";

export interface Deciding {
  note: string;
  onNote: (note: string) => void;
  /** Moves the note to another call that waits, if there is one. */
  onPassOn?: () => void;
  onDecided: () => void;
  /** The calls that wait, this one perhaps among them. */
  waiting: Approval[];
}

/** The note's field outlasts the wait, so that what is being typed has somewhere to go. */
export function DecisionBar(props: Deciding & { approval: Approval }) {
  const { approval, note, onNote, onPassOn, onDecided, waiting } = props;
  const { id, tool, folder, state, hosts = [], similar = [] } = approval;
  const caller = formatCaller(approval);
  const alike = waiting.filter(
    (other) =>
      other.id !== id &&
      other.tool === tool &&
      other.folder === folder &&
      formatCaller(other) === caller,
  );
  const resolve = useAction("approval.resolve");
  const bar = useRef<HTMLDivElement>(null);
  const noteField = useRef<HTMLInputElement>(null);
  const [isWriting, setWriting] = useState(false);
  const isOpen = state === "pending" || resolve.isPending;
  // Its buttons move when its size changes, and others take their place when the wait ends.
  const { width, height } = useSize(bar);
  const disabled = !useSeen(JSON.stringify([width, height, isOpen, similar])) || resolve.isPending;

  const decide = ({ done, ...verdict }: Choice) => {
    if (disabled || !isOpen) return;
    const finish = () => {
      toast(done);
      discard();
      onDecided();
    };
    resolve.run({ id, ...verdict, note: note.trim() || undefined }, finish, toastError);
  };
  const discard = () => {
    onNote("");
    setWriting(false);
  };
  const deny: Choice = { decision: "deny", done: `Denied ${tool} for ${caller}` };
  const allowHosts = () =>
    decide({ decision: "allow-host", done: `${caller} may reach ${hosts.join(", ")}` });
  useHotkeys({ n: () => !disabled && noteField.current?.focus() });

  const isKept = isWriting || isUnsent(note, approval);
  return (
    <div ref={bar} className={css.bar} hidden={!isOpen && !isKept}>
      {isOpen && hosts.length > 0 && (
        <HostOffer
          caller={caller}
          hosts={hosts}
          hasFolder={Boolean(folder)}
          disabled={disabled}
          onAllow={allowHosts}
        />
      )}
      {isOpen && similar.length > 0 && (
        <SimilarOffers offers={similar} caller={caller} disabled={disabled} onChoice={decide} />
      )}
      {isOpen && alike.length > 0 && (
        <p className={css.alike}>
          Allowing the tool for a time also allows {count(alike.length, "other waiting call")},
          unless a guard holds {alike.length === 1 ? "it" : "them"}.
        </p>
      )}
      {!isOpen && isKept && (
        <p className={css.ended} role="status">
          This call no longer waits, so your note was not sent.
        </p>
      )}
      {(isOpen || isKept) && (
        <Form className={css.note} onSubmit={() => decide(deny)}>
          <Input
            ref={noteField}
            aria-label="Note"
            placeholder={isOpen ? "Tell the agent why not. Enter denies." : ""}
            enterKeyHint="send"
            value={note}
            onValue={(typed) => {
              setWriting(true);
              onNote(typed);
            }}
            onFocus={() => setWriting(true)}
            onBlur={() => isOpen && setWriting(false)}
            onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
          />
          <Key>N</Key>
        </Form>
      )}
      {isOpen && <Choices approval={approval} deny={deny} disabled={disabled} onChoice={decide} />}
      {!isOpen && isKept && (
        <div className={css.kept}>
          <CopyButton label="Copy the note" text={note} />
          <Button disabled={disabled} onClick={discard}>
            Discard
          </Button>
          {onPassOn && (
            <Button disabled={disabled || !note} onClick={onPassOn}>
              Use for the next call
            </Button>
          )}
        </div>
      )}
    </div>
  );
}
