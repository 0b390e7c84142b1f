import { useState } from "react";

import { count } from "~/lib/format";
import type { Property } from "~/lib/jsonSchema";
import { own, without } from "~/lib/records";
import { Button } from "~/ui/Button";
import { Row, Section } from "~/ui/layout";

import type { Fixed } from "./draft";
import { FixedArgument } from "./FixedArgument";
import css from "./shaping.module.css";

const SHOWN_AT_ONCE = 50;

interface Props {
  /** Those of the source's own schema. */
  known: Property[];
  saved: Record<string, Fixed>;
  fixed: Record<string, Fixed>;
  /** What the source fixes for every tool, as saved. */
  shared: Record<string, unknown>;
  onFixed: (fixed: Record<string, Fixed>) => void;
}

/** A tool's arguments, and any others that are fixed for it. */
export function FixedArguments({ known, saved, fixed, shared, onFixed }: Props) {
  const [limit, setLimit] = useState(SHOWN_AT_ONCE);
  const byName = new Map(known.map((it) => [it.name, it]));
  const first = [...byName.keys()].slice(0, limit);
  const names = [...new Set([...first, ...Object.keys({ ...saved, ...fixed })])];
  const left = known.length - names.filter((name) => byName.has(name)).length;
  return (
    <Section
      title="Arguments"
      hint="Agents neither see nor send a fixed argument. Rules, approvers and the log see its value."
    >
      {names.length === 0 ? (
        <p className="muted">Its schema names no arguments.</p>
      ) : (
        <ul className={css.arguments} aria-label="Arguments">
          {names.map((name) => (
            <FixedArgument
              key={name}
              name={name}
              argument={byName.get(name)}
              fixed={own(fixed, name)}
              shared={own(shared, name)}
              onFixed={(it) => onFixed(it ? { ...fixed, [name]: it } : without(fixed, name))}
            />
          ))}
        </ul>
      )}
      {left > 0 && (
        <Row>
          <Button data-repeats onClick={() => setLimit(limit * 4)}>
            Show more
          </Button>
          <span className="muted">{count(left, "more argument")}</span>
        </Row>
      )}
      {Object.keys(fixed).length > 0 && (
        <p className="muted small">
          Text can hold <code>{"${session:folder}"}</code>, <code>{"${VARIABLE}"}</code> and{" "}
          <code>{"${secret:name}"}</code>. Of a secret, rules and the log see only the reference.
          Write <code>{"$${"}</code> for a literal <code>{"${"}</code>.
        </p>
      )}
    </Section>
  );
}
