import clsx from "clsx";
import { Ban, CircleCheck, Hand } from "lucide-react";
import { useMemo, useState } from "react";

import { useLink } from "~/api/gateway";
import { useClients, useTools } from "~/api/hooks";
import type { RuleSpec } from "~/api/schema";
import type { Params, Result } from "~/api/types";
import { useDebounced } from "~/lib/hooks";
import { parseObject, sameJson } from "~/lib/json";
import { OUTCOME_TONES } from "~/ui/Badge";
import { JsonView } from "~/ui/code";
import { FolderField } from "~/ui/FolderField";
import { Field, Input, Select, SuggestInput, Textarea } from "~/ui/form";
import { Section, Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { ErrorNote, Note } from "~/ui/states";
import tones from "~/ui/tones.module.css";

import { useRuleTrial } from "./queries";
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
  const [folder, setFolder] = useState("");
  const { value, error } = parseObject(text);
  const idOf = (typed: string) => (ids.includes(typed) ? typed : typed.trim());
  const question =
    client && tool.trim() && value
      ? {
          rules,
          client,
          subject,
          folder: folder.trim() || undefined,
          tool: idOf(tool),
          arguments: value,
        }
      : null;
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
        <FolderField
          value={folder}
          isExpected={rules.some(({ when }) => when?.includes("folder"))}
          onValue={setFolder}
        />
        <Stack role="status" aria-label="Verdict">
          {question && <Answer question={question} />}
        </Stack>
      </Stack>
    </Section>
  );
}

/** Only ever about the call that is on screen, and only while the gateway can tell of a change. */
function Answer({ question }: { question: Params<"rule.try"> }) {
  const asked = useDebounced(question);
  const { data, error, isPending } = useRuleTrial(asked);
  const isOnline = useLink().status === "online";
  if (!isOnline) return <Note tone="amber">No verdict, since the gateway cannot be reached.</Note>;
  if (!sameJson(asked, question) || isPending) return <p className="muted">Asking…</p>;
  if (error?.field === "rules") return <Note>Mend the rule to try a call against it.</Note>;
  if (error) return <ErrorNote error={error} />;
  return <Verdict explanation={data} sent={question.arguments} />;
}

function Verdict({ explanation, sent }: { explanation: Result<"rule.try">; sent: unknown }) {
  const { outcome, verdict, remark, reasons, arguments: seen } = explanation;
  const [Icon, headline] = VERDICTS[verdict];
  return (
    <>
      <div className={clsx(css.verdict, tones[OUTCOME_TONES[verdict]])}>
        <strong>
          <Icon /> {headline}
        </strong>
        {remark && (
          <p>
            <Message text={remark} />
          </p>
        )}
        {reasons.map((reason, index) => (
          <p key={index} className={clsx(verdict !== outcome && "muted")}>
            {verdict !== outcome && index === 0 && "Otherwise: "}
            <Message text={reason} />
          </p>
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
