import { X } from "lucide-react";
import { Link } from "react-router";

import { visible } from "~/lib/visible";
import { IconButton } from "~/ui/Button";

import css from "./approvals.module.css";
import { isUnsent, type Notes } from "./notes";
import { useApproval } from "./queries";

/** The notes for calls that stopped waiting while the person was elsewhere. */
export function UnsentNotes({ notes, except }: { notes: Notes; except?: string }) {
  return (
    <ul className={css.unsent} aria-label="Unsent notes">
      {notes.ids.map((id) => id !== except && <UnsentNote key={id} id={id} notes={notes} />)}
    </ul>
  );
}

function UnsentNote({ id, notes }: { id: string; notes: Notes }) {
  const { data: approval, error } = useApproval(id);
  const note = notes.of(id);
  if (approval ? !isUnsent(note, approval) : error?.code !== "NOT_FOUND") return null;
  return (
    <li>
      <p className="grow wrap">
        <Link className="link" to={`/approvals/${id}`}>
          Not sent:
        </Link>{" "}
        {visible(note)}
      </p>
      <IconButton label="Discard the note" icon={X} onClick={() => notes.change({ [id]: "" })} />
    </li>
  );
}
