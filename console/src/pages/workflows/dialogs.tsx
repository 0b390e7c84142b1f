// Making and deleting a workflow, and a save that breaks others.

import { useState } from "react";
import { useNavigate } from "react-router";

import { useAction } from "~/api/gateway";
import { parseObject } from "~/lib/json";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input, Textarea } from "~/ui/form";
import { toast } from "~/ui/toast";

import { Breakage, type Breaks } from "./Breakage";
import css from "./dialogs.module.css";
import { useWorkflow } from "./queries";
import { setDraftAside } from "./useDraft";

/** The gateway takes no larger definition. */
const LARGEST_FILE_MIB = 4;

/** Saves a definition under a free id, and opens it. */
function useCreate() {
  const navigate = useNavigate();
  const action = useAction("workflow.save");
  const create = (definition: unknown) =>
    action.run({ definition }, ({ workflow }) => {
      setDraftAside(workflow.id);
      return navigate(`/workflows/${workflow.id}`);
    });
  return { action, create };
}

export function NewDialog({ onClose }: { onClose: () => void }) {
  const { action, create } = useCreate();
  const [name, setName] = useState("");
  const [description, setDescription] = useState("");
  return (
    <FormDialog
      title="New workflow"
      description="No agent sees it until it is saved without faults."
      verb="Create"
      action={action}
      onSubmit={() => create({ name: name.trim(), description, nodes: [], edges: [] })}
      onClose={onClose}
    >
      <Field label="Name" hint="The tool's id is made from this, and stays if you rename it.">
        <Input required placeholder="Weekly changelog" value={name} onValue={setName} />
      </Field>
      <Field label="Description" optional hint="Agents read this to decide when to call it.">
        <Textarea rows={2} value={description} onValue={setDescription} />
      </Field>
    </FormDialog>
  );
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const { action, create } = useCreate();
  // Not kept like a draft, since it can hold the values of `apiKeys`.
  const [text, setText] = useState("");
  const [error, setError] = useState<string>();
  const read = async (file: File) => {
    if (file.size > LARGEST_FILE_MIB << 20) {
      setError(`That file is larger than ${LARGEST_FILE_MIB} MiB.`);
      return;
    }
    try {
      setText(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
      setError(undefined);
    } catch {
      setError("That file cannot be read as UTF-8 text.");
    }
  };
  const submit = () => {
    const parsed = parseObject(text);
    setError(parsed.error);
    if (parsed.value) create(parsed.value);
  };
  return (
    <FormDialog
      title="Import a workflow"
      description="It gets an id of its own, and replaces nothing. Without faults, it is a tool at once."
      verb="Import"
      wide
      action={action}
      labels={{ definition: "workflow.json" }}
      onSubmit={submit}
      onClose={onClose}
    >
      <input
        type="file"
        accept=".json,application/json"
        aria-label="File"
        className={css.file}
        onChange={({ target }) => target.files?.[0] && void read(target.files[0])}
      />
      <Field
        label="workflow.json"
        hint="Choose a file, or paste one. Values in its apiKeys move to the secret store."
        error={error}
      >
        <Textarea required mono rows={8} value={text} onValue={setText} />
      </Field>
    </FormDialog>
  );
}

interface DeleteProps {
  id: string;
  onDeleted: () => unknown;
  onClose: () => void;
}

export function DeleteDialog({ id, onDeleted, onClose }: DeleteProps) {
  const action = useAction("workflow.delete");
  // One that cannot be read can be deleted, and its callers are off already.
  const { data, isPending } = useWorkflow(id);
  const callers = data?.callers ?? [];
  const confirm = () => {
    toast(`Deleted workflow.${id}`);
    return onDeleted();
  };
  return (
    <FormDialog
      title={`Delete workflow.${id}?`}
      description="Agents lose the tool at once. It can be restored from the list of deleted workflows."
      verb="Delete"
      danger
      action={action}
      disabled={isPending}
      onSubmit={() => action.run({ id }, confirm)}
      onClose={onClose}
    >
      {callers.length > 0 ? (
        <Breakage breaks={Object.fromEntries(callers.map((it) => [it, ""]))} />
      ) : undefined}
    </FormDialog>
  );
}

interface BreakProps {
  breaks: Breaks;
  goAhead: () => void;
  onClose: () => void;
}

export function BreakDialog({ breaks, goAhead, onClose }: BreakProps) {
  const submit = () => {
    goAhead();
    onClose();
  };
  return (
    <FormDialog
      title="Save, and break other workflows?"
      description="They do not work until they are mended, or this change is undone."
      verb="Save anyway"
      danger
      onSubmit={submit}
      onClose={onClose}
    >
      <Breakage breaks={breaks} />
    </FormDialog>
  );
}
