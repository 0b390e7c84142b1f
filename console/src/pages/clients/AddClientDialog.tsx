import { useDialogDraft } from "~/api/dialogDraft";
import { useAction } from "~/api/gateway";
import { useDefaultToolset } from "~/api/hooks";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input } from "~/ui/form";
import { Section } from "~/ui/layout";
import { Loaded } from "~/ui/states";

import { grantOf, LABELS } from "./draft";
import { GrantPicker } from "./GrantPicker";
import { Impact } from "./Impact";
import { useImpact } from "./queries";
import { ANONYMOUS, AnonymousNote, ConnectDialog } from "./Token";

export const useNewClient = () =>
  useDialogDraft<{ name?: string; chosen?: string[] }>("new client");

export function AddClientDialog({ onClose }: { onClose: () => void }) {
  const add = useAction("client.add");
  const usual = useDefaultToolset();
  const draft = useNewClient();
  const { name = "", chosen } = draft.value ?? {};
  // Until the default is known, it is left to the gateway: an empty list would grant nothing.
  const ids = chosen ?? (usual.data ? [usual.data] : undefined);
  const params = { name: name.trim(), settings: { toolsets: ids && grantOf(ids) } };
  const isAnonymous = params.name === ANONYMOUS;
  const impact = useImpact("client.add", isAnonymous ? params : null);
  if (add.data) {
    return <ConnectDialog client={add.data.client.name} token={add.data.token} onClose={onClose} />;
  }
  const close = () => {
    // The token is on its way, and would never be shown.
    if (!add.isPending) onClose();
  };
  return (
    <FormDialog
      title="Add a client"
      description="One for each agent, so that the log tells them apart."
      verb={isAnonymous ? "Add without a token" : "Add and show the token"}
      danger={isAnonymous}
      action={add}
      labels={{ ...LABELS, name: "Name" }}
      disabled={isAnonymous && !impact.isSeen}
      onSubmit={() => add.run(params, draft.discard)}
      draft={draft}
      onClose={close}
    >
      <Field label="Name">
        <Input
          required
          placeholder="code-reviewer"
          value={name}
          onValue={(name) => draft.change({ name, chosen })}
        />
      </Field>
      {isAnonymous && <AnonymousNote />}
      <Section title="Toolsets">
        <Loaded query={usual}>
          {(id) => (
            <GrantPicker
              value={chosen ?? [id]}
              onValue={(chosen) => draft.change({ name, chosen })}
            />
          )}
        </Loaded>
      </Section>
      {isAnonymous && <Impact impact={impact} />}
    </FormDialog>
  );
}
