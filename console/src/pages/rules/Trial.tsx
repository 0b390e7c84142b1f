import clsx from "clsx";
import { Ban, CircleCheck, Hand } from "lucide-react";
import { useMemo, useState } from "react";

import { useClients, useRuleTrial, useTools } from "~/api/hooks";
import type { RuleSpec } from "~/api/schema";
import type { Result } from "~/api/types";
import { capitalize } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { parseObject, sameJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { OUTCOME_TONES } from "~/ui/Badge";
import { JsonView } from "~/ui/code";
import { Field, Input, Select, SuggestInput, Textarea } from "~/ui/form";
import { Section, Stack } from "~/ui/layout";
import { ErrorNote } from "~/ui/states";
import tones from "~/ui/tones.module.css";

import css from "./rules.module.css";

const VERDICTS = {
  allow: [CircleCheck, "It would run"],
  ask: [Hand, "It would wait for a person"],
  block: [Ban, "It would be refused"],
} as const;

/** Shows, as a person types, what `rules` would make of a call. Nothing is run or recorded. */
export function Trial({ rules, isDraft }: { rules: RuleSpec[]; isDraft: boolean }) {
  const known = useClients().data;
  const clients = known?.map(({ name }) => name) ?? [];
  const catalog = useTools().data;
  const ids = useMemo(() => catalog?.map(({ id }) => id) ?? [], [catalog]);
  const [chosen, setChosen] = useState<string>();
  const [tool, setTool] = useState("");
  const [text, setText] = useState("");
  const client = chosen ?? clients[0];
  const [typedSubject, setSubject] = useState("");
  const asksWho = known?.some((it) => it.name === client && it.settings.claims);
  const subject = asksWho ? typedSubject.trim() : undefined;
  const { value, error } = parseObject(text);
  const question = useDebounced(
    client && tool && value ? { rules, client, subject, tool, arguments: value } : null,
  );
  const trial = useRuleTrial(question);
  return (
    <Section
      title="Try a call"
      hint={isDraft ? "Against the rules with your unsaved edit." : "Nothing is run or recorded."}
    >
      <Stack>
        <Field label="Client" hint={known?.length === 0 && "Add a client first."}>
          <Select options={clients} disabled={!client} value={client ?? ""} onValue={setChosen} />
        </Field>
        {asksWho && (
          <Field label="Subject" optional>
            <Input value={typedSubject} onValue={setSubject} />
          </Field>
        )}
        <Field label="Tool">
          <SuggestInput mono placeholder={ids[0]} options={ids} value={tool} onValue={setTool} />
        </Field>
        <Field label="Arguments" error={error}>
          <Textarea
            mono
            rows={4}
            placeholder='{ "path": "docs/index.md" }'
            value={text}
            onValue={setText}
          />
        </Field>
        <Stack role="status" aria-label="Verdict">
          {question && trial.data && <Verdict explanation={trial.data} sent={question.arguments} />}
          <ErrorNote error={trial.error} />
        </Stack>
      </Stack>
    </Section>
  );
}

function Verdict({ explanation, sent }: { explanation: Result<"rule.try">; sent: unknown }) {
  const { outcome, reasons, arguments: seen } = explanation;
  const [Icon, headline] = VERDICTS[outcome];
  return (
    <>
      <div className={clsx(css.verdict, tones[OUTCOME_TONES[outcome]])}>
        <strong>
          <Icon /> {headline}
        </strong>
        {reasons.map((reason, index) => (
          <p key={index}>{visible(capitalize(reason))}</p>
        ))}
      </div>
      {!sameJson(seen, sent) && (
        <Section title="As the rules saw them">
          <JsonView label="Resolved arguments" value={seen} />
        </Section>
      )}
    </>
  );
}
