import type { Property } from "~/lib/jsonSchema";
import { visible } from "~/lib/visible";
import { Segmented } from "~/ui/choices";
import { Field, Select, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Note } from "~/ui/states";

import type { Fixed } from "./draft";
import css from "./shaping.module.css";
import { blankFor, mismatchOf, retyped, typedOf, valueOf } from "./values";

const MAX_DESCRIPTION = 300;

const REACHES = [
  ["free", "Free"],
  ["tool", "Fixed for this tool"],
  ["source", "Fixed for every tool"],
] as const;

interface Props {
  name: string;
  /** Absent if the schema does not name it. */
  argument?: Property;
  fixed?: Fixed;
  /** What the source fixes it to for every tool, as saved. */
  shared: unknown;
  onFixed: (fixed?: Fixed) => void;
}

/** One argument: whether it is fixed, for which tools, and to what. */
export function FixedArgument({ name, argument, fixed, shared, onFixed }: Props) {
  const label = visible(name);
  const start = fixed ?? (shared === undefined ? blankFor(argument) : typedOf(shared));
  const about = argument
    ? [
        argument.type,
        argument.isRequired && "required",
        argument.description?.slice(0, MAX_DESCRIPTION),
      ]
    : ["The tool’s schema does not name it."];
  return (
    <li aria-label={label}>
      <Row wrap>
        <div className={css.about}>
          <code>{label}</code>
          <p className="muted small">{visible(about.filter(Boolean).join(" · "))}</p>
        </div>
        <Select
          aria-label={`Who sets ${label}`}
          options={REACHES}
          value={!fixed ? "free" : fixed.isShared ? "source" : "tool"}
          onValue={(reach) =>
            onFixed(reach === "free" ? undefined : { ...start, isShared: reach === "source" })
          }
        />
      </Row>
      {fixed && <Value label={label} argument={argument} fixed={fixed} onFixed={onFixed} />}
      {shared !== undefined && !fixed && (
        <Note tone="amber">This also frees it for the source’s other tools.</Note>
      )}
      {shared !== undefined && fixed?.isShared === false && (
        <p className="muted small wrap">
          The source’s other tools keep <code>{visible(JSON.stringify(shared))}</code>.
        </p>
      )}
    </li>
  );
}

type ValueProps = Pick<Props, "argument" | "onFixed"> & { label: string; fixed: Fixed };

function Value({ label, argument, fixed, onFixed }: ValueProps) {
  const { value, error } = valueOf(fixed);
  const choices = argument?.type === "boolean" ? [true, false] : (argument?.choices ?? []);
  const offered = choices.filter((it) => it !== null).map(typedOf);
  const chosen = offered.findIndex((it) => it.text === fixed.text && it.isJson === fixed.isJson);
  // A saved value that is none of the choices, such as a variable, stays as it is typed.
  if (offered.length > 0 && (chosen >= 0 || !fixed.text)) {
    return (
      <Field label={`Value of ${label}`}>
        <Select
          required
          options={[
            ...(chosen < 0 ? [["", "Choose"] as const] : []),
            ...offered.map(({ text }, at) => [`${at}`, text] as const),
          ]}
          value={chosen < 0 ? "" : `${chosen}`}
          onValue={(at) => onFixed({ ...fixed, ...offered[Number(at)] })}
        />
      </Field>
    );
  }
  return (
    <Field
      label={`Value of ${label}`}
      error={!!fixed.text && error}
      warning={argument && !error ? mismatchOf(value, argument) : undefined}
    >
      <div className={css.value}>
        <Textarea
          mono
          rows={1}
          value={fixed.text}
          onValue={(text) => onFixed({ ...fixed, text })}
        />
        <Segmented
          label={`Notation of ${label}`}
          options={{ text: "Text", json: "JSON" }}
          value={fixed.isJson ? "json" : "text"}
          onValue={(it) => onFixed({ ...fixed, ...retyped(fixed, it === "json") })}
        />
      </div>
    </Field>
  );
}
