import { ChevronDown, ChevronRight, Plus } from "lucide-react";
import { useState } from "react";

import { capitalize } from "~/lib/format";
import { visible } from "~/lib/visible";
import { IconButton } from "~/ui/Button";
import { Checkbox } from "~/ui/choices";
import { Input, Select, Textarea } from "~/ui/form";

import { useEditor } from "../context";
import {
  byId,
  type Definition,
  type Field,
  fieldsOf,
  isTool,
  nameOf,
  type Node,
  type Side,
  titleAt,
  typeName,
} from "../model/definition";
import { freeName, setField, setSpec } from "../model/edits";
import { feedsOf } from "../model/wiring";
import css from "./inspector.module.css";
import { Group, RemoveButton } from "./parts";

const NOUNS = { inputs: "input", outputs: "output" };

const PLAIN_TYPES = ["text", "number", "flag", "record"];
const TYPES = [...PLAIN_TYPES, "list", ...PLAIN_TYPES.map((type) => `list of ${type}`), "any"];

interface Props {
  node: Node;
  side: Side;
}

export function FieldList({ node, side }: Props) {
  const { edit } = useEditor();
  const fields = fieldsOf(node, side);
  const [added, setAdded] = useState<number>();
  const add = () => {
    const name = freeName("value", fields.map(nameOf), "");
    edit(setSpec(node.id, { [side]: [...fields, { name, type: "text" }] }));
    setAdded(fields.length);
  };
  return (
    <Group
      title={capitalize(side)}
      hint={hintFor(node, side)}
      action={<IconButton label={`Add an ${NOUNS[side]}`} icon={Plus} onClick={add} />}
    >
      {fields.map((field, index) => (
        <FieldEditor key={index} {...{ node, side, field, index }} isNew={index === added} />
      ))}
    </Group>
  );
}

function hintFor(node: Node, side: Side) {
  if (side === "outputs" && isTool(node)) {
    return "A tool gives text, data, and each member of data by its name.";
  }
  if (fieldsOf(node, side).length > 0) return undefined;
  return side === "inputs"
    ? "None yet. One that no edge feeds is an argument of the tool."
    : "None yet.";
}

function FieldEditor(props: Props & { field: Field; index: number; isNew: boolean }) {
  const { node, side, field, index, isNew } = props;
  const { definition, readOnly, edit } = useEditor();
  const [isOpen, setOpen] = useState(false);
  const label = `${NOUNS[side]} ${index + 1}`;
  const change = (changes: Field) =>
    edit(
      setField(node, side, index, { ...field, ...changes }),
      `${Object.keys(changes).join()} of ${label} of ${node.id}`,
    );
  const rename = useRename(node, side, index);
  const type = typeName(field);
  const facts = [
    side === "inputs" && originOf(definition, node, nameOf(field)),
    field.optional && "Optional",
    !isOpen && field.description,
  ].filter(Boolean);
  return (
    <div className={css.entry}>
      <div className={css.field}>
        <Input
          mono
          aria-label={`Name of ${label}`}
          aria-invalid={!field.name}
          autoFocus={isNew}
          onFocus={({ target }) => isNew && target.select()}
          value={nameOf(field)}
          onValue={rename}
        />
        <Select
          aria-label={`Type of ${label}`}
          value={type}
          options={[...new Set([...TYPES, type])]}
          onValue={(chosen) => {
            const [type, itemType] = chosen.split(" of ");
            change({ type, itemType });
          }}
        />
        {!readOnly && (
          <IconButton
            label={`Details of ${label}`}
            icon={isOpen ? ChevronDown : ChevronRight}
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          />
        )}
        <RemoveButton what={label} onClick={() => edit(setField(node, side, index, undefined))} />
      </div>
      {facts.length > 0 && <p className="muted small truncate">{visible(facts.join(" · "))}</p>}
      {isOpen && (
        <div className={css.details}>
          <Textarea
            rows={1}
            aria-label={`Description of ${label}`}
            placeholder="What it holds, for agents to read"
            value={field.description ?? ""}
            onValue={(description) => change({ description: description || undefined })}
          />
          <Checkbox
            checked={Boolean(field.optional)}
            onChange={(optional) => change({ optional: optional || undefined })}
          >
            Optional
          </Checkbox>
        </div>
      )}
    </div>
  );
}

/**
 * Each key press renames from where the typing began, so that mappings are neither left at nor
 * taken from a name that the text only passes through.
 */
function useRename(node: Node, side: Side, index: number) {
  const { definition, edit } = useEditor();
  const [last, setLast] = useState<{ start: Definition; renamed: Definition }>();
  return (name: string) => {
    const start = last?.renamed === definition ? last.start : definition;
    const original = byId(start.nodes, node.id) ?? node;
    const field = { ...fieldsOf(original, side)[index], name };
    const renamed = setField(original, side, index, field)(start);
    setLast({ start, renamed });
    edit(() => renamed, `name of ${side} ${index} of ${node.id}`);
  };
}

function originOf(definition: Definition, node: Node, input: string) {
  const origins = feedsOf(definition, node, input).map(({ edge, output }) =>
    output === undefined ? "a constant" : `${output} of ${titleAt(definition, edge.source)}`,
  );
  return origins.length > 0 ? `From ${origins.join(" or ")}` : "An argument of the tool";
}
