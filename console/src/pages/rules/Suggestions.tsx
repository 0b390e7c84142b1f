import type { RuleSpec } from "~/api/schema";
import type { Result } from "~/api/types";
import { count } from "~/lib/format";
import { Button } from "~/ui/Button";
import { Row, Section } from "~/ui/layout";

import { SUGGESTION_DAYS } from "./history";
import css from "./rules.module.css";
import { Summary } from "./Summary";

interface Props {
  suggested: Result<"rule.suggest">;
  disabled: boolean;
  /** Absent for an operator who cannot add rules. */
  onTake?: (rule: RuleSpec) => void;
}

export function Suggestions({ suggested: { questions, suggestions }, disabled, onTake }: Props) {
  return (
    <Section
      title="Suggestions"
      hint={`From the ${count(questions, "question")} answered with a yes in the last ${SUGGESTION_DAYS} days. None matches a call that was denied.`}
    >
      <ul className={css.rules} aria-label="Suggestions">
        {suggestions.map(({ rule, saved }, index) => (
          <li key={index} className={css.suggestion}>
            <Summary rule={rule} />
            <Row className={css.saves}>
              <span className="muted grow">Would have saved {count(saved, "question")}</span>
              {onTake && (
                <Button disabled={disabled} onClick={() => onTake(rule)}>
                  Review
                </Button>
              )}
            </Row>
          </li>
        ))}
      </ul>
    </Section>
  );
}
