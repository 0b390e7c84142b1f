import { Field, Select } from "~/ui/form";

import type { Bound } from "../form/controls";
import type { Draft } from "../form/draft";
import { LABELS } from "../form/labels";
import { ABOUT_PROFILES, useProfiles } from "../profiles";

/** Stands for `profile = false` in the list. No profile's name has a space. */
const OFF = "no profile";

export function ProfileSetting({ form, saved }: { form: Bound; saved: Draft }) {
  const { draft, disabled, onDraft } = form;
  const profiles = useProfiles() ?? [];
  const value = draft.profile === false ? OFF : draft.profile;
  const chosen = profiles.find(({ name }) => name === value);
  const options = new Map<string, string>();
  if (saved.profile === "" || value === "") options.set("", "Not set");
  options.set(OFF, "Off");
  for (const { name, title } of profiles) options.set(name, title);
  if (!options.has(value)) options.set(value, value);
  const remarks = [
    ABOUT_PROFILES,
    chosen && `This one was checked against ${chosen.checked}.`,
    chosen?.stateless === false && `It makes “${LABELS.per_session}” the default.`,
  ];
  return (
    <Field label={LABELS.profile} hint={remarks.filter(Boolean).join(" ")}>
      <Select
        options={[...options]}
        disabled={disabled}
        value={value}
        onValue={(name) => onDraft({ ...draft, profile: name !== OFF && name })}
      />
    </Field>
  );
}
