import type { Change } from "~/lib/merge";
import { isObject } from "~/lib/json";
import { visible } from "~/lib/visible";
import { ValueChange } from "~/ui/ConflictNote";

import { labelAt } from "../form/labels";

/** One change of a draft. Of a field with several lines it shows those that differ. */
export function SettingChange({ path, before, after }: Change) {
  const label = labelAt(path);
  if (isObject(before) || isObject(after)) {
    return `${visible(label)}: ${after ? "now has" : "no longer has"} values of its own`;
  }
  if (typeof before === "string" && typeof after === "string") {
    const [was, now] = [before.split("\n"), after.split("\n")];
    const removed = was.filter((line) => !now.includes(line));
    const added = now.filter((line) => !was.includes(line));
    const isReordered = removed.length + added.length === 0;
    return (
      <ValueChange
        label={label}
        before={isReordered ? was : removed}
        after={isReordered ? now : added}
      />
    );
  }
  return <ValueChange label={label} before={before} after={after} />;
}
