import { diffIndices } from "node-diff3";

import type { Change } from "~/lib/merge";
import { isObject } from "~/lib/json";
import { visible } from "~/lib/visible";
import { ValueChange } from "~/ui/ConflictNote";

import { isShape, labelAt } from "../form/labels";

/** One change of a draft. Of a field with several lines it shows those that differ. */
export function SettingChange({ path, before, after }: Change) {
  const label = labelAt(path);
  if (isShape(path)) return <ValueChange label={label} before={before} after={after} />;
  if (isObject(before) || isObject(after)) {
    return `${visible(label)}: ${after ? "now has" : "no longer has"} values of its own`;
  }
  if (before && after && typeof before === "string" && typeof after === "string") {
    const [was, now] = [before.split("\n"), after.split("\n")];
    const hunks = diffIndices(was, now);
    const removed = hunks.flatMap((hunk) => hunk.buffer1Content);
    const added = hunks.flatMap((hunk) => hunk.buffer2Content);
    if (added.length === 0 || removed.length === 0) {
      const Mark = added.length > 0 ? "ins" : "del";
      return (
        <>
          {visible(label)}: {added.length > 0 ? "added" : "removed"}{" "}
          <Mark>{visible([...added, ...removed].join(", "))}</Mark>
        </>
      );
    }
    const isMoved = added.some((line) => removed.includes(line));
    return (
      <ValueChange label={label} before={isMoved ? was : removed} after={isMoved ? now : added} />
    );
  }
  return <ValueChange label={label} before={before} after={after} />;
}
