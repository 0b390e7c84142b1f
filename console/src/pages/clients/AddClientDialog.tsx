import { useState } from "react";

import { useAction } from "~/api/gateway";
import { useDefaultToolset } from "~/api/hooks";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input } from "~/ui/form";
import { Section } from "~/ui/layout";
import { Loaded } from "~/ui/states";

import { grantOf, GrantPicker } from "./GrantPicker";
import { TokenDialog } from "./Token";

export function AddClientDialog({ onClose }: { onClose: () => void }) {
  const add = useAction("client.add");
  const usual = useDefaultToolset();
  const [name, setName] = useState("");
  const [chosen, setChosen] = useState<string[]>();
  // Until the default is known, it is left to the gateway: an empty list would grant nothing.
  const ids = chosen ?? (usual.data ? [usual.data] : undefined);
  if (add.data?.token) {
    return <TokenDialog client={add.data.client.name} token={add.data.token} onClose={onClose} />;
  }
  const submit = () =>
    add.run({ name: name.trim(), settings: { toolsets: ids && grantOf(ids) } }, ({ token }) => {
      if (!token) onClose();
    });
  return (
    <FormDialog
      title="Add a client"
      description="One for each agent, so that the log tells them apart."
      verb="Add and show the token"
      action={add}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Name">
        <Input required placeholder="code-reviewer" value={name} onValue={setName} />
      </Field>
      <Section title="Toolsets">
        <Loaded query={usual}>
          {(id) => <GrantPicker value={chosen ?? [id]} onValue={setChosen} />}
        </Loaded>
      </Section>
    </FormDialog>
  );
}
