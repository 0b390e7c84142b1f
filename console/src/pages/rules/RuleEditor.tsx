import type { Problem, RuleSpec } from "~/api/schema";
import { count } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { sameJson } from "~/lib/json";
import { isEquivalent } from "~/lib/merge";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { ConflictNote, ValueChange } from "~/ui/ConflictNote";
import { withLabels } from "~/ui/errors";
import { Field, FieldRow, Form, Input, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { ErrorNote, Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { type Fields, LABELS } from "./draft";
import { useRuleCheck } from "./queries";
import { Replay } from "./Replay";
import { describeMatches } from "./Summary";
import type { RuleEdit } from "./useRuleEdit";
import { describeWarning } from "./Warnings";

const OUTCOMES = { allow: "Allow", ask: "Ask", block: "Block" };

export interface Saved {
  rule?: RuleSpec;
  number: number;
  warnings: Problem[];
}

interface Props {
  rules: RuleSpec[];
  edit: RuleEdit;
  onSaved: (saved: Saved) => void;
}

export function RuleEditor({ rules, edit, onSaved }: Props) {
  const { index, draft, rule, saving } = edit;
  const asked = useDebounced(rule, 250);
  const check = useRuleCheck(asked);
  // What was said of an earlier text may have been mended since.
  const checked = sameJson(asked, rule) && !check.isPlaceholderData ? check.data : undefined;

  const bind = (key: Exclude<keyof Fields, "then">) => ({
    value: draft.value[key],
    onValue: (text: string) => edit.change({ [key]: text }),
  });
  const remarks = (key: "tools" | "clients" | "when") => ({
    error:
      !!draft.value[key].trim() &&
      checked?.fault?.key === key &&
      withLabels(checked.fault.message, key, LABELS),
    warning: checked?.warnings
      .filter((warning) => warning.key === key)
      .map(describeWarning)
      .join("\n"),
  });
  const save = () =>
    edit.save(({ rules: now, warnings = [] }, saved) => {
      const more = warnings.length > 0 ? `, with ${count(warnings.length, "warning")}` : "";
      toast(`Saved the rule${more}`);
      onSaved({ rule: saved, number: index === undefined ? now.length : index + 1, warnings });
    });
  const twin = saving.isPending
    ? -1
    : rules.findIndex((other, at) => at !== index && isEquivalent(other, rule));
  const selected = check.data && !check.data.fault && check.data.tools;

  return (
    <Form className="grow" aria-label="Rule" onSubmit={save}>
      <Locked when={saving.isPending}>
        <Row>
          <h2 className="grow">{index === undefined ? "New rule" : `Rule ${index + 1}`}</h2>
          <Segmented
            label={LABELS.then}
            options={OUTCOMES}
            value={draft.value.then}
            onValue={(then) => edit.change({ then })}
          />
        </Row>
        {edit.isGone && (
          <Note tone="amber">Someone else has removed this rule. Saving adds yours anew.</Note>
        )}
        {draft.conflict && (
          <ConflictNote
            what="rule"
            conflict={draft.conflict}
            describe={({ path: [key], ...change }) => (
              <ValueChange label={LABELS[key as keyof Fields]} {...change} />
            )}
          />
        )}
        <FieldRow>
          <Field
            label={LABELS.tools}
            {...remarks("tools")}
            hint={selected ? describeMatches(selected) : "Ids, globs or tags, with commas between."}
          >
            <Input
              mono
              required
              autoFocus
              placeholder="files.write_file, git.*"
              {...bind("tools")}
            />
          </Field>
          <Field label={LABELS.clients} optional {...remarks("clients")} hint="Names or globs.">
            <Input mono placeholder="Every client" {...bind("clients")} />
          </Field>
        </FieldRow>
        <Field
          label={LABELS.when}
          optional
          {...remarks("when")}
          hint="CEL, over args, tool, client, subject and folder. Not every session has a folder: has_folder tells. is_protected(path) is true for files that configure agents, hooks and CI."
        >
          <Textarea mono rows={2} placeholder='within(args.path, "docs")' {...bind("when")} />
        </Field>
        <Field
          label={LABELS.reason}
          optional
          hint="Shown to the approver, to an agent that is refused, and in the log."
        >
          <Input {...bind("reason")} />
        </Field>
        {edit.isTried && (draft.isDirty || edit.isGone) && <Replay rules={edit.tried} />}
        {!draft.conflict && <ErrorNote error={saving.error} labels={LABELS} />}
        <Row wrap>
          <Button
            type="submit"
            variant="primary"
            busy={saving.isPending}
            disabled={!!draft.conflict}
          >
            Save
          </Button>
          <Button onClick={edit.close}>Cancel</Button>
          {twin >= 0 && <span className="muted">Rule {twin + 1} already says the same.</span>}
        </Row>
      </Locked>
    </Form>
  );
}
