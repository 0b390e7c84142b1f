import { TriangleAlert } from "lucide-react";
import { useState } from "react";

import { useStatus } from "~/api/hooks";
import { count } from "~/lib/format";
import { Button } from "~/ui/Button";
import { Dialog } from "~/ui/Dialog";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";

/** What `toolcrib check` would report, within reach from every page. */
export function Problems() {
  const problems = useStatus().data?.problems ?? [];
  const [isOpen, setOpen] = useState(false);
  if (problems.length === 0) return null;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  return (
    <>
      <Button variant="ghost" onClick={() => setOpen(true)}>
        <TriangleAlert color={errors ? "var(--red)" : "var(--amber)"} />
        {count(problems.length, errors ? "problem" : "warning")}
      </Button>
      {isOpen && (
        <Dialog title="What needs attention" wide onClose={() => setOpen(false)}>
          {problems.map(({ severity, message, hint, file, line }, index) => (
            <Note key={index} tone={severity === "error" ? "red" : "amber"} hint={hint}>
              <Message text={message} />
              {file && <div className="mono">{line ? `${file}:${line}` : file}</div>}
            </Note>
          ))}
        </Dialog>
      )}
    </>
  );
}
