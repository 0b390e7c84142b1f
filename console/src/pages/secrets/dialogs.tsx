import { useState } from "react";

import { useAction } from "~/api/gateway";
import type { SecretUse } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Checkbox } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input, Textarea } from "~/ui/form";
import { Stack } from "~/ui/layout";
import { ErrorNote, Loading, Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { Impact } from "../sources/Impact";
import { useWorkflows } from "../workflows/queries";
import { type Secret, useImpactsOfLosing } from "./queries";

/** As in crates/toolcrib-engine/src/mask/mod.rs. */
const MIN_MASKED = 8;

interface Props {
  /** As they are now, since someone else can add one or start to use it meanwhile. */
  secrets: Secret[];
  onClose: () => void;
}

/** Without a name, it asks for one. The value is in no draft: it ends with the dialog. */
export function SetDialog({ name: given, secrets, onClose }: Props & { name?: string }) {
  const set = useAction("secret.set");
  const [typed, setTyped] = useState("");
  const [value, setValue] = useState("");
  const [hasLines, setHasLines] = useState(false);
  const name = given ?? typed.trim();
  const old = set.isPending ? undefined : secrets.find((secret) => secret.name === name);
  // Copying adds spaces, which nobody sees and a server refuses.
  const submit = () =>
    set.run({ name, value: value.trim() }, () => {
      toast(`Stored ${name}`);
      onClose();
    });
  const isShort = value.trim() !== "" && Array.from(value.trim()).length < MIN_MASKED;
  const field = { required: true, mono: true, value, onValue: setValue, autoFocus: !!given };
  return (
    <FormDialog
      title={given ? `Set ${visible(given)}` : "Add a secret"}
      description="Nobody can read it here afterwards."
      verb={old?.isStored ? "Replace" : "Store"}
      action={set}
      labels={{ name: "Name", value: "Value" }}
      disabled={!value.trim()}
      onSubmit={submit}
      onClose={onClose}
    >
      {!given && (
        <Field label="Name" hint={`Refer to it as \${secret:${visible(name) || "NAME"}}.`}>
          <Input required mono autoFocus value={typed} onValue={setTyped} />
        </Field>
      )}
      <Field label="Value">
        {hasLines ? (
          <Textarea {...field} autoFocus />
        ) : (
          <Input
            {...field}
            type="password"
            autoComplete="new-password"
            onPaste={(event) => {
              // A field of one line would silently drop the line breaks of a key file.
              const pasted = event.clipboardData.getData("text").trim();
              if (!pasted.includes("\n")) return;
              event.preventDefault();
              setValue(pasted);
              setHasLines(true);
            }}
          />
        )}
      </Field>
      <Checkbox checked={hasLines} disabled={value.includes("\n")} onChange={setHasLines}>
        Show it, and allow several lines
      </Checkbox>
      {isShort && (
        <Note tone="amber">
          A value of under {MIN_MASKED} characters is not masked: if a tool gives it back, the agent
          sees it.
        </Note>
      )}
      {old?.isStored && (
        <Note tone="amber">
          This replaces its present value for good.
          <Uses uses={old.uses} lead="These take up the new one:" />
        </Note>
      )}
    </FormDialog>
  );
}

export function RemoveDialog({ name, secrets, onClose }: Props & { name: string }) {
  const remove = useAction("secret.remove");
  const uses = secrets.find((secret) => secret.name === name)?.uses ?? [];
  const sources = uses.filter(({ kind }) => kind === "source").map(({ name }) => name);
  const impacts = useImpactsOfLosing(sources);
  const submit = () =>
    remove.run({ name }, () => {
      toast(`Removed ${name}`);
      onClose();
    });
  return (
    <FormDialog
      title={`Remove ${visible(name)}?`}
      description="Its value cannot be had back, and is no longer masked."
      verb="Remove"
      danger
      action={remove}
      disabled={impacts.some(({ isLoading }) => isLoading)}
      onSubmit={submit}
      onClose={onClose}
    >
      {uses.length > 0 ? (
        <Note tone="amber">
          <Uses uses={uses} lead="These stop working until it is set again:" />
        </Note>
      ) : (
        <p>Nothing refers to it.</p>
      )}
      {impacts.map(({ data, error }, index) => (
        <Stack key={sources[index]} gap={6}>
          <p className="wrap">
            Without the source <code>{visible(sources[index] ?? "")}</code>:
          </p>
          {data ? <Impact impact={data} /> : error ? <ErrorNote error={error} /> : <Loading />}
        </Stack>
      ))}
    </FormDialog>
  );
}

function Uses({ uses, lead }: { uses: SecretUse[]; lead: string }) {
  const workflows = useWorkflows().data;
  if (uses.length === 0) return null;
  return (
    <div>
      {lead}
      <ul>
        {uses.map(({ kind, name }) => (
          <li key={`${kind} ${name}`}>
            The {kind}{" "}
            {kind === "workflow" ? (
              <strong>{visible(workflows?.find(({ id }) => id === name)?.name ?? name)}</strong>
            ) : (
              <code>{visible(name)}</code>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}
