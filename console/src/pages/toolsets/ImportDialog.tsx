import { FileUp } from "lucide-react";
import { useRef } from "react";

import { useDialogDraft } from "~/api/dialogDraft";
import { useAction } from "~/api/gateway";
import type { ImportMode } from "~/api/schema";
import { readText } from "~/lib/readText";
import { visible } from "~/lib/visible";
import { Impact } from "~/pages/clients/Impact";
import { useImpact } from "~/pages/clients/queries";
import { Button } from "~/ui/Button";
import { RadioCards } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Textarea } from "~/ui/form";
import { Facts, Row, Section } from "~/ui/layout";
import { toast, toastError } from "~/ui/toast";

const MODES = {
  merge: { label: "Merge", hint: "Keeps your other toolsets." },
  replace: { label: "Replace", hint: "Deletes every custom toolset that is not in the file." },
};

const LABELS = { document: "JSON" };

interface Typed {
  text: string;
  mode: ImportMode;
}

const BLANK: Typed = { text: "", mode: "merge" };

export const useImportDraft = () => useDialogDraft<Typed>("toolset import");

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const importing = useAction("toolset.import");
  const picker = useRef<HTMLInputElement>(null);
  const draft = useImportDraft();
  const { text, mode } = draft.value ?? BLANK;
  const setText = (text: string) => draft.change({ text, mode });
  const params = text.trim() ? { document: text, mode } : null;
  const impact = useImpact("toolset.import", params);
  const submit = () => {
    if (!params) return;
    importing.run(params, ({ created, updated, deleted }) => {
      toast(`${created.length} created, ${updated.length} updated, ${deleted.length} deleted`);
      draft.discard();
      onClose();
    });
  };
  return (
    <FormDialog
      title="Import toolsets"
      description="From an export, or from a toolsets.json. A toolset whose id exists is replaced."
      verb="Import"
      wide
      danger={!!impact.imported?.deleted.length}
      action={importing}
      labels={LABELS}
      disabled={!params || !impact.isSeen || !!impact.error}
      onSubmit={submit}
      draft={draft}
      onClose={onClose}
    >
      <Row>
        <Button icon={FileUp} onClick={() => picker.current?.click()}>
          Choose a file
        </Button>
        <span className="muted">or paste it below</span>
        <input
          ref={picker}
          type="file"
          accept=".json,application/json"
          hidden
          onChange={({ target }) =>
            target.files?.[0] && void readText(target.files[0]).then(setText, toastError)
          }
        />
      </Row>
      <Field label="JSON">
        <Textarea mono required rows={5} value={text} onValue={setText} />
      </Field>
      <RadioCards
        label="Mode"
        options={MODES}
        value={mode}
        onValue={(mode) => draft.change({ text, mode })}
      />
      {params && (
        <Section title="What it would do">
          {impact.imported && (
            <Facts
              facts={{
                Creates: visible(impact.imported.created.join(", ")),
                Changes: visible(impact.imported.updated.join(", ")),
                Deletes: visible(impact.imported.deleted.join(", ")),
                "New clients get": visible(impact.imported.newDefault ?? ""),
              }}
            />
          )}
          <Impact impact={impact} labels={LABELS} />
          {!!impact.imported?.deleted.length && (
            <p className="muted">
              Export first if you have no copy: importing a deleted toolset again brings its grants
              back. A client that has it under “Never offer” gets no tools until then, or until you
              take it out there.
            </p>
          )}
        </Section>
      )}
    </FormDialog>
  );
}
