import { useAction } from "~/api/gateway";
import type { Outcome, RuleSpec } from "~/api/schema";
import type { Result } from "~/api/types";
import { useSeen } from "~/lib/hooks";
import { FormDialog } from "~/ui/Dialog";
import { Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { follow, type Place } from "./draft";
import { useRuleCheck } from "./queries";
import { Replay } from "./Replay";
import css from "./rules.module.css";
import { describeMatches, Summary } from "./Summary";

const EFFECTS: Record<Outcome, string> = {
  allow: "Calls that only this rule allows will wait for a person again, unless they are reads.",
  ask: "Calls that only this rule holds may run without asking.",
  block: "Calls that only this rule blocks will no longer be refused.",
};

interface Props {
  listed: Result<"rule.list">;
  place: Place;
  onClose: () => void;
}

export function RemoveDialog({ listed: { rules, revision }, place, onClose }: Props) {
  const remove = useAction("rule.remove");
  const index = remove.isPending ? place.index : follow(place, rules);
  const isGone = index === undefined;
  const rule = (isGone || remove.isPending ? place.rules[place.index] : rules[index]) as RuleSpec;
  const number = (index ?? place.index) + 1;
  const tools = useRuleCheck(rule).data?.tools;
  const isSeen = useSeen(JSON.stringify(rule));
  const submit = () =>
    remove.run({ number, revision }, () => {
      toast("Removed the rule");
      onClose();
    });
  return (
    <FormDialog
      title={`Remove rule ${number}?`}
      description="This applies to the very next call."
      verb="Remove"
      danger
      wide
      startsOnCancel
      action={remove}
      disabled={isGone || !isSeen}
      onSubmit={submit}
      onClose={onClose}
    >
      <ol className={css.rules}>
        <li>
          <Summary number={number} rule={rule} />
        </li>
      </ol>
      {isGone ? (
        <Note>Someone else has removed it.</Note>
      ) : (
        <p className="wrap">
          {EFFECTS[rule.then]} <span className="muted">{tools && describeMatches(tools)}</span>
        </p>
      )}
      {!isGone && <Replay rules={rules.toSpliced(index, 1)} />}
    </FormDialog>
  );
}
