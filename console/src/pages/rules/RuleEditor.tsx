import { useAction } from "~/api/gateway";
import { useRuleCheck } from "~/api/hooks";
import type { Problem, RuleSpec } from "~/api/schema";
import type { Result } from "~/api/types";
import { count } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { Field, FieldRow, Form, Input, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { ErrorNote, Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { type Draft, ruleOf } from "./draft";
import { Warnings } from "./Warnings";

const OUTCOMES = { allow: "Allow", ask: "Ask", block: "Block" };

export interface Saved {
  rule?: RuleSpec;
  warnings: Problem[];
}

interface Props {
  /** That of the rule that it replaces, while that exists. */
  number?: number;
  draft: Draft;
  onDraft: (draft?: Draft) => void;
  onSaved: (saved: Saved) => void;
}

export function RuleEditor({ number, draft, onDraft, onSaved }: Props) {
  const add = useAction("rule.add");
  const update = useAction("rule.update");
  const saving = number ? update : add;
  const checked = useRuleCheck(ruleOf(useDebounced(draft, 250))).data;
  const faultIn = (key: "tools" | "clients" | "when") =>
    !!draft[key].trim() && checked?.fault?.key === key && checked.fault.message;
  const bind = (key: "tools" | "clients" | "when" | "reason") => ({
    value: draft[key],
    onValue: (text: string) => onDraft({ ...draft, [key]: text }),
  });
  const done = ({ rules, warnings = [] }: Result<"rule.add" | "rule.update">) => {
    toast(
      `Saved the rule${warnings.length > 0 ? `, with ${count(warnings.length, "warning")}` : ""}`,
    );
    onSaved({ rule: rules.at(number ? number - 1 : -1), warnings });
    onDraft();
  };
  const save = () => {
    const rule = ruleOf(draft);
    if (number) update.run({ number, rule, ifRule: draft.base }, done);
    else add.run({ rule }, done);
  };
  const selected = checked && !checked.fault && checked.tools;
  return (
    <Form className="grow" aria-label="Rule" onSubmit={save}>
      <Locked when={saving.isPending}>
        <Row>
          <h2 className="grow">{number ? `Rule ${number}` : "New rule"}</h2>
          <Segmented
            label="Outcome"
            options={OUTCOMES}
            value={draft.then}
            onValue={(then) => onDraft({ ...draft, then })}
          />
        </Row>
        {draft.base && !number && update.isIdle && (
          <Note tone="amber">
            Someone else has changed or removed this rule. Saving adds yours as a new one.
          </Note>
        )}
        <FieldRow>
          <Field
            label="Tools"
            error={faultIn("tools")}
            hint={selected ? describe(selected) : "Ids, globs or tags, with commas between."}
          >
            <Input
              mono
              required
              autoFocus
              placeholder="files.write_file, git.*"
              {...bind("tools")}
            />
          </Field>
          <Field label="Clients" optional error={faultIn("clients")} hint="Names or globs.">
            <Input mono placeholder="Every client" {...bind("clients")} />
          </Field>
        </FieldRow>
        <Field
          label="Condition"
          optional
          error={faultIn("when")}
          hint="CEL, over args, tool, client and subject."
        >
          <Textarea mono rows={2} placeholder='within(args.path, "docs")' {...bind("when")} />
        </Field>
        <Field
          label="Reason"
          optional
          hint="Shown to the approver, to an agent that is refused, and in the log."
        >
          <Input {...bind("reason")} />
        </Field>
        <ErrorNote error={saving.error} />
        <Row>
          <Button type="submit" variant="primary" busy={saving.isPending}>
            Save
          </Button>
          <Button onClick={() => onDraft()}>Cancel</Button>
        </Row>
        {/* Below the buttons, which would otherwise move as a person reaches for them. */}
        <Warnings warnings={checked?.warnings} />
      </Locked>
    </Form>
  );
}

function describe(tools: string[]): string {
  if (tools.length === 0) return "No tool matches at present.";
  return `${count(tools.length, "tool")}: ${visible(tools.slice(0, 2).join(", "))}${tools.length > 2 ? ", …" : ""}`;
}
