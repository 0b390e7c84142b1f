import type { Problem } from "~/api/schema";
import { capitalize } from "~/lib/format";
import { pageHint } from "~/ui/errors";
import { Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";

/** Likely slips in a rule that compiles, and so would silently not apply. */
export function Warnings({ warnings = [] }: { warnings?: Problem[] }) {
  if (warnings.length === 0) return null;
  return (
    <Stack gap={6} role="status" aria-label="Warnings">
      {warnings.map(({ message, hint }, index) => (
        <Note key={index} tone="amber" hint={pageHint(hint)}>
          <Message text={message} />
        </Note>
      ))}
    </Stack>
  );
}

export const describeWarning = ({ message, hint }: Problem) =>
  capitalize(`${message}. ${capitalize(pageHint(hint) ?? "")}`.trim());
