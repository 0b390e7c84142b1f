// The rarer settings that belong to one kind of source, and that can matter before its first start.

import { count } from "~/lib/format";
import { Field, FieldRow, Select } from "~/ui/form";

import { type Bound, Fold, partOf, SwitchSetting, TextSetting } from "./controls";
import { type OAuthDraft, oauthOf } from "./draft";
import { LABELS } from "./labels";
import { readList } from "./lines";
import { FORGOTTEN, HIDDEN } from "./marks";

export function KindFold({ form }: { form: Bound }) {
  const { kind, oauth, sandbox, deny } = form.draft;
  switch (kind) {
    case "stdio":
      return (
        <Fold
          key={kind}
          title={LABELS.sandbox}
          form={form}
          keys={["sandbox"]}
          summary={sandbox.isOn && "Confined"}
        >
          <SandboxFields form={partOf(form, "sandbox")} />
        </Fold>
      );
    case "http":
      return (
        <Fold
          key={kind}
          title={LABELS.oauth}
          form={form}
          keys={["oauth"]}
          summary={!!oauthOf(oauth) && "Its own settings"}
        >
          <p className="muted">Most servers that want OAuth need none of this.</p>
          <LoginFields form={partOf(form, "oauth")} />
        </Fold>
      );
    case "files": {
      const patterns = readList(deny);
      return (
        <Fold
          key={kind}
          title="Hidden files"
          form={form}
          keys={["deny"]}
          summary={patterns && count(patterns.length, "pattern")}
        >
          <TextSetting
            form={form}
            name="deny"
            lines
            placeholder="private/**"
            hint="One pattern to a line, beside the usual secrets such as .env. A “!” in front brings one back in reach."
          />
        </Fold>
      );
    }
  }
}

function SandboxFields({ form }: { form: Bound<Bound["draft"]["sandbox"]> }) {
  return (
    <>
      <SwitchSetting
        form={form}
        name="isOn"
        hint="It then reaches only the system’s files and those below. This needs Linux 6.2: elsewhere it will not start."
      />
      {form.draft.isOn && (
        <>
          <TextSetting form={form} name="read" lines hint="One file or folder to a line." />
          <TextSetting
            form={form}
            name="write"
            lines
            hint="Add a temporary folder if it needs one."
          />
          <SwitchSetting form={form} name="network" hint="With any host. npx and uvx need it." />
        </>
      )}
    </>
  );
}

const GRANTS = [
  ["authorization_code", "A person, in a browser"],
  ["client_credentials", "The gateway, by itself"],
] as const;

export function LoginFields({ form }: { form: Bound<OAuthDraft> }) {
  const { draft, disabled, onDraft } = form;
  const isShown = HIDDEN.test(draft.client_secret) || draft.client_secret === FORGOTTEN;
  return (
    <>
      <Field label={LABELS.grant}>
        <Select
          options={GRANTS}
          disabled={disabled}
          value={draft.grant}
          onValue={(grant) => onDraft({ ...draft, grant })}
        />
      </Field>
      <FieldRow>
        <TextSetting
          form={form}
          name="client_id"
          hint="Without one, the gateway registers itself."
        />
        <TextSetting
          form={form}
          name="client_secret"
          type={isShown ? "text" : "password"}
          hint="It moves to the secret store."
        />
      </FieldRow>
      <TextSetting
        form={form}
        name="scopes"
        hint="With spaces between. By default, those that the server asks for."
      />
      <TextSetting
        form={form}
        name="issuer"
        inputMode="url"
        hint="Set it for a server that you do not trust to name its own."
      />
      <TextSetting
        form={form}
        name="redirect_url"
        inputMode="url"
        hint="For a client that is registered with a local address. Only the command line can log in with that."
      />
      <p className="muted">If a login fails, its message says which of these it needs.</p>
      <FieldRow>
        <TextSetting
          form={form}
          name="stated_issuer"
          inputMode="url"
          hint="Another name that the issuer above may give itself."
        />
        <TextSetting
          form={form}
          name="resource"
          hint="What tokens are for. By default, the server’s address."
        />
      </FieldRow>
      <TextSetting
        form={form}
        name="extra_params"
        lines
        placeholder="audience=https://api.example.com"
        hint="Sent when a login begins. One name=value to a line."
      />
      <SwitchSetting
        form={form}
        name="assume_pkce"
        hint="For a provider that supports PKCE without saying so, such as Entra or Cognito."
      />
      <SwitchSetting
        form={form}
        name="send_resource"
        hint="It ties tokens to this server. Without it, the scope alone says what they are for."
      />
      <SwitchSetting
        form={form}
        name="use_client_document"
        hint="Switch it off if the provider cannot reach this gateway. It then registers itself."
      />
    </>
  );
}
