import { useState } from "react";
import { useNavigate } from "react-router";

import { useAction } from "~/api/gateway";
import { Impact } from "~/pages/clients/Impact";
import { useImpact } from "~/pages/clients/queries";
import { FormDialog } from "~/ui/Dialog";
import { toast, toastError } from "~/ui/toast";

/** Copies a toolset and opens the copy. It asks first, in `dialog`, if that would grant tools. */
export function useDuplicate(id: string) {
  const look = useAction("policy.impact");
  const duplicate = useAction("toolset.duplicate");
  const navigate = useNavigate();
  const [isAsking, setAsking] = useState(false);
  const copy = () => {
    setAsking(false);
    duplicate.run(
      { id },
      ({ toolset }) => {
        toast(`Created ${toolset.name}`);
        return navigate(`/toolsets/${toolset.id}`);
      },
      toastError,
    );
  };
  const start = () => {
    if (duplicate.isPending) return;
    look.run(
      { method: "toolset.duplicate", params: { id } },
      ({ changes }) =>
        changes.some(({ gained }) => gained.tools.length > 0) ? setAsking(true) : copy(),
      toastError,
    );
  };
  const dialog = isAsking && <Question id={id} onSubmit={copy} onClose={() => setAsking(false)} />;
  return { start, dialog };
}

function Question({ id, ...rest }: { id: string; onSubmit: () => void; onClose: () => void }) {
  const impact = useImpact("toolset.duplicate", { id });
  return (
    <FormDialog
      title="Duplicate this toolset?"
      description="A client that is granted every tool gets each new toolset that its “Never offer” does not name."
      verb="Duplicate"
      disabled={!impact.isSeen}
      {...rest}
    >
      <Impact impact={impact} />
    </FormDialog>
  );
}
