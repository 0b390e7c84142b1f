import type { ClientSettings } from "~/api/schema";
import { Field, FieldRow, Input } from "~/ui/form";

/** The exposure policy as it is typed. A blank field sets no limit. */
export type ExposureTexts = Record<"allowlist" | "denylist" | "max_active_toolsets", string>;

export const exposureTexts = (settings: ClientSettings): ExposureTexts => ({
  allowlist: settings.allowlist?.join(", ") ?? "",
  denylist: settings.denylist?.join(", ") ?? "",
  max_active_toolsets: settings.max_active_toolsets?.toString() ?? "",
});

/** The patch for the fields that were touched. */
export function exposurePatch({
  allowlist,
  denylist,
  max_active_toolsets: most,
}: Partial<ExposureTexts>) {
  const read = (text: string | undefined, parse: (text: string) => unknown) =>
    text === undefined ? undefined : text.trim() ? parse(text) : null;
  const list = (text: string) =>
    text
      .split(",")
      .map((it) => it.trim())
      .filter(Boolean);
  return {
    allowlist: read(allowlist, list),
    denylist: read(denylist, list),
    max_active_toolsets: read(most, Number),
  };
}

interface Props {
  saved: ClientSettings;
  texts: ExposureTexts;
  disabled: boolean;
  onChange: (changes: Partial<ExposureTexts>) => void;
}

export function ExposureFields({ saved, texts, disabled, onChange }: Props) {
  const bind = (key: keyof ExposureTexts) => ({
    disabled,
    value: texts[key],
    onValue: (text: string) => onChange({ [key]: text }),
  });
  return (
    <FieldRow>
      <Field label="Offer only">
        <Input
          placeholder={saved.allowlist?.length === 0 ? "None at all" : "All that are granted"}
          {...bind("allowlist")}
        />
      </Field>
      <Field label="Never offer">
        <Input placeholder="None" {...bind("denylist")} />
      </Field>
      <Field label="Most active at once">
        <Input type="number" min={0} placeholder="No limit" {...bind("max_active_toolsets")} />
      </Field>
    </FieldRow>
  );
}
