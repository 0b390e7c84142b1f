import { Pencil, Plus, Scale, Trash2 } from "lucide-react";
import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import { useRules } from "~/api/hooks";
import type { Problem, RuleSpec } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { OutcomeBadge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { FormDialog } from "~/ui/Dialog";
import { Row, Stack } from "~/ui/layout";
import { Body, Page, WithPanel } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { toast } from "~/ui/toast";
import { UnsavedGuard } from "~/ui/UnsavedGuard";

import { type Draft, draftOf, ruleOf } from "./draft";
import { RuleEditor, type Saved } from "./RuleEditor";
import css from "./rules.module.css";
import { Trial } from "./Trial";
import { Warnings } from "./Warnings";

export default function RulesPage() {
  return <Loaded query={useRules()}>{(rules) => <Rules rules={rules} />}</Loaded>;
}

function Rules({ rules }: { rules: RuleSpec[] }) {
  const mayEdit = useCan()("rule.update");
  const [draft, setDraft] = useState<Draft>();
  const [saved, setSaved] = useState<Saved>();
  const [doomed, setDoomed] = useState<{ number: number; ifRule: RuleSpec }>();
  const remove = useAction("rule.remove");
  // By content, since numbers move when someone removes a rule. Without a place, it is a new rule.
  const place = rules.findIndex((rule) => sameJson(rule, draft?.base));
  const tried = !draft
    ? rules
    : place < 0
      ? [...rules, ruleOf(draft)]
      : rules.with(place, ruleOf(draft));

  const editor = draft && (
    <li key="editor" className={css.editing}>
      <RuleEditor
        number={place < 0 ? undefined : place + 1}
        draft={draft}
        onDraft={setDraft}
        onSaved={setSaved}
      />
    </li>
  );
  const items = rules.map((rule, index) =>
    index === place ? (
      editor
    ) : (
      <li key={index}>
        <Summary
          number={index + 1}
          rule={rule}
          warnings={sameJson(rule, saved?.rule) ? saved?.warnings : []}
        />
        {mayEdit && (
          <Row gap={0}>
            <IconButton
              label={`Edit rule ${index + 1}`}
              icon={Pencil}
              disabled={!!draft}
              onClick={() => setDraft(draftOf(rule))}
            />
            <IconButton
              label={`Remove rule ${index + 1}`}
              icon={Trash2}
              onClick={() => setDoomed({ number: index + 1, ifRule: rule })}
            />
          </Row>
        )}
      </li>
    ),
  );
  const add = mayEdit && (
    <Button variant="primary" icon={Plus} disabled={!!draft} onClick={() => setDraft(draftOf())}>
      New rule
    </Button>
  );
  const isEmpty = rules.length === 0 && !draft;
  const closeRemoval = () => {
    setDoomed(undefined);
    remove.reset();
  };
  return (
    <Page
      title="Rules"
      description="Of the rules that match a call, the strictest wins: block, then ask, then allow."
      actions={!isEmpty && add}
    >
      <WithPanel label="Try a call" panel={<Trial rules={tried} isDraft={!!draft} />}>
        {!isEmpty ? (
          <Body>
            <ol className={css.rules} aria-label="Rules">
              {place < 0 ? [...items, editor] : items}
            </ol>
          </Body>
        ) : (
          <Empty icon={Scale} title="No rules yet" action={add}>
            Without rules, reads run and everything else asks. A rule can approve a write in
            advance, or hold or block a call by its arguments.
          </Empty>
        )}
      </WithPanel>
      {doomed && (
        <FormDialog
          title={`Remove rule ${doomed.number}?`}
          description="This applies to the very next call."
          verb="Remove"
          danger
          action={remove}
          onSubmit={() =>
            remove.run(doomed, () => {
              toast("Removed the rule");
              // The warnings name their rule by a number that may have moved.
              setSaved(undefined);
              closeRemoval();
            })
          }
          onClose={closeRemoval}
        />
      )}
      <UnsavedGuard when={!!draft && !sameJson(draft, draftOf(draft.base))} />
    </Page>
  );
}

interface SummaryProps {
  number: number;
  rule: RuleSpec;
  warnings?: Problem[];
}

function Summary({ number, rule, warnings }: SummaryProps) {
  const chips = (texts: string[]) =>
    texts.map((text, index) => (
      <code key={index} className={css.chip}>
        {visible(text)}
      </code>
    ));
  return (
    <>
      <span className={css.number}>{number}</span>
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
        <Warnings warnings={warnings} />
      </Stack>
    </>
  );
}
