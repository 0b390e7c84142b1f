import { useToolsetReports, useToolsets } from "~/api/hooks";
import type { Toolset } from "~/api/schema";
import { count, formatTokens } from "~/lib/format";
import { visible } from "~/lib/visible";
import { extrasOf } from "~/pages/tools/standIns";
import { Checkbox } from "~/ui/choices";
import { Loaded } from "~/ui/states";

import css from "./clients.module.css";
import { ALL } from "./draft";

const ALL_LABEL = "Every tool";

/** Gives the function from an id in a client's settings to what the page calls it. */
export function useToolsetName() {
  const names = new Map(useToolsets().data?.map(({ id, name }) => [id, name]));
  return (id: string) => (id === ALL ? ALL_LABEL : visible(names.get(id) ?? id));
}

interface Props {
  /** Toolset ids, `ALL`, and names that lead nowhere. */
  value: string[];
  disabled?: boolean;
  onValue: (ids: string[]) => void;
}

export function GrantPicker(props: Props) {
  return (
    <Loaded query={useToolsets()}>
      {(toolsets) => <Choices toolsets={toolsets} {...props} />}
    </Loaded>
  );
}

function Choices({ toolsets, value, disabled, onValue }: Props & { toolsets: Toolset[] }) {
  const reports = useToolsetReports();
  const sizeOf = (id: string) => {
    const report = reports.get(id);
    return (
      report &&
      `${count(report.tools.length, "tool")} ${extrasOf(report)} · ≈ ${formatTokens(report.definitionBytes)} tokens`
    );
  };
  const unknown = value.filter((id) => id !== ALL && toolsets.every((it) => it.id !== id));
  const options = [
    ...toolsets.map(({ id, name }) => ({ id, name, hint: sizeOf(id) })),
    ...unknown.map((id) => ({
      id,
      name: id,
      hint: "No such toolset. It grants nothing unless it is imported again.",
    })),
    { id: ALL, name: ALL_LABEL, hint: "Now and in future" },
  ];
  return (
    <fieldset className={css.grants} aria-label="Toolsets">
      {options.map(({ id, name, hint }) => (
        <Checkbox
          key={id}
          hint={hint}
          checked={value.includes(id)}
          disabled={disabled || (id !== ALL && value.includes(ALL))}
          onChange={(on) => onValue(on ? [...value, id] : value.filter((it) => it !== id))}
        >
          {visible(name)}
        </Checkbox>
      ))}
    </fieldset>
  );
}
