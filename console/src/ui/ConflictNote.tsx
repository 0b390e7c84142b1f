import type { ReactNode } from "react";

import type { Conflict } from "~/api/draft";
import type { Change, Path } from "~/lib/merge";
import { visible } from "~/lib/visible";

import { Button } from "./Button";
import css from "./ConflictNote.module.css";
import { Row, Stack } from "./layout";
import { Note } from "./states";

interface Props {
  /** What was changed, such as `client`. */
  what: string;
  conflict: Conflict;
  /** One change, in the page's words. `ValueChange` does for most. */
  describe: (change: Change) => ReactNode;
  /** Whether its merge lets what one side revoked stand against the other's grant. */
  takesStricter?: boolean;
}

const overlap = (a: Path, b: Path) => a.slice(0, b.length).every((key, index) => key === b[index]);

/** Shows what someone else saved during an edit, and offers to keep both. */
export function ConflictNote({ what, conflict, describe, takesStricter }: Props) {
  const { changes, clashes, keepBoth, takeTheirs } = conflict;
  return (
    <div role="alert" aria-label="Conflict">
      <Note tone="amber">
        <Stack gap={8}>
          Someone else has changed this {what} while you were editing it.
          <ul className={css.changes} aria-label="Their changes" tabIndex={0}>
            {changes.map((change, index) => (
              <li key={index}>
                {describe(change)}
                {clashes.some((path) => overlap(path, change.path)) && (
                  <strong className={css.clash}>
                    You changed this too. Keep both takes yours where they differ.
                  </strong>
                )}
              </li>
            ))}
          </ul>
          {takesStricter && (
            <p className="small">
              Where one of you grants what the other took away, Keep both takes the stricter.
            </p>
          )}
          <Row wrap>
            <Button onClick={keepBoth}>Keep both</Button>
            <Button onClick={takeTheirs}>Discard mine</Button>
          </Row>
        </Stack>
      </Note>
    </div>
  );
}

interface ValueProps extends Pick<Change, "before" | "after"> {
  label: string;
}

/** `Mode: static → dynamic` */
export function ValueChange({ label, before, after }: ValueProps) {
  return (
    <>
      {visible(label)}: <del>{shown(before)}</del> → <ins>{shown(after)}</ins>
    </>
  );
}

function shown(value: unknown): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (Array.isArray(value)) return value.map(shown).join(", ") || "none";
  if (value === undefined || value === null || value === "") return "none";
  return visible(typeof value === "string" ? value : JSON.stringify(value));
}
