import { Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";

/** What the guards say is at stake in a waiting call. */
export function GuardWarnings({ reasons }: { reasons: string[] }) {
  if (reasons.length === 0) return null;
  return (
    <Stack gap={6} role="group" aria-label="At stake">
      {reasons.map((reason, index) => (
        <Note key={index} tone="amber">
          <Message text={reason} />
        </Note>
      ))}
      <p className="muted small">
        If you allow the tool for a time, this call runs and guards still ask about later ones.
      </p>
    </Stack>
  );
}
