import { gatewayUrl } from "~/api/session";
import { Store, useStore } from "~/lib/store";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Snippet } from "~/ui/code";
import { Dialog } from "~/ui/Dialog";
import { Note } from "~/ui/states";

/** Outside any session, since a new token for oneself ends that. */
export const issuedToken = new Store<{ operator: string; token: string } | null>(null);

export function IssuedToken() {
  const issued = useStore(issuedToken);
  if (!issued) return null;
  const close = () => issuedToken.set(null);
  const done = (
    <Button type="submit" variant="primary">
      Done
    </Button>
  );
  return (
    <Dialog
      title={`The token of ${visible(issued.operator)}`}
      wide
      actions={done}
      onSubmit={close}
      onClose={close}
    >
      <Note tone="amber">This token is shown only once. The gateway keeps just its hash.</Note>
      <Snippet label="Token" text={issued.token} />
      <p className="wrap">
        It signs in at <code>{gatewayUrl(".").href}</code>
      </p>
    </Dialog>
  );
}
