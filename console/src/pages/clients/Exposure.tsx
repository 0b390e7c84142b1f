import { X } from "lucide-react";

import { useToolsets } from "~/api/hooks";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Field, FieldRow, Input, Select } from "~/ui/form";
import { Row } from "~/ui/layout";

import css from "./clients.module.css";
import { ALL, type ClientDraft, type Ids, LABELS, limitError, setOf } from "./draft";
import { useToolsetName } from "./GrantPicker";

interface Props {
  draft: ClientDraft;
  disabled: boolean;
  onChange: (changes: Partial<ClientDraft>) => void;
}

export function ExposureFields({ draft, disabled, onChange }: Props) {
  const { allowlist, denylist } = draft;
  return (
    <>
      <FieldRow>
        <Field label={LABELS.allowlist}>
          <Picker
            label={LABELS.allowlist}
            placeholder={allowlist ? "None at all" : "All that are granted"}
            ids={allowlist ?? {}}
            disabled={disabled}
            onIds={(allowlist) => onChange({ allowlist })}
          />
          {allowlist && !disabled && (
            <Row>
              <Button onClick={() => onChange({ allowlist: null })}>Clear this limit</Button>
            </Row>
          )}
        </Field>
        <Field label={LABELS.denylist}>
          <Picker
            label={LABELS.denylist}
            placeholder="None"
            ids={denylist}
            disabled={disabled}
            onIds={(denylist) => onChange({ denylist })}
          />
        </Field>
      </FieldRow>
      <Field label={LABELS.max_active_toolsets} error={limitError(draft)}>
        <Input
          inputMode="numeric"
          placeholder="No limit"
          disabled={disabled}
          value={draft.max_active_toolsets}
          onValue={(text) => onChange({ max_active_toolsets: text })}
        />
      </Field>
    </>
  );
}

interface PickerProps {
  label: string;
  /** What it means that none is picked. */
  placeholder: string;
  ids: Ids;
  disabled: boolean;
  onIds: (ids: Ids) => void;
}

function Picker({ label, placeholder, ids, disabled, onIds }: PickerProps) {
  const toolsets = useToolsets().data;
  const nameOf = useToolsetName();
  const picked = Object.keys(ids);
  const others = toolsets?.filter(({ id }) => !picked.includes(id)) ?? [];
  const isUnknown = (id: string) => id !== ALL && toolsets?.every((toolset) => toolset.id !== id);
  return (
    <>
      <Select
        options={[
          ["", picked.length > 0 ? "Add a toolset…" : placeholder],
          ...others.map(({ id, name }) => [id, name] as const),
        ]}
        value=""
        disabled={disabled}
        onValue={(id: string) => onIds(setOf([...picked, id]))}
      />
      {picked.length > 0 && (
        <ul className={css.picked} aria-label={`Toolsets under ${label}`}>
          {picked.map((id) => (
            <li key={id}>
              <span className="grow wrap">{nameOf(id)}</span>
              {isUnknown(id) && <Badge tone="amber">unknown</Badge>}
              <IconButton
                label={`Take out ${nameOf(id)}`}
                icon={X}
                disabled={disabled}
                onClick={() => onIds(setOf(picked.filter((other) => other !== id)))}
              />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
