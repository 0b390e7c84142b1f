import type { Conflict, Draft } from "~/api/draft";
import { useReach } from "~/api/hooks";
import { isObject } from "~/lib/json";
import type { Change } from "~/lib/merge";
import { visible } from "~/lib/visible";
import { ConflictNote, ValueChange } from "~/ui/ConflictNote";
import { ErrorNote } from "~/ui/states";

import { changesTo, entryAt, keepRevoked, mergeDrafts, type ToolsetDraft } from "./draft";

interface Props {
  draft: Draft<ToolsetDraft, string>;
  conflict: Conflict;
  theirs: ToolsetDraft;
  onAnswer: () => void;
}

export function ToolsetConflict({ draft, conflict, theirs, onAnswer }: Props) {
  const merged = mergeDrafts(draft.base.value, draft.value, theirs).value;
  const queries = [
    useReach(merged.tools),
    useReach(draft.base.value.tools),
    useReach(draft.value.tools),
    useReach(theirs.tools),
  ];
  const previews = queries.flatMap((it) => (it.data && !it.isPlaceholderData ? [it.data] : []));
  const [preview, base, ...sides] = previews;
  const error = queries.find((query) => query.error)?.error;
  if (!preview || !base || previews.length < queries.length) return <ErrorNote error={error} />;
  const keepBoth = () => {
    onAnswer();
    draft.rebase({
      ...merged,
      tools: keepRevoked({ entries: merged.tools, preview }, base, sides),
    });
  };
  const takeTheirs = () => {
    onAnswer();
    conflict.takeTheirs();
  };
  const changes = changesTo(draft.base.value, theirs);
  return (
    <ConflictNote
      what="toolset"
      conflict={{ ...conflict, changes, keepBoth, takeTheirs }}
      describe={describe}
      takesStricter
    />
  );
}

function describe({ path: [field, key, excepted], before, after }: Change) {
  if (key === undefined) {
    return (
      <ValueChange
        label={field === "name" ? "Name" : "Description"}
        before={before}
        after={after}
      />
    );
  }
  const { toolId, enabled, permissions } = entryAt(key);
  const isAdded = after !== undefined;
  if (excepted !== undefined) {
    return (
      <>
        Switched {isAdded === enabled ? "off" : "on"} <code>{visible(excepted)}</code>
      </>
    );
  }
  const verb = enabled ? "grants" : "withholds";
  const except = isObject(after) ? Object.keys(after) : [];
  return (
    <>
      {isAdded ? "Now" : "No longer"} {verb} <code>{visible(toolId)}</code>
      {permissions && visible(` (${permissions.join(", ")})`)}
      {except.length > 0 && visible(`, except ${except.join(", ")}`)}
    </>
  );
}
