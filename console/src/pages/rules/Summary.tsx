import type { Problem, RuleSpec } from "~/api/schema";
import { visible } from "~/lib/visible";
import { describeTools, isStandIn } from "~/pages/tools/standIns";
import { OutcomeBadge } from "~/ui/Badge";
import { Row, Stack } from "~/ui/layout";

import css from "./rules.module.css";
import { Warnings } from "./Warnings";

interface Props {
  /** Absent for one that is only suggested. */
  number?: number;
  rule: RuleSpec;
  warnings?: Problem[];
}

export function Summary({ number, rule, warnings }: Props) {
  const chips = (texts: string[]) =>
    texts.map((text, index) => (
      <code key={index} className={css.chip}>
        {visible(text)}
      </code>
    ));
  return (
    <>
      {number && <span className={css.number}>{number}</span>}
      <span className={css.outcome}>
        <OutcomeBadge outcome={rule.then} />
      </span>
      <Stack gap={6} className={css.summary}>
        <Row gap={6} wrap>
          {chips(rule.tools)}
          <span className="muted">{rule.clients ? "for" : "for every client"}</span>
          {chips(rule.clients ?? [])}
        </Row>
        {rule.when && (
          <p>
            <span className="muted">when</span>{" "}
            <code className={css.when}>{visible(rule.when)}</code>
          </p>
        )}
        {rule.reason && <p className="muted">“{visible(rule.reason)}”</p>}
        {rule.added_by && (
          <p className="muted">
            Added by <code>toolcrib {rule.added_by}</code>
          </p>
        )}
        <Warnings warnings={warnings} />
      </Stack>
    </>
  );
}

export function describeMatches(ids: string[]): string {
  if (ids.length === 0) return "No tool matches at present.";
  const tools = ids.filter((id) => !isStandIn(id));
  const first = visible(tools.slice(0, 2).join(", "));
  return `${describeTools(ids)}${first && `: ${first}`}${tools.length > 2 ? ", …" : ""}`;
}
