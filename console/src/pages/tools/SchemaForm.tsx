// A form from a tool's input schema. Whatever is not a plain string, number, boolean or choice is
// entered as JSON.

import { isObject, type Parsed, parseJson } from "~/lib/json";
import { propertiesOf, type Property } from "~/lib/jsonSchema";
import { visible } from "~/lib/visible";
import { Field, Input, Select, Textarea } from "~/ui/form";

import { shapeOf } from "./shape";

/** Further properties can be given in the JSON view. */
const MAX_FIELDS = 100;

interface SchemaField {
  name: string;
  kind: "text" | "number" | "choice" | "json";
  isRequired: boolean;
  description?: string;
  /** What the JSON must look like. */
  shape: string;
  /** Each as JSON. */
  choices: string[];
  /** The default, as JSON. */
  placeholder?: string;
}

/** What is typed in each field. An empty field is left out of the arguments. */
export type Texts = ReadonlyMap<string, string>;

export const fieldsOf = (schema: unknown) =>
  propertiesOf(schema)
    .slice(0, MAX_FIELDS)
    .map((property) => fieldOf(property, schema));

function fieldOf(property: Property, schema: unknown): SchemaField {
  const { name, isRequired, type, description, choices, byDefault } = property;
  const values = type === "boolean" ? [true, false] : choices;
  const isNumber = type === "number" || type === "integer";
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  return {
    name,
    kind: values.length > 0 ? "choice" : type === "string" ? "text" : isNumber ? "number" : "json",
    isRequired,
    description,
    shape: shapeOf(properties[name], schema),
    choices: values.map((value) => JSON.stringify(value)),
    placeholder: byDefault == null ? undefined : JSON.stringify(byDefault),
  };
}

function read({ kind }: SchemaField, text: string): Parsed<unknown> {
  try {
    return { value: kind === "text" ? text : parseJson(text) };
  } catch {
    return { error: kind === "number" ? "This must be a number." : "This must be JSON." };
  }
}

export function argumentsOf(fields: SchemaField[], texts: Texts): Parsed<Record<string, unknown>> {
  const entries: [string, unknown][] = [];
  for (const field of fields) {
    const text = texts.get(field.name);
    if (!text) continue;
    const { value, error } = read(field, text);
    if (error) return { error: `${field.name}: ${error}` };
    entries.push([field.name, value]);
  }
  return { value: Object.fromEntries(entries) };
}

interface Props {
  fields: SchemaField[];
  texts: Texts;
  onTexts: (texts: Texts) => void;
}

export function SchemaForm({ fields, texts, onTexts }: Props) {
  if (fields.length === 0) return <p className="muted">Its schema names no arguments.</p>;
  return fields.map((field) => {
    const { name, kind, isRequired, description, shape, choices, placeholder } = field;
    const value = texts.get(name) ?? "";
    const control = {
      value,
      required: isRequired,
      onValue: (text: string) => onTexts(new Map(texts).set(name, text)),
    };
    return (
      <Field
        key={name}
        label={<code>{visible(name)}</code>}
        optional={!isRequired}
        hint={description && visible(description.slice(0, 1000))}
        error={!!value && read(field, value).error}
      >
        {kind === "choice" ? (
          <Select
            options={[
              ["", "Not set"],
              ...choices.map((it) => [it, it.replace(/^"|"$/g, "")] as const),
            ]}
            {...control}
          />
        ) : kind === "number" ? (
          <Input mono inputMode="decimal" placeholder={placeholder} {...control} />
        ) : (
          <Textarea
            mono={kind === "json"}
            rows={1}
            placeholder={placeholder ?? (kind === "json" ? "JSON" : "")}
            {...control}
          />
        )}
        {kind === "json" && (
          <p className="muted small wrap">
            JSON like <code>{visible(shape.slice(0, 1000))}</code>
          </p>
        )}
      </Field>
    );
  });
}
