// The tool that a tool node calls, and where each of its arguments comes from.

import { useState } from "react";

import type { Tool } from "~/api/schema";
import { visible } from "~/lib/visible";
import { EffectBadge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Checkbox } from "~/ui/choices";
import { Select } from "~/ui/form";
import { Row } from "~/ui/layout";
import { Loaded } from "~/ui/states";

import { useEditor } from "../context";
import {
  type Field,
  fieldsOf,
  member,
  nameInTool,
  nameOf,
  type Node,
  typeName,
} from "../model/definition";
import { inTurn, setData, setSpec, withMember } from "../model/edits";
import { removeField, setOutputs } from "../model/fields";
import {
  blankValue,
  canTruncate,
  firstOutputsOf,
  parameterSchema,
  parametersOf,
} from "../model/nodes";
import { useCatalog } from "../queries";
import { ToolPicker } from "../ToolPicker";
import css from "./inspector.module.css";
import { AddByName, FixedValue, Group } from "./parts";

const SUPPLIES = [
  ["input", "Input"],
  ["fixed", "Fixed"],
  ["none", "Not sent"],
] as const;

type Supply = (typeof SUPPLIES)[number][0];

const fix = (node: Node, name: string, value: unknown) =>
  setData(node.id, { arguments: withMember(node.data?.arguments, name, value) });

const switchTo = (node: Node, tool: Tool) =>
  inTurn(
    setOutputs(node, firstOutputsOf(tool)),
    setData(node.id, { tool: tool.id, failIfTruncated: canTruncate(tool) || undefined }),
  );

export function ToolCall({ node }: { node: Node }) {
  const { edit } = useEditor();
  const [isPicking, setPicking] = useState(false);
  const toolId = node.data?.tool ?? "";
  const catalog = useCatalog();
  const tool = catalog.data?.find(({ id }) => id === toolId);
  const stated = parametersOf(tool);
  const isStated = (name: string) => stated.some((it) => it.name === name);
  const others = Object.keys(node.data?.arguments ?? {}).filter((name) => !isStated(name));
  const parameters = [...stated, ...others.map((name) => ({ name, optional: true }))];
  const change = (
    <Button variant="ghost" onClick={() => setPicking(true)}>
      Change
    </Button>
  );
  return (
    <>
      <Group title="Tool" action={change}>
        <Row>
          <code className="wrap">{visible(toolId) || "None is chosen"}</code>
          {tool && <EffectBadge effect={tool.effect} />}
        </Row>
        {tool?.description && <p className={css.description}>{visible(tool.description)}</p>}
        {(canTruncate(tool) || node.data?.failIfTruncated) && (
          <Checkbox
            checked={!node.data?.failIfTruncated}
            hint="Otherwise the run fails there, so that a part is never taken for the whole."
            onChange={(accepts) =>
              edit(setData(node.id, { failIfTruncated: !accepts || undefined }))
            }
          >
            Accept a cut result
          </Checkbox>
        )}
      </Group>
      <Group title="Arguments" hint="A caller cannot change a fixed argument.">
        <Loaded query={catalog}>
          {() =>
            parameters.map((parameter) => (
              <Argument key={parameter.name} node={node} tool={tool} parameter={parameter} />
            ))
          }
        </Loaded>
        <AddByName
          what="fixed argument"
          placeholder="Another argument's name"
          onAdd={(name) => edit(fix(node, name, member(node.data?.arguments, name) ?? ""))}
        />
      </Group>
      {isPicking && (
        <ToolPicker
          onPick={(picked) => picked.id !== toolId && edit(switchTo(node, picked))}
          onClose={() => setPicking(false)}
        />
      )}
    </>
  );
}

function Argument({ node, tool, parameter }: { node: Node; tool?: Tool; parameter: Field }) {
  const { edit } = useEditor();
  const name = nameOf(parameter);
  const inputs = fieldsOf(node, "inputs");
  const index = inputs.findIndex((input) => nameInTool(input) === name);
  const value = member(node.data?.arguments, name);
  const supply = value !== undefined ? "fixed" : index >= 0 ? "input" : "none";

  const choose = (next: Supply) => {
    const edits = [fix(node, name, next === "fixed" ? blankValue(parameter) : undefined)];
    if (next === "input" && index < 0)
      edits.push(setSpec(node.id, { inputs: [...inputs, parameter] }));
    if (next !== "input" && index >= 0) edits.push(removeField(node, "inputs", index));
    edit(inTurn(...edits));
  };
  return (
    <div className={css.entry}>
      <div className={css.pair}>
        <p className="truncate" title={visible(parameter.description ?? "")}>
          <code>{visible(name)}</code>{" "}
          <span className="muted small">
            {typeName(parameter)}
            {!parameter.optional && ", required"}
          </span>
        </p>
        <Select
          aria-label={`Source of ${name}`}
          value={supply}
          options={SUPPLIES}
          onValue={choose}
        />
      </div>
      {supply === "fixed" && (
        <FixedValue
          aria-label={`Value of ${name}`}
          field={parameter}
          schema={parameterSchema(tool, name)}
          value={value}
          onValue={(next) => edit(fix(node, name, next), `argument ${name} of ${node.id}`)}
        />
      )}
    </div>
  );
}
