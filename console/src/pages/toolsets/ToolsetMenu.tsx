import { Copy, Lock, Star, Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { useAction, useCan } from "~/api/gateway";
import { useToolsetReports } from "~/api/hooks";
import type { Toolset } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { FormDialog } from "~/ui/Dialog";
import { MenuItem, MenuSeparator, MoreMenu } from "~/ui/Menu";
import { toast, toastError } from "~/ui/toast";
import { SAVED } from "~/ui/UnsavedGuard";

interface Props {
  toolset: Toolset;
  isDefault: boolean;
}

export function ToolsetBadges({ toolset, isDefault }: Props) {
  return (
    <>
      {toolset.isBuiltIn && (
        <Badge>
          <Lock /> Built-in
        </Badge>
      )}
      {isDefault && (
        <Badge tone="accent" title="New clients get this toolset">
          Default
        </Badge>
      )}
    </>
  );
}

/** Gives the function that copies a toolset and opens the copy. */
export function useDuplicate() {
  const duplicate = useAction("toolset.duplicate");
  const navigate = useNavigate();
  return (id: string) => {
    duplicate.mutateAsync({ id }).then(({ toolset }) => {
      toast(`Created ${toolset.name}`);
      void navigate(`/toolsets/${toolset.id}`);
    }, toastError);
  };
}

export function ToolsetMenu({ toolset, isDefault }: Props) {
  const { id, name } = toolset;
  const can = useCan();
  const duplicate = useDuplicate();
  const setDefault = useAction("toolset.setDefault");
  const [isDeleting, setDeleting] = useState(false);
  if (!can("toolset.duplicate")) return null;
  const makeDefault = () =>
    setDefault.mutate(
      { id },
      { onSuccess: () => toast(`New clients now get ${name}`), onError: toastError },
    );
  return (
    <>
      <MoreMenu label={`Actions for ${name}`}>
        <MenuItem icon={Copy} onSelect={() => duplicate(id)}>
          Duplicate
        </MenuItem>
        {!isDefault && (
          <MenuItem icon={Star} onSelect={makeDefault}>
            Make the default
          </MenuItem>
        )}
        {!toolset.isBuiltIn && (
          <>
            <MenuSeparator />
            <MenuItem icon={Trash2} danger onSelect={() => setDeleting(true)}>
              Delete
            </MenuItem>
          </>
        )}
      </MoreMenu>
      {isDeleting && <DeleteDialog toolset={toolset} onClose={() => setDeleting(false)} />}
    </>
  );
}

function DeleteDialog({ toolset, onClose }: { toolset: Toolset; onClose: () => void }) {
  const remove = useAction("toolset.delete");
  const navigate = useNavigate();
  const users = useToolsetReports().get(toolset.id)?.clients;
  const submit = () =>
    remove.run({ id: toolset.id }, () => {
      toast(`Deleted ${toolset.name}`);
      void navigate("/toolsets", { replace: true, state: SAVED });
    });
  return (
    <FormDialog
      title={`Delete ${visible(toolset.name)}?`}
      description={
        users?.length === 0
          ? "No client uses it."
          : `It is taken out of the grants of ${users?.join(", ") ?? "all who use it"} at once.`
      }
      verb="Delete"
      danger
      action={remove}
      onSubmit={submit}
      onClose={onClose}
    />
  );
}
