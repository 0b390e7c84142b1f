import { Plus, Spline } from "lucide-react";
import { useState } from "react";

import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Field, Input, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Menu, MenuItem } from "~/ui/Menu";

import { CodeEditor } from "../code/CodeEditor";
import { fieldScope, hostScope } from "../code/scope";
import { marksOn, only, useEditor } from "../context";
import { canConnect, connect } from "../model/connections";
import {
  byId,
  distinct,
  fieldsOf,
  isTool,
  type Node,
  stepsOf,
  summaryOf,
  titleAt,
  titleOf,
} from "../model/definition";
import { changeNode, renameNode, setData, setSpec, setSummary } from "../model/edits";
import { conditionOf, edgesInto } from "../model/wiring";
import { useRemove } from "../useRemove";
import { FieldList } from "./FieldList";
import css from "./inspector.module.css";
import { Group, RemoveButton } from "./parts";
import { ToolCall } from "./ToolCall";

interface Props {
  node: Node;
}

export function NodeForm({ node }: Props) {
  const { edit, readOnly } = useEditor();
  const { id } = node;
  return (
    <>
      <fieldset className={css.group} disabled={readOnly}>
        <Field label="Title">
          <Input
            placeholder={id}
            value={node.data?.title ?? ""}
            onValue={(title) => edit(setData(id, { title }), `title of ${id}`)}
          />
        </Field>
        {!isTool(node) && node.type !== "code" && (
          <Button onClick={() => edit(changeNode(id, (it) => ({ ...it, type: "code" })))}>
            Make it a code node
          </Button>
        )}
      </fieldset>
      {isTool(node) ? <ToolCall node={node} /> : <Code node={node} />}
      <FieldList node={node} side="inputs" />
      <FieldList node={node} side="outputs" />
      <Predecessors node={node} />
      <Group title="Notes">
        <Field label="Summary">
          <Textarea
            rows={1}
            value={summaryOf(node)}
            onValue={(summary) => edit(setSummary(node, summary), `summary of ${id}`)}
          />
        </Field>
        <Field label="Steps" hint="One to a line. Notes are for people, and agents never see them.">
          <Textarea
            rows={1}
            value={stepsOf(node).join("\n")}
            onValue={(text) =>
              edit(setSpec(id, { process: text ? text.split("\n") : [] }), `steps of ${id}`)
            }
          />
        </Field>
        <IdField node={node} />
      </Group>
    </>
  );
}

function Code({ node }: Props) {
  const { definition, readOnly, edit, marks } = useEditor();
  const { id } = node;
  return (
    <Group title="Code" hint="The body of an async function. Esc, then Tab, leaves the editor.">
      <CodeEditor
        label="Code"
        size="body"
        placeholder="return { words: text.split(' ').length };"
        value={node.data?.code ?? ""}
        scope={[...fieldScope("input", fieldsOf(node, "inputs")), ...hostScope(definition)]}
        marks={marksOn(marks, { node: id })}
        onValue={readOnly ? undefined : (code) => edit(setData(id, { code }), `code of ${id}`)}
      />
    </Group>
  );
}

/** The edges that lead here. This is also how to connect nodes without a pointer. */
function Predecessors({ node }: Props) {
  const { definition, readOnly, edit, select } = useEditor();
  const remove = useRemove();
  const edges = edgesInto(definition, node);
  const others = distinct(definition.nodes).filter(({ id }) => canConnect(definition, id, node.id));
  return (
    <Group
      title="Runs after"
      hint={edges.length === 0 && "Nothing, so it starts at once."}
      keepsControls
    >
      {edges.map((edge, index) => (
        <Row key={index} gap={4}>
          <button className={css.item} onClick={() => select(only({ edge: edge.id }))}>
            <Spline className="muted" />
            <span className="truncate">{visible(titleAt(definition, edge.source))}</span>
            <code className="muted truncate">{visible(conditionOf(edge))}</code>
          </button>
          <RemoveButton
            what={`the edge from ${titleAt(definition, edge.source)}`}
            onClick={() => remove(only({ edge: edge.id }))}
          />
        </Row>
      ))}
      {!readOnly && others.length > 0 && (
        <Menu align="start" trigger={<Button icon={Plus}>Connect from</Button>}>
          {others.map((other) => (
            <MenuItem key={other.id} onSelect={() => edit(connect(other.id, node.id))}>
              {visible(titleOf(other))}
            </MenuItem>
          ))}
        </Menu>
      )}
    </Group>
  );
}

/** The id changes when the field is left, since everything else here finds the node by it. */
function IdField({ node }: Props) {
  const { definition, edit, select } = useEditor();
  const [typed, setTyped] = useState(node.id);
  const next = typed.trim();
  const isTaken = next !== node.id && byId(definition.nodes, next) !== undefined;
  const rename = () => {
    if (!next || next === node.id || isTaken) return;
    edit(renameNode(node.id, next));
    select(only({ node: next }));
  };
  return (
    <Field
      label="Id"
      hint="Errors name the node by this."
      error={isTaken && "Another node has this id."}
    >
      <Input
        mono
        data-own-undo
        value={typed}
        onValue={setTyped}
        onBlur={rename}
        onKeyDown={({ key }) => key === "Enter" && rename()}
      />
    </Field>
  );
}
