import { type ComponentProps, useState } from "react";

import { parseJson, sameJson } from "~/lib/json";
import { Textarea } from "~/ui/form";

const EXAMPLES = new Map([
  ["number", "0"],
  ["flag", "true or false"],
  ["list", "[ ]"],
  ["record", "{ }"],
]);

/** What is not JSON is kept as text, so nothing typed is lost, and the gateway names the mismatch. */
function read(text: string, type: string): unknown {
  try {
    return type === "text" ? text : parseJson(text);
  } catch {
    return text;
  }
}

function write(value: unknown, type: string): string {
  if (value === undefined) return "";
  return typeof value === "string" && read(value, type) === value ? value : JSON.stringify(value);
}

interface Props extends Omit<ComponentProps<"textarea">, "value"> {
  /** The type of the field that it is for. */
  type: string | null | undefined;
  value: unknown;
  onValue: (value: unknown) => void;
}

/** Takes text as it is, and any other type as JSON. */
export function ValueInput({ value, onValue, ...props }: Props) {
  const { type: stated, ...rest } = props;
  const type = stated ?? "any";
  // Kept for its spacing, for as long as it still spells the value.
  const [typed, setTyped] = useState<string>();
  const isCurrent = typed !== undefined && sameJson(read(typed, type), value);
  return (
    <Textarea
      mono
      rows={1}
      placeholder={EXAMPLES.get(type)}
      value={isCurrent ? typed : write(value, type)}
      onValue={(text) => {
        setTyped(text);
        onValue(read(text, type));
      }}
      {...rest}
    />
  );
}
