import { Check, ShieldCheck } from "lucide-react";

import { useAction, useCan } from "~/api/gateway";
import { useReviews } from "~/api/hooks";
import type { Review as Novelty, ToolChange } from "~/api/schema";
import { capitalize, count } from "~/lib/format";
import { useSeen } from "~/lib/hooks";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Diff } from "~/ui/code";
import { Section } from "~/ui/layout";
import { Body } from "~/ui/Page";
import { Empty, Loaded, Note } from "~/ui/states";
import { toast, toastError } from "~/ui/toast";

import css from "./sources.module.css";

/** The next ones appear as these are accepted, so nothing is accepted unseen. */
const SHOWN_AT_ONCE = 25;
const MAX_NAMED = 10;

const CONSEQUENCES: Record<ToolChange["kind"], Record<Novelty, string>> = {
  tool: {
    changed: "A changed tool. It is hidden and blocked until you accept it.",
    new: "A new tool. Its effect counts as unknown until you accept it.",
  },
  prompt: {
    changed: "A changed prompt. It is hidden until you accept it.",
    new: "A new prompt. Getting it needs approval until you accept it.",
  },
  instructions: {
    changed: "Changed instructions. They reach no model until you accept them.",
    new: "New instructions. They reach no model until you accept them.",
  },
};

const list = new Intl.ListFormat("en-GB");

/** `2 tools, 1 prompt and the instructions` */
function summarize(changes: ToolChange[]) {
  const amount = (kind: ToolChange["kind"]) => changes.filter((it) => it.kind === kind).length;
  const parts = (["tool", "prompt"] as const)
    .filter((kind) => amount(kind) > 0)
    .map((kind) => count(amount(kind), kind));
  // A client with credentials of its own has instructions of its own.
  const sets = amount("instructions");
  if (sets > 0) parts.push(sets === 1 ? "the instructions" : `${sets} sets of instructions`);
  return list.format(parts);
}

/** Groups the changes that are alike, so that the odd one stands out of a big upgrade. */
function Summary({ changes }: { changes: ToolChange[] }) {
  const groups = new Map<string, string[]>();
  for (const { review, parts = [], tool } of changes) {
    const what = parts.length > 0 ? `changed in ${parts.join(", ")}` : review;
    const names = groups.get(what) ?? [];
    names.push(tool.slice(tool.indexOf(".") + 1));
    groups.set(what, names);
  }
  const rarestFirst = [...groups].sort(([, first], [, second]) => first.length - second.length);
  return (
    <ul className={css.summary} aria-label="Summary">
      {rarestFirst.map(([what, names]) => (
        <li key={what}>
          <strong>
            {names.length} {what}:
          </strong>{" "}
          <code className="wrap">{visible(names.slice(0, MAX_NAMED).join(", "))}</code>
          {names.length > MAX_NAMED && ` and ${names.length - MAX_NAMED} more`}
        </li>
      ))}
    </ul>
  );
}

export function Review({ source }: { source: string }) {
  const mayAccept = useCan()("source.accept");
  const accepting = useAction("source.accept");
  const reviews = useReviews(source);
  // Whenever the list changes, another definition can have come under the pointer.
  const isSeen = useSeen(reviews.data?.map(({ digest }) => digest).join());
  const acceptButton = (label: string, changes: ToolChange[]) =>
    mayAccept && (
      <Button
        icon={Check}
        disabled={accepting.isPending || !isSeen}
        onClick={() =>
          accepting.run(
            { changes: changes.map(({ tool, digest }) => ({ tool, digest })) },
            () => toast(`Accepted ${summarize(changes)}`),
            toastError,
          )
        }
      >
        {label}
      </Button>
    );
  return (
    <Loaded query={reviews}>
      {(changes) => {
        const shown = changes.slice(0, SHOWN_AT_ONCE);
        return shown.length === 0 ? (
          <Empty icon={ShieldCheck} title="Nothing to review">
            If this source changes a tool, a prompt or its instructions, that is withheld until you
            have seen the difference here.
          </Empty>
        ) : (
          <Body>
            <Note
              tone="amber"
              action={shown.length > 1 && acceptButton(`Accept these ${shown.length}`, shown)}
              hint="A model obeys these texts. Look for orders that do not belong."
            >
              {capitalize(summarize(changes))} to review
            </Note>
            {changes.length > 1 && <Summary changes={changes} />}
            {shown.map((change) => (
              <Section
                key={change.tool}
                title={<code className="wrap">{visible(change.tool)}</code>}
                hint={CONSEQUENCES[change.kind][change.review]}
                actions={acceptButton("Accept", [change])}
              >
                <Diff label={`Changes to ${change.tool}`} diff={change.diff} />
              </Section>
            ))}
          </Body>
        );
      }}
    </Loaded>
  );
}
