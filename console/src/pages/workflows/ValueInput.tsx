import { type ComponentProps, useState } from "react";

import { parseJson, sameJson } from "~/lib/json";
import { exampleOf } from "~/lib/jsonSchema";
import { visible } from "~/lib/visible";
import { Textarea } from "~/ui/form";

import type { Field } from "./model/definition";

const PLACEHOLDERS = new Map<unknown, string>([
  ["number", "0"],
  ["flag", "true or false"],
]);

const takesLines = ({ type, itemType }: Field) =>
  type === "list" && itemType !== "record" && itemType !== "list";

/** How to write a list or a record. `schema` is its own, where a tool states one. */
export function shapeHint(field: Field, schema?: unknown) {
  if (field.type !== "list" && field.type !== "record") return undefined;
  if (takesLines(field)) {
    const item = ["text", "number", "flag"].includes(field.itemType ?? "")
      ? field.itemType
      : "item";
    return `A list: one ${item} to a line, or a JSON array.`;
  }
  const example = JSON.stringify(exampleOf(schema));
  const unstated = field.type === "record" ? "{…}" : field.itemType === "list" ? "[[…]]" : "[{…}]";
  const isStated = /^[[{]/.test(example) && !/^(\{\}|\[\{\}\]|\["…"\])$/.test(example);
  return visible(`A ${field.type}, as JSON like ${isStated ? example : unstated}`);
}

/** What is not JSON is kept as text, so nothing typed is lost, and the gateway names the mismatch. */
function read(text: string, field: Field): unknown {
  if (takesLines(field) && !text.trimStart().startsWith("[")) {
    const lines = text.split("\n").filter((line) => line.trim());
    return lines.map((line) => read(line, { type: field.itemType }));
  }
  try {
    return field.type === "text" ? text : parseJson(text);
  } catch {
    return text;
  }
}

/** The plainest spelling that reads back as the value. */
function write(value: unknown, field: Field): string {
  if (value === undefined) return "";
  const plain = (item: unknown) => (typeof item === "string" ? item : JSON.stringify(item));
  const text =
    takesLines(field) && Array.isArray(value) ? value.map(plain).join("\n") : plain(value);
  return sameJson(read(text, field), value) ? text : JSON.stringify(value);
}

interface Props extends Omit<ComponentProps<"textarea">, "value"> {
  /** What it is a value of. */
  field: Field;
  value: unknown;
  onValue: (value: unknown, text: string) => void;
}

/** Takes text as it is, a list of plain values as lines, and anything else as JSON. */
export function ValueInput({ field, value, onValue, ...rest }: Props) {
  // Kept for its spacing, for as long as it still spells the value.
  const [typed, setTyped] = useState<string>();
  const isCurrent = typed !== undefined && sameJson(read(typed, field), value);
  return (
    <Textarea
      mono
      rows={field.type === "list" ? 2 : 1}
      placeholder={PLACEHOLDERS.get(field.type)}
      value={isCurrent ? typed : write(value, field)}
      onValue={(text) => {
        setTyped(text);
        onValue(read(text, field), text);
      }}
      {...rest}
    />
  );
}
