import { useNavigate } from "react-router";

import { useAction } from "~/api/gateway";
import { usePendingApprovals, useRules, useSources, useStandingApprovals } from "~/api/hooks";
import { useUnsaved } from "~/api/unsaved";
import { count } from "~/lib/format";
import { FormDialog } from "~/ui/Dialog";
import { Facts } from "~/ui/layout";
import { toast } from "~/ui/toast";
import { SAVED } from "~/ui/UnsavedGuard";

import { Impact } from "./Impact";
import { useImpact } from "./queries";

export function RemoveDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const remove = useAction("client.remove");
  const navigate = useNavigate();
  const [, keepDraft] = useUnsaved(`client:${name}`);
  const impact = useImpact("client.remove", { name });
  const countOwn = (noun: string, all: { client: string }[] = []) => {
    const own = all.filter(({ client }) => client === name).length;
    return own > 0 && count(own, noun);
  };
  const sources = useSources().data?.filter(({ clients }) =>
    clients.some(({ client }) => client === name),
  );
  const rules = useRules().data?.flatMap((rule, index) =>
    rule.clients?.includes(name) ? [index + 1] : [],
  );
  const facts = {
    Withdrawn: countOwn("waiting call", usePendingApprovals().data),
    Revoked: countOwn("standing approval", useStandingApprovals().data),
    Deleted:
      !!sources?.length &&
      `Its own settings and logins at ${sources.map((source) => source.name).join(", ")}`,
    "Still naming it": rules?.map((number) => `Rule ${number}`).join(", "),
  };
  const submit = () =>
    remove.run({ name }, () => {
      toast(`Removed ${name}`);
      keepDraft(undefined);
      return navigate("/clients", { replace: true, state: SAVED });
    });
  return (
    <FormDialog
      title={`Remove ${name}?`}
      description="Its token and its approvals end at once. Its records in the log stay."
      verb="Remove"
      danger
      action={remove}
      disabled={!impact.isSeen}
      onSubmit={submit}
      onClose={onClose}
    >
      <Impact impact={impact} />
      {Object.values(facts).some(Boolean) && <Facts facts={facts} />}
    </FormDialog>
  );
}
