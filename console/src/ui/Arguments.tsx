import { type ReactNode, useMemo, useState } from "react";

import type { ArgumentEdit } from "~/api/schema";
import { visible } from "~/lib/visible";

import { type Part, partsOf } from "./argumentParts";
import { Segmented } from "./choices";
import { Diff, JsonView, PlainText } from "./code";
import { Section, Stack } from "./layout";

interface Props {
  value: unknown;
  /** The change to a file that the gateway has read. It is shown first. */
  diff?: string | null;
  /** The changes that the arguments describe. */
  edits?: ArgumentEdit[];
  hint?: ReactNode;
  /** What the JSON view shows, where `value` is only read from it. */
  exact?: unknown;
}

const NO_EDITS: ArgumentEdit[] = [];

/** A call's arguments, with edits as diffs and long text as text. The exact JSON is a click away. */
export function Arguments({ value, diff, edits = NO_EDITS, hint, exact = value }: Props) {
  const parts = useMemo(() => partsOf(value, edits), [value, edits]);
  const hasParts = parts.length > 0;
  const options = {
    ...(diff && { diff: "Diff" }),
    ...(hasParts && { parts: edits.length > 0 ? "Diff" : "Text" }),
    json: hasParts ? "JSON" : "Arguments",
  };
  const [chosen, choose] = useState<string>();
  const [first, second] = Object.keys(options);
  const view = chosen ?? first ?? "json";
  return (
    <Section
      title={view === "diff" ? "Changes" : "Arguments"}
      hint={hint}
      actions={second && <Segmented label="Show" value={view} options={options} onValue={choose} />}
    >
      {view === "diff" && diff && <Diff label="Diff" diff={diff} />}
      {view === "json" && <JsonView label="Arguments" value={exact} />}
      {view === "parts" && (
        <Stack gap={14} role="group" aria-label="Arguments">
          {parts.map((part, index) => (
            <PartView key={index} part={part} />
          ))}
        </Stack>
      )}
    </Section>
  );
}

const ORIGINS: Record<ArgumentEdit["kind"], string> = {
  replace: "Old and new text as the agent sent them. No file was read.",
  write: "The text as the agent sent it. What the file holds now was not read.",
  patch: "A patch as the agent sent it. No file was read.",
};

function PartView({ part }: { part: Part }) {
  if (part.kind === "values") return <JsonView label="Values" value={part.values} />;
  const name = visible(part.name);
  return (
    <Stack gap={4}>
      <code className="wrap">{name}</code>
      {part.kind === "text" ? (
        <PlainText label={name} text={part.text} />
      ) : (
        <>
          <p className="muted small">{ORIGINS[part.edit.kind]}</p>
          <Diff
            label={`Diff of ${name}`}
            diff={part.edit.diff}
            form={part.edit.kind === "patch" ? "patch" : "lines"}
          />
        </>
      )}
    </Stack>
  );
}
