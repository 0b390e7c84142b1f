// Shows the unsaved changes that this browser keeps and no editor has open.

import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Row, Stack } from "~/ui/layout";
import { Note } from "~/ui/states";

import { useEditor } from "./context";
import { useDraftBase, useFormerDraft } from "./useDraft";

export function UnsavedBadge({ id }: { id: string }) {
  return (
    useDraftBase(id) && (
      <Badge tone="amber" title="This browser has a draft of it">
        Unsaved
      </Badge>
    )
  );
}

export function FormerDraftNote() {
  const { id, edit } = useEditor();
  const [former, keep] = useFormerDraft(id);
  if (!former) return null;
  const discard = () => keep(undefined);
  const open = () => {
    edit(() => former.value);
    discard();
  };
  return (
    <Note>
      <Stack gap={8}>
        This browser has a draft of the deleted workflow that had this id.
        <Row wrap>
          <Button onClick={open}>Open it here</Button>
          <Button onClick={discard}>Discard it</Button>
        </Row>
      </Stack>
    </Note>
  );
}
