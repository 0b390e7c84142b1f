import { ChevronDown, ChevronRight, Plus } from "lucide-react";
import { useState } from "react";

import type { Tool } from "~/api/schema";
import { capitalize } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button, IconButton } from "~/ui/Button";
import { Checkbox } from "~/ui/choices";
import { Input, Select, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Note } from "~/ui/states";

import { useEditor } from "../context";
import {
  type Definition,
  type Field,
  fieldsAt,
  isTool,
  nameInCode,
  nameInTool,
  nameOf,
  type Node,
  type Side,
  titleAt,
  titleOf,
  typeName,
} from "../model/definition";
import { freeName, setSpec } from "../model/edits";
import { changeField, removeField } from "../model/fields";
import { resultsOf, WHOLE_RESULT } from "../model/nodes";
import { feedsOf } from "../model/wiring";
import { useCatalog } from "../queries";
import css from "./inspector.module.css";
import { Group, RemoveButton } from "./parts";
import { type FieldPlace, PLACEHOLDER, useRename } from "./useRename";

const NOUNS = { inputs: "input", outputs: "output" };

const PLAIN_TYPES = ["text", "number", "flag", "record"];
const TYPES = [...PLAIN_TYPES, "list", ...PLAIN_TYPES.map((type) => `list of ${type}`), "any"];

interface Props {
  node: Node;
  side: Side;
}

export function FieldList({ node, side }: Props) {
  const { edit, readOnly } = useEditor();
  const tool = useCatalog().data?.find(({ id }) => isTool(node) && id === node.data?.tool);
  const fields = fieldsAt(node, side);
  const [added, setAdded] = useState<{ index: number; code: unknown }>();
  const code = node.data?.code;
  const append = (field: Field) => {
    const name = freeName(nameOf(field), fields.map(nameOf), "");
    const toolField = name === field.name || field.name === PLACEHOLDER ? undefined : field.name;
    edit(setSpec(node.id, { [side]: [...fields, { ...field, name, toolField }] }));
  };
  const add = () => {
    append({ name: PLACEHOLDER, type: "text" });
    setAdded({ index: fields.length, code });
  };
  const unused = side === "outputs" && tool && !readOnly ? unusedOutputs(node, tool) : [];
  return (
    <Group
      title={capitalize(side)}
      hint={hintFor(node, tool, side)}
      action={<IconButton label={`Add an ${NOUNS[side]}`} icon={Plus} onClick={add} />}
    >
      {fields.map((field, index) => (
        <FieldEditor
          key={index}
          {...{ node, tool, side, field, index }}
          isNew={index === added?.index && code === added.code}
        />
      ))}
      {unused.length > 0 && (
        <Row gap={4} wrap>
          {unused.map((field) => (
            <Button
              key={field.name}
              icon={Plus}
              aria-label={`Add the output ${nameOf(field)}`}
              onClick={() => append(field)}
            >
              <code>{visible(nameOf(field))}</code>
            </Button>
          ))}
        </Row>
      )}
    </Group>
  );
}

/** The fields of the tool's output schema, or without one its whole result, that the node lacks. */
function unusedOutputs(node: Node, tool: Tool) {
  const [results, used] = [resultsOf(tool), fieldsAt(node, "outputs").map(nameInTool)];
  return (results.length > 0 ? results : WHOLE_RESULT).filter((it) => !used.includes(nameOf(it)));
}

function hintFor(node: Node, tool: Tool | undefined, side: Side) {
  if (side === "outputs" && isTool(node)) {
    return resultsOf(tool).length > 0
      ? undefined
      : "This tool does not say what it gives. If that is JSON, data holds it, and a new output gets the member of its name.";
  }
  if (fieldsAt(node, side).length > 0) return undefined;
  return side === "inputs"
    ? "None yet. One that no edge feeds is an argument of the tool."
    : "None yet.";
}

function FieldEditor({ field, ...place }: FieldPlace & { field: Field }) {
  const { node, side, index, isNew } = place;
  const { definition, readOnly, edit } = useEditor();
  const [isOpen, setOpen] = useState(false);
  const label = `${NOUNS[side]} ${index + 1}`;
  const change = (changes: Field) =>
    edit(
      changeField(node, side, index, changes),
      `${Object.keys(changes).join()} of ${label} of ${node.id}`,
    );
  const { rename, leftBehind } = useRename(place);
  const type = typeName(field);
  const [owner, alias] = isTool(node)
    ? (["tool", "toolField"] as const)
    : (["code", "codeName"] as const);
  const facts = [
    side === "inputs" && originOf(definition, node, nameOf(field)),
    roleOf(place, field),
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
        <RemoveButton what={label} onClick={() => edit(removeField(node, side, index))} />
      </div>
      {facts.length > 0 && <p className="muted small truncate">{visible(facts.join(" · "))}</p>}
      {!isTool(node) && nameInCode(field) !== nameOf(field) && (
        <p className="muted small wrap">
          The code calls it <code>{visible(nameInCode(field))}</code>
        </p>
      )}
      {leftBehind && (
        <Note tone="amber" action={<Button onClick={leftBehind.follow}>Rename all</Button>}>
          {visible(
            `${leftBehind.from} is still an input of ${leftBehind.others.map(titleOf).join(", ")}, so the tool now takes both.`,
          )}
        </Note>
      )}
      {isOpen && (
        <div className={css.details}>
          <Textarea
            rows={1}
            aria-label={`Description of ${label}`}
            placeholder="What it holds, for agents to read"
            value={field.description ?? ""}
            onValue={(description) => change({ description: description || undefined })}
          />
          <Input
            mono
            aria-label={`The ${owner}'s name for ${label}`}
            placeholder={`The ${owner}'s own name for it, if that differs`}
            value={field[alias] ?? ""}
            onValue={(name) => change({ [alias]: name || undefined })}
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

function originOf(definition: Definition, node: Node, input: string) {
  const origins = feedsOf(definition, node, input).map(({ edge, output }) =>
    output === undefined ? "a constant" : `${output} of ${titleAt(definition, edge.source)}`,
  );
  return origins.length > 0 ? `From ${origins.join(" or ")}` : "An argument of the tool";
}

/** What a tool node's field is to its tool, where its name does not say so. */
function roleOf({ node, tool, side }: FieldPlace, field: Field) {
  const name = nameInTool(field);
  if (!isTool(node)) return undefined;
  if (side === "outputs" && !resultsOf(tool).some((result) => result.name === name)) {
    if (name === "text") return "The whole result, as text";
    if (name === "data") return "The whole result, read as JSON";
  }
  return name !== nameOf(field) && `The tool's ${name}`;
}
