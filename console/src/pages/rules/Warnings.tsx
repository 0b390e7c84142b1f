import type { Problem } from "~/api/schema";
import { capitalize } from "~/lib/format";
import { Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";

const hintOf = ({ hint, forTerminal }: Problem) => (forTerminal ? null : hint);

/** Likely slips in a rule that compiles, and so would silently not apply. */
export function Warnings({ warnings = [] }: { warnings?: Problem[] }) {
  if (warnings.length === 0) return null;
  return (
    <Stack gap={6} role="status" aria-label="Warnings">
      {warnings.map((warning, index) => (
        <Note key={index} tone="amber" hint={hintOf(warning)}>
          <Message text={warning.message} />
        </Note>
      ))}
    </Stack>
  );
}

export const describeWarning = (warning: Problem) =>
  capitalize(`${warning.message}. ${capitalize(hintOf(warning) ?? "")}`.trim());
