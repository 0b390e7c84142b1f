import { Copy, Lock, Star, Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { useAction, useCan } from "~/api/gateway";
import type { Toolset } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Impact } from "~/pages/clients/Impact";
import { useImpact } from "~/pages/clients/queries";
import { Badge } from "~/ui/Badge";
import { FormDialog } from "~/ui/Dialog";
import { MenuItem, MenuSeparator, MoreMenu } from "~/ui/Menu";
import { toast, toastError } from "~/ui/toast";
import { SAVED } from "~/ui/UnsavedGuard";

import { useDuplicate } from "./useDuplicate";

interface Props {
  toolset: Toolset;
  isDefault: boolean;
}

export function ToolsetBadges({ toolset, isDefault }: Props) {
  return (
    <>
      {toolset.isBuiltIn && (
        <Badge title="Built-in">
          <Lock /> <span className="wide-only">Built-in</span>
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

type MenuProps = Props & { onDeleted?: () => void };

export function ToolsetMenu(props: MenuProps) {
  const { toolset, isDefault } = props;
  const { id, name } = toolset;
  const can = useCan();
  const duplicate = useDuplicate(id);
  const setDefault = useAction("toolset.setDefault");
  const [isDeleting, setDeleting] = useState(false);
  if (!can("toolset.duplicate")) return null;
  const makeDefault = () =>
    setDefault.run({ id }, () => toast(`New clients now get ${name}`), toastError);
  return (
    <>
      <MoreMenu label={`Actions for ${name}`}>
        <MenuItem icon={Copy} onSelect={duplicate.start}>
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
      {duplicate.dialog}
      {isDeleting && <DeleteDialog {...props} onClose={() => setDeleting(false)} />}
    </>
  );
}

function DeleteDialog({
  toolset,
  isDefault,
  onDeleted,
  onClose,
}: MenuProps & { onClose: () => void }) {
  const remove = useAction("toolset.delete");
  const navigate = useNavigate();
  const impact = useImpact("toolset.delete", { id: toolset.id });
  const submit = () =>
    remove.run({ id: toolset.id }, () => {
      toast(`Deleted ${toolset.name}`);
      onDeleted?.();
      return navigate("/toolsets", { replace: true, state: SAVED });
    });
  return (
    <FormDialog
      title={`Delete ${visible(toolset.name)}?`}
      description="It is taken out of every client’s grant, “Offer only” and “Never offer” at once."
      verb="Delete"
      danger
      action={remove}
      disabled={!impact.isSeen}
      onSubmit={submit}
      onClose={onClose}
    >
      <Impact impact={impact} />
      {isDefault && <p>New clients will get Minimal instead.</p>}
    </FormDialog>
  );
}
