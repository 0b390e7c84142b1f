// The fields of a source's forms. Each is bound to one key of a draft, or of a part of one.

import { ChevronRight } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";

import { Checkbox } from "~/ui/choices";
import { Field, Input, Textarea } from "~/ui/form";
import { Stack } from "~/ui/layout";

import css from "../sources.module.css";
import type { Draft } from "./draft";
import { type Fault, faultsIn } from "./faults";
import { LABELS, type Setting } from "./labels";

export interface Bound<T = Draft> {
  draft: T;
  faults: Fault[];
  disabled?: boolean;
  onDraft: (draft: T) => void;
}

export const partOf = <T, K extends keyof T & string>(form: Bound<T>, key: K): Bound<T[K]> => ({
  draft: form.draft[key],
  faults: faultsIn(form.faults, key),
  disabled: form.disabled,
  onDraft: (part) => form.onDraft({ ...form.draft, [key]: part }),
});

interface Props<T, K> {
  form: Bound<T>;
  name: K;
  hint?: ReactNode;
}

type TextProps<T, K> = Props<T, K> &
  Pick<ComponentProps<"input">, "required" | "placeholder" | "inputMode" | "type"> & {
    /** One item to a line. */
    lines?: boolean;
  };

export function TextSetting<K extends Setting, T extends Record<K, string>>(
  props: TextProps<T, K>,
) {
  const { form, name, hint, lines, ...rest } = props;
  const control = {
    mono: true,
    disabled: form.disabled,
    value: form.draft[name],
    onValue: (text: string) => form.onDraft({ ...form.draft, [name]: text }),
  };
  const error = faultsIn(form.faults, name)[0]?.text;
  return (
    <Field label={LABELS[name]} optional={!rest.required} hint={hint} error={error}>
      {lines ? (
        <Textarea rows={2} placeholder={rest.placeholder} {...control} />
      ) : (
        <Input {...rest} {...control} />
      )}
    </Field>
  );
}

export function SwitchSetting<K extends Setting, T extends Record<K, boolean>>(props: Props<T, K>) {
  const { form, name, hint } = props;
  return (
    <Checkbox
      hint={hint}
      checked={form.draft[name]}
      disabled={form.disabled}
      onChange={(isOn) => form.onDraft({ ...form.draft, [name]: isOn })}
    >
      {LABELS[name]}
    </Checkbox>
  );
}

interface FoldProps {
  title: string;
  form: Bound;
  /** The settings in it. It starts open if one of them is at fault. */
  keys: (keyof Draft)[];
  /** Said beside the title, if it differs from the defaults. */
  summary?: string | false;
  children: ReactNode;
}

/** Settings that few need. */
export function Fold({ title, form, keys, summary, children }: FoldProps) {
  const [isOpen, setOpen] = useState(keys.some((key) => faultsIn(form.faults, key).length > 0));
  return (
    <details
      className={css.fold}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight />
        {title}
        {summary && <span className="muted small truncate">{summary}</span>}
      </summary>
      {isOpen && <Stack>{children}</Stack>}
    </details>
  );
}
