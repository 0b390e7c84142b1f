import type { Conflict as DraftConflict } from "~/api/draft";
import { capitalize } from "~/lib/format";
import type { Change } from "~/lib/merge";
import { visible } from "~/lib/visible";
import { ConflictNote, ValueChange } from "~/ui/ConflictNote";

import { settingName } from "./marks";
import { byId, type Definition, edgesOf, type Field, titleAt, typeName } from "./model/definition";

interface Props {
  conflict: DraftConflict;
  /** Where the edit started, and what is saved now. */
  base: Definition;
  theirs: Definition;
}

export function Conflict({ conflict, base, theirs }: Props) {
  const moved = new Set<string | undefined>();
  const isWorthALine = ({ path: [, id, key] }: Change) =>
    key !== "position" || (!moved.has(id) && moved.add(id));
  // Theirs first, since the first of an id is the one that is found.
  const both = {
    ...theirs,
    nodes: [...theirs.nodes, ...base.nodes],
    edges: [...edgesOf(theirs), ...edgesOf(base)],
  };
  return (
    <ConflictNote
      what="workflow"
      conflict={{ ...conflict, changes: conflict.changes.filter(isWorthALine) }}
      describe={(change) => describe(change, both)}
    />
  );
}

/** Keys that only hold others, and those whose names are not the page's words. */
const WORDS: Record<string, string> = {
  data: "",
  spec: "",
  flow: "",
  process: "steps",
  failIfTruncated: "fail if the result is cut short",
};

function describe({ path, before, after }: Change, both: Definition) {
  const [list, id = "", ...keys] = path;
  if ((list !== "nodes" && list !== "edges") || path.length === 1) {
    return <ValueChange label={settingName(path.join("."))} {...{ before, after }} />;
  }
  const edge = list === "edges" ? byId(edgesOf(both), id) : undefined;
  const ends = edge ? [edge.source, edge.target] : [id];
  const subject = `the ${edge ? "edge" : "node"} ${ends.map((end) => titleAt(both, end)).join(" → ")}`;
  if (keys.length === 0) return visible(`${after === undefined ? "Removed" : "Added"} ${subject}`);
  if (keys[0] === "position") return visible(`Moved ${subject}`);

  const what = keys.map((key) => (Object.hasOwn(WORDS, key) ? WORDS[key] : key)).filter(Boolean);
  const label = capitalize(`${what.join(" ") || "settings"} of ${subject}`);
  const isFields = keys[1] === "spec" && ["inputs", "outputs"].includes(keys[2] ?? "");
  const [old, now] = isFields ? [before, after].map(signature) : differingLines(before, after);
  return <ValueChange label={label} before={old} after={now} />;
}

const signature = (fields: unknown) =>
  Array.isArray(fields)
    ? (fields as Field[]).map((it) => `${it.name}${it.optional ? "?" : ""} (${typeName(it)})`)
    : fields;

/** Of two texts, only the lines that the other lacks. */
function differingLines(before: unknown, after: unknown) {
  if (typeof before !== "string" || typeof after !== "string") return [before, after];
  const only = (text: string, other: string) => {
    const shared = new Set(other.split("\n"));
    return text
      .split("\n")
      .filter((line) => !shared.has(line))
      .join(" ");
  };
  return [only(before, after), only(after, before)];
}
