import { visible } from "~/lib/visible";
import { Select } from "~/ui/form";

import { CodeEditor } from "../code/CodeEditor";
import { fieldScope } from "../code/scope";
import { marksOn, useEditor } from "../context";
import { keepingBranches } from "../model/connections";
import {
  byId,
  type Edge,
  type Field,
  fieldsOf,
  member,
  nameOf,
  outputsOf,
  titleAt,
  typeName,
} from "../model/definition";
import { setEdgeData, withMember } from "../model/edits";
import { blankValue } from "../model/nodes";
import { feedsOf, isOfferedByName } from "../model/wiring";
import css from "./inspector.module.css";
import { FixedValue, Group } from "./parts";

export function EdgeForm({ edge }: { edge: Edge }) {
  const { definition, readOnly, edit, marks } = useEditor();
  const [source, target] = [edge.source, edge.target].map((id) => byId(definition.nodes, id));
  const outputs = source ? outputsOf(source) : [];
  const inputs = target ? fieldsOf(target, "inputs") : [];
  // What the edge names and the target lacks is listed too, so that it can be taken out.
  const named = Object.keys({ ...edge.data?.mapping, ...edge.data?.constants });
  const strays = named.filter((name) => !inputs.some((input) => input.name === name));
  const rows = [...inputs, ...strays.map((name) => ({ name }))];
  const setCondition = (text: string) =>
    edit(
      keepingBranches(setEdgeData(edge.id, { condition: text || undefined })),
      `condition of ${edge.id}`,
    );
  return (
    <>
      <Group
        title="Condition"
        hint={`An expression over the outputs of ${visible(titleAt(definition, edge.source))}. While it is false, the edge is closed, and what needs it is skipped.`}
      >
        <CodeEditor
          label="Condition"
          size="expression"
          placeholder="Always open"
          value={edge.data?.condition ?? ""}
          scope={fieldScope("output", outputs)}
          marks={marksOn(marks, { edge: edge.id })}
          onValue={readOnly ? undefined : setCondition}
        />
      </Group>
      <Group
        title="Mapping"
        hint={
          rows.length > 0
            ? `What this edge gives to each input of ${visible(titleAt(definition, edge.target))}.`
            : "The target has no inputs, so this edge only makes it wait."
        }
      >
        {rows.map((input, index) => (
          <Mapping key={index} edge={edge} input={input} outputs={outputs} />
        ))}
      </Group>
    </>
  );
}

/** Starts the option for an output, since one can have any name. */
const OUTPUT = "output:";

function Mapping({ edge, input, outputs }: { edge: Edge; input: Field; outputs: Field[] }) {
  const { definition, edit } = useEditor();
  const name = nameOf(input);
  const { mapping, constants } = edge.data ?? {};
  const [mapped, constant] = [member(mapping, name), member(constants, name)];
  const give = (output: string | null | undefined, value: unknown) =>
    keepingBranches(
      setEdgeData(edge.id, {
        mapping: withMember(mapping, name, output),
        constants: withMember(constants, name, value),
      }),
    );

  const target = byId(definition.nodes, edge.target);
  const isFed = target && feedsOf(definition, target, name).some((feed) => feed.edge === edge);
  const offered = new Set([
    ...outputs.map(nameOf),
    ...(typeof mapped === "string" ? [mapped] : []),
  ]);
  const isIdle = mapped === undefined && constant === undefined && !isFed;
  const cause = isOfferedByName(definition, edge, name) ? "overridden" : "no match";
  const options = [
    ["name", isIdle ? `By name (${cause})` : "By name"],
    ...[...offered].map((output) => [OUTPUT + output, output] as const),
    ["constant", "A constant"],
    ["nothing", "Nothing"],
  ] as const;

  const chosen = () => {
    if (constant !== undefined) return "constant";
    if (mapped === undefined) return "name";
    return mapped === null ? "nothing" : OUTPUT + mapped;
  };
  const choose = (option: string) => {
    if (option === "constant") edit(give(undefined, blankValue(input)));
    else if (option === "name") edit(give(undefined, undefined));
    else edit(give(option === "nothing" ? null : option.slice(OUTPUT.length), undefined));
  };
  return (
    <div className={css.entry}>
      <div className={css.mapping}>
        <p className="truncate">
          <code>{visible(name)}</code>{" "}
          <span className="muted small">{visible(typeName(input))}</span>
        </p>
        <Select
          aria-label={`Source of ${name}`}
          value={chosen()}
          options={options}
          onValue={choose}
        />
      </div>
      {constant !== undefined && (
        <FixedValue
          aria-label={`Value of ${name}`}
          field={input}
          value={constant}
          onValue={(value) => edit(give(undefined, value), `constant ${name} of ${edge.id}`)}
        />
      )}
    </div>
  );
}
