import { Check, ChevronDown } from "lucide-react";

import type { Approval, Decision, SimilarScope } from "~/api/schema";
import { formatCaller, projectOf } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button, IconButton } from "~/ui/Button";
import { Menu, MenuItem, MenuLabel } from "~/ui/Menu";

import css from "./DecisionBar.module.css";
import { useChoiceKeys } from "./useChoiceKeys";

const SPANS = { "15 minutes": 900, "1 hour": 3600, "8 hours": 28_800, "7 days": 604_800 };

export interface Choice {
  decision: Decision;
  scope?: SimilarScope;
  forSeconds?: number;
  /** Said once it has been made. */
  done: string;
}

interface Props {
  approval: Approval;
  deny: Choice;
  disabled: boolean;
  onChoice: (choice: Choice) => void;
}

/** The buttons that decide a call, and their keys. */
export function Choices({ approval, deny, disabled, onChoice }: Props) {
  const [tool, caller] = [approval.tool, formatCaller(approval)];
  const where = approval.folder ? ` in ${visible(projectOf(approval.folder))}` : "";
  const during = (span: keyof typeof SPANS) =>
    onChoice({
      decision: "allow-tool",
      forSeconds: SPANS[span],
      done: `${caller} may use ${tool}${where} for ${span}. Guards still ask.`,
    });
  const actions = {
    a: () => onChoice({ decision: "allow-once", done: `Allowed ${tool} once for ${caller}` }),
    s: () =>
      onChoice({
        decision: "allow-always",
        done: `${caller} may always make this exact call${where}`,
      }),
    t: () => during("1 hour"),
    d: () => onChoice(deny),
  };
  const { isIdle, keyed } = useChoiceKeys(actions, disabled);

  return (
    <>
      <Button className={css.deny} variant="danger" {...keyed("d")}>
        Deny
      </Button>
      <div className={css.timed}>
        <Button title={`This tool${where}, with any arguments. Guards still ask.`} {...keyed("t")}>
          Allow tool for 1 h
        </Button>
        <Menu
          trigger={
            <IconButton
              variant="secondary"
              label="Allow for another time"
              icon={ChevronDown}
              disabled={!isIdle}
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
      <Button title={`This exact call${where}, until it is revoked`} {...keyed("s")}>
        Always allow
      </Button>
      <Button className={css.once} variant="primary" icon={Check} {...keyed("a")}>
        Allow once
      </Button>
    </>
  );
}
