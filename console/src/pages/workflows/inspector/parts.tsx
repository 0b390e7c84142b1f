// What the inspector's forms are made of.

import { Plus, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useState } from "react";

import { IconButton } from "~/ui/Button";
import { Form, SuggestInput } from "~/ui/form";
import { Row } from "~/ui/layout";

import { useEditor } from "../context";
import { shapeHint, ValueInput } from "../ValueInput";
import css from "./inspector.module.css";

interface GroupProps {
  title: string;
  hint?: ReactNode;
  /** Left out for an operator who may only read. */
  action?: ReactNode;
  /** Its controls stay usable for such an operator, since they do more than edit. */
  keepsControls?: boolean;
  children?: ReactNode;
}

export function Group({ title, hint, action, keepsControls, children }: GroupProps) {
  const { readOnly } = useEditor();
  return (
    <fieldset className={css.group} aria-label={title} disabled={readOnly && !keepsControls}>
      <div className={css.groupHead}>
        <h3 className="grow">{title}</h3>
        {!readOnly && action}
      </div>
      {children}
      {hint && <p className="muted small">{hint}</p>}
    </fieldset>
  );
}

export function RemoveButton({ what, onClick }: { what: string; onClick: () => void }) {
  return (
    !useEditor().readOnly && <IconButton label={`Remove ${what}`} icon={X} onClick={onClick} />
  );
}

/** A value that is part of the workflow, with how to write it. */
export function FixedValue({
  schema,
  ...rest
}: ComponentProps<typeof ValueInput> & { schema?: unknown }) {
  const id = useId();
  const hint = shapeHint(rest.field, schema);
  return (
    <>
      <ValueInput aria-describedby={hint && id} {...rest} />
      {hint && (
        <p id={id} className="muted small wrap">
          {hint}
        </p>
      )}
    </>
  );
}

interface AddProps {
  what: string;
  placeholder: string;
  options?: string[];
  onAdd: (name: string) => void;
}

/** Adds to a list by name. Leaving the field adds too, so that what was typed is not left behind. */
export function AddByName({ what, placeholder, options = [], onAdd }: AddProps) {
  const [name, setName] = useState("");
  if (useEditor().readOnly) return null;
  const add = () => {
    if (name.trim()) onAdd(name.trim());
    setName("");
  };
  return (
    <Form onSubmit={add} data-own-undo={name ? "" : undefined}>
      <Row gap={4}>
        <SuggestInput
          mono
          aria-label={`New ${what}`}
          placeholder={placeholder}
          options={options}
          value={name}
          onValue={setName}
          onBlur={add}
        />
        <IconButton type="submit" label={`Add the ${what}`} icon={Plus} />
      </Row>
    </Form>
  );
}
