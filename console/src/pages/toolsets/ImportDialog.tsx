import { FileUp } from "lucide-react";
import { useRef, useState } from "react";

import { useAction } from "~/api/gateway";
import type { ImportMode } from "~/api/schema";
import { parseObject } from "~/lib/json";
import { Button } from "~/ui/Button";
import { RadioCards } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { toast, toastError } from "~/ui/toast";

const MODES = {
  merge: { label: "Merge", hint: "Keeps your other toolsets." },
  replace: { label: "Replace", hint: "Deletes every custom toolset that is not in the file." },
};

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const importing = useAction("toolset.import");
  const picker = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [mode, setMode] = useState<ImportMode>("merge");
  const { value: document, error } = parseObject(text);
  const submit = () => {
    if (!document) return;
    importing.run({ document, mode }, ({ created, updated, deleted }) => {
      toast(`${created.length} created, ${updated.length} updated, ${deleted.length} deleted`);
      onClose();
    });
  };
  return (
    <FormDialog
      title="Import toolsets"
      description="From an export, or from a toolsets.json. A toolset whose id exists is replaced."
      verb="Import"
      wide
      action={importing}
      onSubmit={submit}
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
          onChange={(event) => void event.target.files?.[0]?.text().then(setText, toastError)}
        />
      </Row>
      <Field label="JSON" error={error}>
        <Textarea mono required rows={8} value={text} onValue={setText} />
      </Field>
      <RadioCards label="Mode" options={MODES} value={mode} onValue={setMode} />
    </FormDialog>
  );
}
