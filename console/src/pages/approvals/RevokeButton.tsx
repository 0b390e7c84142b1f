import { useAction } from "~/api/gateway";
import { useSeen } from "~/lib/hooks";
import { Button } from "~/ui/Button";
import { toast, toastError } from "~/ui/toast";

/** `done` is said once it has worked. */
export function RevokeButton({ id, done }: { id: string; done: string }) {
  const revoke = useAction("approval.revoke");
  const isSeen = useSeen();
  const tell = ({ removed }: { removed: boolean }) =>
    removed ? toast(done) : toastError("Nothing was revoked: it was used, ended or replaced.");
  return (
    <Button
      disabled={!isSeen || revoke.isPending}
      onClick={() => revoke.run({ id }, tell, toastError)}
    >
      Revoke
    </Button>
  );
}
