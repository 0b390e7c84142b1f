import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { useAction } from "~/api/gateway";
import { useSources } from "~/api/hooks";
import type { SourceSettings } from "~/api/schema";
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
import { areInPlace, type Mark, secretsOf } from "./marks";
import { whereIs } from "./parts";
import { type Pasted, readPasted } from "./pasted";
import { SecretMarks } from "./SecretMarks";
import { PlaceFields, Toggles } from "./SourceFields";

const WAYS = { stdio: "Command", http: "URL", files: "Folder", paste: "Paste JSON" };

const EXAMPLE = `{
  "mcpServers": {
    "git": { "command": "uvx", "args": ["mcp-server-git"] }
  }
}`;

interface Addition {
  name: string;
  settings: SourceSettings;
  /** Keeps its marks apart from those of another kind, or of another pasted server. */
  origin: string;
}

const additionOf = ({ name, settings }: Pasted): Addition => ({
  name,
  settings,
  origin: `pasted ${name}`,
});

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
  const typed = { name: name.trim(), settings: settingsOf(draft), origin: draft.kind };

  const [marks, setMarks] = useState<Record<string, Mark[]>>({});
  const marksOf = ({ origin }: Addition) => marks[origin] ?? [];
  const secretMarks = (source: Addition) => (
    <SecretMarks
      settings={source.settings}
      marks={marksOf(source)}
      onMarks={(next) => setMarks({ ...marks, [source.origin]: next })}
    />
  );

  const add = useAction("source.add");
  // One after another. After a refusal, those that were added count as taken, so a retry goes on.
  const addAll = useMutation({
    mutationFn: async (sources: Addition[]) => {
      for (const source of sources) {
        const { name, settings } = source;
        await add.mutateAsync({ name, settings, secrets: secretsOf(marksOf(source), settings) });
      }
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
    const sources = isPasting ? fresh.map(additionOf) : [typed];
    const isReady = isPasting ? fresh.length > 0 : isSound(draft);
    if (isReady && sources.every((source) => areInPlace(marksOf(source), source.settings)))
      addAll.mutate(sources);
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
              <PastedSource key={index} source={source} isTaken={taken.has(source.name)}>
                {fresh.includes(source) && secretMarks(additionOf(source))}
              </PastedSource>
            ))}
          </Stack>
        </>
      ) : (
        <>
          <Field label="Name" hint={`Its tools will be ${name.trim() || "name"}.*`}>
            <Input required value={name} onValue={setName} />
          </Field>
          <PlaceFields draft={draft} onDraft={setDraft} />
          {secretMarks(typed)}
          <Toggles keys={["read_only"]} draft={draft} onDraft={setDraft} />
        </>
      )}
    </FormDialog>
  );
}

interface PastedProps {
  source: Pasted;
  isTaken: boolean;
  children: ReactNode;
}

function PastedSource({ source, isTaken, children }: PastedProps) {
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
      {children}
    </Stack>
  );
}
