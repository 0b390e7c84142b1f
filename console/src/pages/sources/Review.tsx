import { Check, ShieldCheck } from "lucide-react";

import { useAction, useCan } from "~/api/gateway";
import { useReviews } from "~/api/hooks";
import type { ToolChange } from "~/api/schema";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Diff } from "~/ui/code";
import { Section } from "~/ui/layout";
import { Body } from "~/ui/Page";
import { Empty, Loaded, Note } from "~/ui/states";
import { toast, toastError } from "~/ui/toast";

/** The next ones appear as these are accepted, so nothing is accepted unseen. */
const SHOWN_AT_ONCE = 25;

const CONSEQUENCES = {
  changed: "Changed. It is hidden and blocked until you accept this.",
  new: "New. Its effect counts as unknown until you accept it.",
};

export function Review({ source }: { source: string }) {
  const mayAccept = useCan()("source.accept");
  const accepting = useAction("source.accept");
  const acceptButton = (label: string, changes: ToolChange[]) =>
    mayAccept && (
      <Button
        icon={Check}
        disabled={accepting.isPending}
        onClick={() =>
          accepting.mutate(
            { changes: changes.map(({ tool, digest }) => ({ tool, digest })) },
            {
              onSuccess: () => toast(`Accepted ${count(changes.length, "definition")}`),
              onError: toastError,
            },
          )
        }
      >
        {label}
      </Button>
    );
  return (
    <Loaded query={useReviews(source)}>
      {(changes) => {
        const shown = changes.slice(0, SHOWN_AT_ONCE);
        return shown.length === 0 ? (
          <Empty icon={ShieldCheck} title="Nothing to review">
            If this source changes a tool’s description or schema, the tool is blocked until you
            have seen the difference here.
          </Empty>
        ) : (
          <Body>
            <Note
              tone="amber"
              action={shown.length > 1 && acceptButton(`Accept these ${shown.length}`, shown)}
              hint="A model obeys descriptions. Look for instructions that do not belong."
            >
              {count(changes.length, "definition")} to review
            </Note>
            {shown.map((change) => (
              <Section
                key={change.tool}
                title={<code className="wrap">{visible(change.tool)}</code>}
                hint={CONSEQUENCES[change.review]}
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
