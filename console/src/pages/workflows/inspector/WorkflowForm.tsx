import type { WorkflowAnalysis } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Field, Input, Textarea } from "~/ui/form";
import { Facts } from "~/ui/layout";

import { useEditor } from "../context";
import { LIMITS } from "../marks";
import { member, nameOf, typeName } from "../model/definition";
import { set, withMember } from "../model/edits";
import { fieldsIn } from "../model/nodes";
import { ValueInput } from "../ValueInput";
import { Hosts, Secrets, Tools } from "./declarations";
import css from "./inspector.module.css";
import { Group } from "./parts";

export function WorkflowForm({ analysis }: { analysis: WorkflowAnalysis }) {
  const { id, definition, readOnly, edit } = useEditor();
  return (
    <>
      <fieldset className={css.group} disabled={readOnly}>
        <Field label="Name">
          <Input value={definition.name} onValue={(name) => edit(set({ name }), "name")} />
        </Field>
        <Field label="Description">
          <Textarea
            rows={2}
            placeholder="Agents read this to decide when to call it."
            value={definition.description ?? ""}
            onValue={(description) => edit(set({ description }), "description")}
          />
        </Field>
      </fieldset>
      <Group title="As agents see it">
        <Facts
          facts={{
            Tool: <code>workflow.{id}</code>,
            Takes: Boolean(analysis.inputSchema) && <Signature schema={analysis.inputSchema} />,
            Gives: Boolean(analysis.outputSchema) && <Signature schema={analysis.outputSchema} />,
          }}
        />
      </Group>
      <Tools />
      <Hosts />
      <Secrets />
      <Limits />
    </>
  );
}

function Signature({ schema }: { schema: unknown }) {
  const fields = fieldsIn(schema);
  if (fields.length === 0) return <span className="muted">No fields</span>;
  return fields.map((field) => (
    <p key={field.name}>
      <code>{visible(nameOf(field))}</code>{" "}
      <span className="muted small">
        {typeName(field)}
        {field.optional && ", optional"}
      </span>
    </p>
  ));
}

function Limits() {
  const { definition, edit } = useEditor();
  const { limits } = definition;
  // A key that is no limit is listed too, so that it can be cleared.
  const keys = new Set([...LIMITS.keys(), ...Object.keys(limits ?? {})]);
  const change = (key: string, value: unknown) =>
    edit(set({ limits: withMember(limits, key, value === "" ? undefined : value) }), key);
  return (
    <Group title="Limits of one run">
      {[...keys].map((key) => {
        const [label, byDefault] = LIMITS.get(key) ?? [visible(key)];
        return (
          <label key={key} className={css.pair}>
            <span className="truncate">{label}</span>
            <ValueInput
              field={{ type: "number" }}
              inputMode="numeric"
              placeholder={byDefault?.toString()}
              value={member(limits, key)}
              onValue={(value) => change(key, value)}
            />
          </label>
        );
      })}
    </Group>
  );
}
