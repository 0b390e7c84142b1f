import { useState } from "react";

import { useAction } from "~/api/gateway";
import { Segmented } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input } from "~/ui/form";

import { useAddition } from "./add/addition";
import { FirstStart, type Started } from "./add/FirstStart";
import { PasteFields } from "./add/PasteFields";
import { usePaste } from "./add/usePaste";
import { settingsOf } from "./form/draft";
import { faultsOf, newObstacleOf } from "./form/faults";
import { KindFold } from "./form/KindFold";
import { LABELS } from "./form/labels";
import { secretsOf } from "./form/marks";
import { PlaceFields, ReadOnlySwitch } from "./form/PlaceFields";

const WAYS = { stdio: "Command", http: "URL", files: "Folder", paste: "Paste JSON" };

interface Props {
  /** Told the name, if just one source was added and has started. */
  onAdded?: (name: string) => void;
  onClose: () => void;
}

export function AddSourceDialog({ onAdded, onClose }: Props) {
  const [started, setStarted] = useState<Started>();
  return started ? (
    <FirstStart {...started} onAdded={onAdded} onClose={onClose} />
  ) : (
    <AddForm onStarted={setStarted} onClose={onClose} />
  );
}

function AddForm({ onStarted, onClose }: Props & { onStarted: (started: Started) => void }) {
  const kept = useAddition();
  const { value: addition, change: setAddition } = kept;
  const { name, draft, isPasting, paste } = addition;
  const [hasTried, setTried] = useState(false);
  const add = useAction("source.add");
  const pasting = usePaste(paste);
  const form = {
    draft,
    faults: faultsOf(draft),
    onDraft: (next: typeof draft) => setAddition({ ...addition, draft: next }),
  };
  const { action, obstacle } = isPasting
    ? pasting
    : { action: add, obstacle: newObstacleOf(draft) };

  const finish = (started: Started) => {
    onStarted(started);
    kept.discard();
  };
  const addTyped = () => {
    const settings = settingsOf(draft);
    const params = { name: name.trim(), settings, secrets: secretsOf(draft.marks, settings) };
    add.run(params, ({ source }) => finish({ names: [source.name], refused: [] }));
  };
  const submit = () => {
    setTried(Boolean(obstacle));
    if (obstacle) return;
    if (isPasting) pasting.run(finish);
    else addTyped();
  };
  const choose = (way: keyof typeof WAYS) => {
    const kind = way === "paste" ? draft.kind : way;
    setAddition({ ...addition, isPasting: way === "paste", draft: { ...draft, kind } });
  };

  return (
    <FormDialog
      title="Add a source"
      verb={isPasting ? pasting.verb : "Add"}
      wide
      action={{ isPending: action.isPending, error: (hasTried ? obstacle : null) ?? action.error }}
      labels={LABELS}
      disabled={isPasting && !pasting.isReady}
      onSubmit={submit}
      draft={kept}
      onClose={onClose}
    >
      <Segmented
        label="Kind"
        options={WAYS}
        value={isPasting ? "paste" : draft.kind}
        onValue={choose}
      />
      {isPasting ? (
        <PasteFields
          paste={paste}
          plan={pasting.plan}
          fault={pasting.fault}
          onPaste={(next) => setAddition({ ...addition, paste: next })}
        />
      ) : (
        <>
          <Field label={LABELS.name} hint={`Its tools will be ${name.trim() || "name"}.*`}>
            <Input
              required
              value={name}
              onValue={(next) => setAddition({ ...addition, name: next })}
            />
          </Field>
          <PlaceFields form={form} />
          {draft.kind !== "files" && (
            <p className="muted small">
              A well-known server gets its profile, which gives its tools’ effects and can turn on “
              {LABELS.per_session}”.
            </p>
          )}
          <ReadOnlySwitch form={form} />
          <KindFold form={form} />
        </>
      )}
    </FormDialog>
  );
}
