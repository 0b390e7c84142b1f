import { Section, Stack } from "~/ui/layout";
import { Note } from "~/ui/states";

import { type Bound, partOf, SwitchSetting } from "../form/controls";
import type { Draft, Guard } from "../form/draft";
import { LABELS } from "../form/labels";
import { ReadOnlySwitch } from "../form/PlaceFields";

const BY_DEFAULT = "Unless a rule says otherwise.";

export function Safeguards({ form }: { form: Bound }) {
  return (
    <Section title="Safeguards">
      <Stack gap={10}>
        <SwitchSetting
          form={form}
          name="enabled"
          hint="Off, it does not start and offers no tools."
        />
        <ReadOnlySwitch form={form} />
        <SwitchSetting form={form} name="write_approval" hint={BY_DEFAULT} />
        <SwitchSetting form={form} name="read_approval" hint={BY_DEFAULT} />
        {form.draft.kind !== "files" && (
          <>
            <SwitchSetting
              form={form}
              name="trust_hints"
              hint={
                form.draft.profile
                  ? "Its profile gives its tools’ effects, whatever the server says."
                  : "Believes what the server says of its tools’ effects."
              }
            />
            <SwitchSetting
              form={form}
              name="pin"
              hint="Changed tools, prompts and instructions are withheld until you accept them."
            />
          </>
        )}
      </Stack>
    </Section>
  );
}

const GUARDS: Record<Guard, string> = {
  private_files:
    "Keeps files such as .env out of diffs, and asks before a local server is given one.",
  keys: "Asks before a call sends a key, and masks well-known keys in what reads return.",
  destinations: "Asks before a tool is given a host that its caller was not allowed before.",
};

export function GuardSwitches({ form, saved }: { form: Bound; saved: Draft }) {
  const guards: Guard[] =
    form.draft.kind === "files" ? ["keys"] : ["private_files", "keys", "destinations"];
  const lifted = guards.filter((guard) => saved.guards[guard] && !form.draft.guards[guard]);
  return (
    <Section
      title={LABELS.guards}
      hint="The home guard, which keeps tools out of toolcrib’s own files, is always on."
    >
      <Stack gap={10}>
        {guards.map((guard) => (
          <SwitchSetting
            key={guard}
            form={partOf(form, "guards")}
            name={guard}
            hint={GUARDS[guard]}
          />
        ))}
        {lifted.length > 0 && (
          <Note tone="amber">
            Once you save, calls that only {lifted.length > 1 ? "these guards" : "this guard"} would
            have held run without asking.
          </Note>
        )}
      </Stack>
    </Section>
  );
}
