import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { useAction } from "~/api/gateway";
import { useSources } from "~/api/hooks";
import type { Params } from "~/api/types";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Segmented } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input, Textarea } from "~/ui/form";
import { Row, Stack } from "~/ui/layout";
import { Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { draftOf, isSound, settingsOf } from "./draft";
import { whereIs } from "./parts";
import { type Pasted, readPasted } from "./pasted";
import { PlaceFields, Toggles } from "./SourceFields";

const WAYS = { stdio: "Command", http: "URL", files: "Folder", paste: "Paste JSON" };

const EXAMPLE = `{
  "mcpServers": {
    "git": { "command": "uvx", "args": ["mcp-server-git"] }
  }
}`;

interface Props {
  /** Told the name, if just one source was added. */
  onAdded?: (name: string) => void;
  onClose: () => void;
}

export function AddSourceDialog({ onAdded, onClose }: Props) {
  const [name, setName] = useState("");
  const [draft, setDraft] = useState(draftOf({}));
  const [isPasting, setPasting] = useState(false);
  const [text, setText] = useState("");
  const taken = new Set(useSources().data?.map((source) => source.name));
  const pasted = readPasted(text);
  const fresh = pasted.value?.filter((it) => !taken.has(it.name) && !it.obstacle) ?? [];

  const add = useAction("source.add");
  // One after another. After a refusal, those that were added count as taken, so a retry goes on.
  const addAll = useMutation({
    mutationFn: async (sources: Params<"source.add">[]) => {
      for (const { name, settings } of sources) await add.mutateAsync({ name, settings });
    },
    onSuccess: (_, [first, ...others]) => {
      toast(
        `Added ${first && others.length === 0 ? first.name : count(others.length + 1, "source")}`,
      );
      onClose();
      if (first && others.length === 0) onAdded?.(first.name);
    },
    gcTime: 0,
  });
  const submit = () => {
    if (isPasting && fresh.length > 0) addAll.mutate(fresh);
    if (!isPasting && isSound(draft))
      addAll.mutate([{ name: name.trim(), settings: settingsOf(draft) }]);
  };
  const choose = (way: keyof typeof WAYS) => {
    setPasting(way === "paste");
    if (way !== "paste") setDraft({ ...draft, kind: way });
  };

  return (
    <FormDialog
      title="Add a source"
      verb={isPasting && fresh.length > 1 ? `Add ${fresh.length} sources` : "Add"}
      wide
      action={addAll}
      onSubmit={submit}
      onClose={onClose}
    >
      <Segmented
        label="Kind"
        options={WAYS}
        value={isPasting ? "paste" : draft.kind}
        onValue={choose}
      />
      {isPasting ? (
        <>
          <Field
            label="Another client’s MCP config"
            hint="From Claude, Cursor, VS Code or a server’s README."
            error={!!text.trim() && pasted.error}
          >
            <Textarea mono required rows={8} placeholder={EXAMPLE} value={text} onValue={setText} />
          </Field>
          <Stack gap={6}>
            {pasted.value?.map((source, index) => (
              <PastedSource key={index} source={source} isTaken={taken.has(source.name)} />
            ))}
          </Stack>
        </>
      ) : (
        <>
          <Field label="Name" hint={`Its tools will be ${name.trim() || "name"}.*`}>
            <Input required value={name} onValue={setName} />
          </Field>
          <PlaceFields draft={draft} onDraft={setDraft} />
          <Toggles keys={["read_only"]} draft={draft} onDraft={setDraft} />
        </>
      )}
    </FormDialog>
  );
}

function PastedSource({ source, isTaken }: { source: Pasted; isTaken: boolean }) {
  const { name, obstacle, notes } = source;
  const remarks = isTaken ? [] : obstacle ? [obstacle] : notes;
  return (
    <Stack gap={6} role="group" aria-label={name}>
      <Row>
        <strong>{name}</strong>
        <code className="muted wrap grow">{whereIs(source)}</code>
        {isTaken || obstacle ? (
          <Badge>{isTaken ? "name taken, skipped" : "skipped"}</Badge>
        ) : (
          <Badge tone="green">new</Badge>
        )}
      </Row>
      {remarks.length > 0 && (
        <Note tone="amber">
          {remarks.map((remark, index) => (
            <div key={index}>{visible(remark)}</div>
          ))}
        </Note>
      )}
    </Stack>
  );
}
