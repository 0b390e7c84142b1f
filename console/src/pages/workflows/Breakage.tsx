import { visible } from "~/lib/visible";
import { Note } from "~/ui/states";

import css from "./dialogs.module.css";
import { useWorkflows } from "./queries";

/** Workflows by id, each with the cause, or `""` where that is plain. */
export type Breaks = Record<string, string | undefined>;

/** Names the workflows that a change would break. */
export function Breakage({ breaks }: { breaks: Breaks }) {
  const workflows = useWorkflows().data;
  const entries = Object.entries(breaks);
  if (entries.length === 0) return null;
  return (
    <Note tone="amber">
      This breaks {entries.length === 1 ? "a workflow that calls" : "workflows that call"} it:
      <ul className={css.broken} aria-label="Workflows that break">
        {entries.map(([id, cause]) => (
          <li key={id} className="wrap">
            <strong>{visible(workflows?.find((it) => it.id === id)?.name ?? id)}</strong>{" "}
            <code>workflow.{id}</code>
            {cause && <p className="small">{visible(cause)}</p>}
          </li>
        ))}
      </ul>
    </Note>
  );
}
