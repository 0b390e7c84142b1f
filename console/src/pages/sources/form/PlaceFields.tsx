import { type Bound, SwitchSetting, TextSetting } from "./controls";
import { type Draft, SESSION_FOLDER, settingsOf } from "./draft";
import { SecretMarks } from "./SecretMarks";

const ARGUMENTS =
  'One to a line. Only an empty one, or spaces at the ends, need quotes: "" or " ".';
const SECRETS = "Keys and tokens are moved to the secret store.";

/** Where a source of the draft's kind is found, and which of those values are secret. */
export function PlaceFields({ form }: { form: Bound }) {
  const { draft, disabled, onDraft } = form;
  const folder = draft.per_session ? SESSION_FOLDER : "~/project";
  return (
    <>
      {draft.kind === "stdio" && (
        <>
          <TextSetting form={form} name="command" required placeholder="uvx" />
          <TextSetting
            form={form}
            name="args"
            lines
            hint={ARGUMENTS}
            placeholder="mcp-server-git"
          />
          <EnvironmentField form={form} />
          <TextSetting
            form={form}
            name="cwd"
            hint={`Where it starts, on the gateway’s machine. By default, the ${draft.per_session ? "session’s folder" : "gateway’s own"}.`}
            placeholder={folder}
          />
        </>
      )}
      {draft.kind === "http" && (
        <>
          <TextSetting
            form={form}
            name="url"
            required
            inputMode="url"
            placeholder="https://example.com/mcp"
          />
          <HeadersField form={form} />
        </>
      )}
      {draft.kind === "files" && (
        <TextSetting
          form={form}
          name="root"
          required
          hint="On the gateway’s machine. Agents reach nothing outside it."
          placeholder={folder}
        />
      )}
      <SessionSwitch form={form} />
      {!disabled && (
        <SecretMarks
          settings={settingsOf(draft)}
          marks={draft.marks}
          onMarks={(marks) => onDraft({ ...draft, marks })}
        />
      )}
    </>
  );
}

function SessionSwitch({ form }: { form: Bound }) {
  const variable = <code>{SESSION_FOLDER}</code>;
  const hints = {
    stdio: (
      <>
        Each running agent gets a process, started in its folder and ended with it. Write {variable}{" "}
        for that folder, above or in the sandbox.
      </>
    ),
    http: <>Each running agent gets a connection. Write {variable} above for its folder.</>,
    files: <>With {variable} above, each running agent reaches the project that it has open.</>,
  };
  const onDraft = (draft: Draft) => {
    const needsRoot = draft.kind === "files" && draft.per_session && !draft.root.trim();
    form.onDraft(needsRoot ? { ...draft, root: SESSION_FOLDER } : draft);
  };
  return (
    <SwitchSetting form={{ ...form, onDraft }} name="per_session" hint={hints[form.draft.kind]} />
  );
}

export function EnvironmentField<T extends { env: string }>({ form }: { form: Bound<T> }) {
  return <TextSetting form={form} name="env" lines hint={SECRETS} placeholder="API_KEY=…" />;
}

export function HeadersField<T extends { headers: string }>({ form }: { form: Bound<T> }) {
  return (
    <TextSetting
      form={form}
      name="headers"
      lines
      hint={SECRETS}
      placeholder="Authorization: Bearer …"
    />
  );
}

export function ReadOnlySwitch({ form }: { form: Bound }) {
  const hint = "Hides and blocks every tool that is not a read. No rule overrides this.";
  return <SwitchSetting form={form} name="read_only" hint={hint} />;
}
