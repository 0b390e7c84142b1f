import { useToolsetReports, useToolsets } from "~/api/hooks";
import type { Toolset } from "~/api/schema";
import { count, formatTokens } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Checkbox } from "~/ui/choices";
import { Loaded } from "~/ui/states";

import css from "./clients.module.css";

export const ALL = "ALL";
export const ALL_LABEL = "Every tool";

/** A grant as the gateway takes it, from the ids that are ticked. */
export const grantOf = (ids: string[]) => (ids.includes(ALL) ? ALL : ids);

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
      `${count(report.tools.length, "tool")} · ≈ ${formatTokens(report.definitionBytes)} tokens`
    );
  };
  const unknown = value.filter((id) => id !== ALL && toolsets.every((it) => it.id !== id));
  const options = [
    ...toolsets.map(({ id, name }) => ({ id, name, hint: sizeOf(id) })),
    ...unknown.map((id) => ({ id, name: id, hint: "No such toolset, so it grants nothing" })),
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
