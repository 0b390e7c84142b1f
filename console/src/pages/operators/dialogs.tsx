import { useDialogDraft } from "~/api/dialogDraft";
import { useAction } from "~/api/gateway";
import type { Scope } from "~/api/schema";
import { signIn } from "~/api/session";
import { visible } from "~/lib/visible";
import { Checkbox } from "~/ui/choices";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input } from "~/ui/form";
import { Stack } from "~/ui/layout";
import { Note } from "~/ui/states";
import { toast, toastError } from "~/ui/toast";

import { issuedToken } from "./IssuedToken";
import { SCOPE_WORDS } from "./scopes";

const BLANK = { name: "", scopes: ["operator.approvals"] as Scope[] };

export function AddDialog({ onClose }: { onClose: () => void }) {
  const add = useAction("operator.add");
  const draft = useDialogDraft<typeof BLANK>("new operator");
  const { name, scopes } = draft.value ?? BLANK;
  const tick = (scope: Scope, isOn: boolean) =>
    draft.change({
      name,
      scopes: isOn ? [...scopes, scope] : scopes.filter((other) => other !== scope),
    });
  const submit = () =>
    add.run({ name: name.trim(), scopes }, ({ operator, token }) => {
      draft.discard();
      onClose();
      issuedToken.set({ operator: operator.name, token });
    });
  return (
    <FormDialog
      title="Add an operator"
      verb="Add"
      action={add}
      labels={{ name: "Name" }}
      disabled={scopes.length === 0}
      onSubmit={submit}
      draft={draft}
      onClose={onClose}
    >
      <Field label="Name" hint="The log and approvals name them by it.">
        <Input
          required
          autoFocus
          value={name}
          onValue={(text) => draft.change({ name: text, scopes })}
        />
      </Field>
      <Stack gap={8} role="group" aria-label="What they may do">
        {(Object.keys(SCOPE_WORDS) as Scope[]).map((scope) => (
          <Checkbox
            key={scope}
            checked={scopes.includes(scope)}
            hint={SCOPE_WORDS[scope].hint}
            onChange={(isOn) => tick(scope, isOn)}
          >
            {SCOPE_WORDS[scope].label}
          </Checkbox>
        ))}
      </Stack>
    </FormDialog>
  );
}

interface Props {
  name: string;
  isSelf: boolean;
  onClose: () => void;
}

export function RotateDialog({ name, isSelf, onClose }: Props) {
  // One's own socket closes before the new token could come over it.
  const rotate = useAction("operator.rotate", { endsSession: isSelf });
  const submit = () =>
    rotate.run({ name }, ({ token }) => {
      onClose();
      issuedToken.set({ operator: name, token });
      return isSelf && signIn(token).catch(toastError);
    });
  return (
    <FormDialog
      title={`Issue a new token for ${visible(name)}?`}
      description="Their present token stops working at once, and their other browsers are signed out."
      verb="Issue a new token"
      action={rotate}
      onSubmit={submit}
      onClose={onClose}
    />
  );
}

export function RemoveDialog({ name, isSelf, onClose }: Props) {
  const remove = useAction("operator.remove", { endsSession: isSelf });
  const submit = () =>
    remove.run({ name }, () => {
      toast(`Removed ${name}`);
      onClose();
    });
  return (
    <FormDialog
      title={`Remove ${visible(name)}?`}
      description="Their token and their sessions end at once. What they have approved stays in force."
      verb="Remove"
      danger
      action={remove}
      onSubmit={submit}
      onClose={onClose}
    >
      {isSelf ? <Note tone="amber">This is you. You will be signed out.</Note> : undefined}
    </FormDialog>
  );
}
