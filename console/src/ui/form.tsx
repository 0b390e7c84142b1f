import clsx from "clsx";
import { ChevronDown, Search } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useId, useRef } from "react";

import { useHotkeys } from "~/lib/hotkeys";
import { visible } from "~/lib/visible";

import { Key } from "./Button";
import css from "./form.module.css";
import { Message } from "./Message";

type FormProps = Omit<ComponentProps<"form">, "onSubmit"> & { onSubmit: () => void };

export function Form({ onSubmit, className, ...rest }: FormProps) {
  return (
    <form
      {...rest}
      className={clsx(css.form, className)}
      onSubmit={(event) => {
        event.preventDefault();
        // React would carry it out of a dialog, to a form on the page behind.
        event.stopPropagation();
        onSubmit();
      }}
    />
  );
}

/** What ties the control inside a `Field` to its label, hint and error. */
const FieldContext = createContext({});

interface FieldProps {
  label: ReactNode;
  hint?: ReactNode;
  error?: string | false;
  /** A likely slip, which does not stop the form. */
  warning?: string;
  optional?: boolean;
  children: ReactNode;
}

export function Field({ label, hint, error, warning, optional, children }: FieldProps) {
  const id = useId();
  const remark = error || warning;
  const ties = { id, "aria-describedby": `${id}-note`, "aria-invalid": Boolean(error) };
  return (
    <div className={css.field}>
      <div>
        <label htmlFor={id}>{label}</label>
        {optional && <span className={css.optional}>optional</span>}
      </div>
      <FieldContext value={ties}>{children}</FieldContext>
      <div
        id={`${id}-note`}
        className={clsx(css.note, error ? css.error : warning && css.warning)}
        aria-live="polite"
      >
        {remark ? <Message text={remark} /> : hint}
      </div>
    </div>
  );
}

/** Fields side by side, where there is room. */
export function FieldRow({ children }: { children: ReactNode }) {
  return <div className={css.fieldRow}>{children}</div>;
}

interface Typed {
  mono?: boolean;
  onValue: (value: string) => void;
}

const VERBATIM = { autoComplete: "off", autoCapitalize: "off", spellCheck: false };

export function Input({ mono, onValue, className, ...rest }: Typed & ComponentProps<"input">) {
  return (
    <input
      {...VERBATIM}
      {...use(FieldContext)}
      className={clsx(css.control, mono && "mono", className)}
      onChange={(event) => onValue(event.target.value)}
      {...rest}
    />
  );
}

export function Textarea({ mono, onValue, rows = 3, ...rest }: Typed & ComponentProps<"textarea">) {
  return (
    <textarea
      {...VERBATIM}
      {...use(FieldContext)}
      rows={rows}
      style={{ minHeight: `calc(${rows}lh + 14px)` }}
      className={clsx(css.control, css.textarea, mono && "mono")}
      onChange={(event) => onValue(event.target.value)}
      {...rest}
    />
  );
}

/** A text field that offers values, and takes others too. */
export function SuggestInput({
  options,
  ...rest
}: ComponentProps<typeof Input> & { options: string[] }) {
  const id = useId();
  return (
    <>
      <Input list={id} {...rest} />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}

interface SelectProps<V> extends Omit<ComponentProps<"select">, "value"> {
  value: V;
  options: readonly (V | readonly [value: V, label: string])[];
  onValue: (value: V) => void;
}

/** The browser's own, which is the best there is on a phone and with long lists. */
export function Select<V extends string>({ options, onValue, ...rest }: SelectProps<V>) {
  return (
    <span className={css.select}>
      <select
        {...use(FieldContext)}
        className={css.control}
        onChange={(event) => onValue(event.target.value as V)}
        {...rest}
      >
        {options.map((option) => {
          const [value, label] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={value} value={value}>
              {visible(label)}
            </option>
          );
        })}
      </select>
      <ChevronDown />
    </span>
  );
}

/** The page's search field, which `/` moves to. */
export function SearchInput({ label, ...rest }: ComponentProps<typeof Input> & { label: string }) {
  const input = useRef<HTMLInputElement>(null);
  useHotkeys({ "/": () => input.current?.focus() });
  return (
    <span className={css.search}>
      <Search />
      <Input ref={input} type="search" aria-label={label} placeholder={label} {...rest} />
      {!rest.value && <Key>/</Key>}
    </span>
  );
}
