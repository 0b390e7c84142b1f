import type { Approval } from "~/api/schema";
import { formatCaller, projectOf } from "~/lib/format";
import { visible } from "~/lib/visible";

/** Who calls, and from which project, in one line of a list. */
export function Caller({ call }: { call: Pick<Approval, "client" | "subject" | "folder"> }) {
  const { folder } = call;
  return (
    <span className="truncate grow">
      <strong>{formatCaller(call)}</strong>
      {folder && (
        <span className="muted" title={visible(folder)}>
          {" "}
          in {visible(projectOf(folder))}
        </span>
      )}
    </span>
  );
}
