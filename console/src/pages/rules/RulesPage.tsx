import { Pencil, Plus, Scale, Trash2 } from "lucide-react";
import { useState } from "react";

import { useCan, useMethod } from "~/api/gateway";
import type { Result } from "~/api/types";
import { sameJson } from "~/lib/json";
import { Button, IconButton } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { Body, Page, WithPanel } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { UnsavedGuard } from "~/ui/UnsavedGuard";

import type { Place } from "./draft";
import { useRuleSuggestions } from "./history";
import { RemoveDialog } from "./RemoveDialog";
import { RuleEditor, type Saved } from "./RuleEditor";
import css from "./rules.module.css";
import { Suggestions } from "./Suggestions";
import { Summary } from "./Summary";
import { Trial } from "./Trial";
import { useRuleEdit } from "./useRuleEdit";

export default function RulesPage() {
  const query = useMethod("rule.list", {});
  return <Loaded query={query}>{(listed) => <Rules listed={listed} />}</Loaded>;
}

function Rules({ listed }: { listed: Result<"rule.list"> }) {
  const { rules } = listed;
  const mayEdit = useCan()("rule.update");
  const edit = useRuleEdit(listed);
  const [saved, setSaved] = useState<Saved>();
  const [removing, setRemoving] = useState<Place>();
  const suggested = useRuleSuggestions(listed.revision).data;

  const editor = edit.isOpen && (
    <li key="editor" className={css.editing}>
      <RuleEditor rules={rules} edit={edit} onSaved={setSaved} />
    </li>
  );
  const items = rules.map((rule, index) => {
    if (index === edit.index) return editor;
    const number = index + 1;
    // The warnings name their rule by its number.
    const isJustSaved = saved?.number === number && sameJson(rule, saved.rule);
    return (
      <li key={index}>
        <Summary number={number} rule={rule} warnings={isJustSaved ? saved.warnings : []} />
        {mayEdit && (
          <Row gap={0}>
            <IconButton
              label={`Edit rule ${number}`}
              icon={Pencil}
              disabled={edit.isOpen}
              onClick={() => edit.open(index)}
            />
            <IconButton
              label={`Remove rule ${number}`}
              icon={Trash2}
              onClick={() => setRemoving({ rules, index })}
            />
          </Row>
        )}
      </li>
    );
  });
  const add = mayEdit && (
    <Button variant="primary" icon={Plus} disabled={edit.isOpen} onClick={() => edit.open()}>
      New rule
    </Button>
  );
  const suggestions = !!suggested?.suggestions.length && (
    <Suggestions
      suggested={suggested}
      disabled={edit.isOpen}
      onTake={mayEdit ? edit.openSuggested : undefined}
    />
  );
  const empty = (
    <Empty icon={Scale} title="No rules yet" action={add}>
      Without rules, reads run and everything else asks. A rule can approve a write in advance, or
      hold or block a call by its arguments.
    </Empty>
  );
  const isEmpty = rules.length === 0 && !edit.isOpen;
  return (
    <Page
      title="Rules"
      description="Of the rules that match a call, the strictest wins: block, then ask, then allow."
      actions={!isEmpty && add}
    >
      <WithPanel label="Try a call" panel={<Trial rules={edit.tried} isDraft={edit.isTried} />}>
        {!isEmpty ? (
          <Body>
            <ol className={css.rules} aria-label="Rules">
              {edit.index === undefined ? [...items, editor] : items}
            </ol>
            {suggestions}
          </Body>
        ) : suggestions ? (
          <Body>
            {empty}
            {suggestions}
          </Body>
        ) : (
          empty
        )}
      </WithPanel>
      {removing && (
        <RemoveDialog listed={listed} place={removing} onClose={() => setRemoving(undefined)} />
      )}
      <UnsavedGuard when={edit.draft.isDirty} onDiscard={edit.close} />
    </Page>
  );
}
