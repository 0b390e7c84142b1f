import { Checkbox } from "~/ui/choices";
import { Section, Stack } from "~/ui/layout";

import type { Draft, Guard } from "./draft";
import type { DraftProps } from "./SourceFields";

const GUARDS: Record<Guard, [label: string, hint: string]> = {
  private_files: [
    "Private files",
    "Keeps files such as .env out of diffs, and asks before a local server is given one.",
  ],
  keys: ["Keys", "Asks before a call sends a key, and masks well-known keys in what reads return."],
  destinations: [
    "Destinations",
    "Asks before a tool is given a host that its caller was not allowed before.",
  ],
};

const APPLICABLE: Record<Draft["kind"], Guard[]> = {
  stdio: ["private_files", "keys", "destinations"],
  http: ["private_files", "keys", "destinations"],
  files: ["keys"],
};

export function GuardSwitches({ draft, disabled, onDraft }: DraftProps) {
  return (
    <Section
      title="Guards"
      hint="The home guard, which keeps tools out of toolcrib’s own files, is always on."
    >
      <Stack gap={10}>
        {APPLICABLE[draft.kind].map((guard) => (
          <Checkbox
            key={guard}
            hint={GUARDS[guard][1]}
            checked={draft.guards[guard]}
            disabled={disabled}
            onChange={(on) => onDraft({ ...draft, guards: { ...draft.guards, [guard]: on } })}
          >
            {GUARDS[guard][0]}
          </Checkbox>
        ))}
      </Stack>
    </Section>
  );
}
