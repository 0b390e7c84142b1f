import { Check } from "lucide-react";
import { Checkbox as RadixCheckbox, RadioGroup, Switch as RadixSwitch } from "radix-ui";
import { type ReactNode, useId } from "react";

import css from "./choices.module.css";

interface ToggleProps {
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}

interface SwitchProps extends ToggleProps {
  label: string;
  /** For a group of which only some are on. */
  partly?: boolean;
}

export function Switch({ label, partly, onChange, ...rest }: SwitchProps) {
  return (
    <RadixSwitch.Root
      className={css.switch}
      aria-label={label}
      data-partly={partly || undefined}
      onCheckedChange={onChange}
      {...rest}
    />
  );
}

export function Checkbox(props: ToggleProps & { hint?: ReactNode; children: ReactNode }) {
  const { hint, children, onChange, ...rest } = props;
  return (
    <label className={css.choice}>
      <RadixCheckbox.Root
        className={css.box}
        onCheckedChange={(it) => onChange(it === true)}
        {...rest}
      >
        <RadixCheckbox.Indicator asChild>
          <Check />
        </RadixCheckbox.Indicator>
      </RadixCheckbox.Root>
      <span className="grow wrap">
        {children} {hint && <span className={css.hint}>{hint}</span>}
      </span>
    </label>
  );
}

interface OneOfProps<V extends string, Option> {
  label: string;
  value: V;
  options: Record<V, Option>;
  disabled?: boolean;
  onValue: (value: V) => void;
}

/** One of a few short options. */
export function Segmented<V extends string>({
  label,
  options,
  onValue,
  ...rest
}: OneOfProps<V, string>) {
  return (
    <RadioGroup.Root
      className={css.segmented}
      aria-label={label}
      onValueChange={(it) => onValue(it as V)}
      {...rest}
    >
      {Object.entries<string>(options).map(([value, text]) => (
        <RadioGroup.Item key={value} value={value}>
          {text}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}

export interface Explained {
  label: string;
  hint: string;
}

/** One of a few options that each need a sentence. */
export function RadioCards<V extends string>(props: OneOfProps<V, Explained>) {
  const { label, options, onValue, ...rest } = props;
  const id = useId();
  return (
    <RadioGroup.Root
      className={css.cards}
      aria-label={label}
      onValueChange={(it) => onValue(it as V)}
      {...rest}
    >
      {Object.entries<Explained>(options).map(([value, option]) => (
        <RadioGroup.Item
          key={value}
          value={value}
          aria-label={option.label}
          aria-describedby={id + value}
        >
          <strong>{option.label}</strong>
          <span id={id + value} className={css.hint}>
            {option.hint}
          </span>
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}
