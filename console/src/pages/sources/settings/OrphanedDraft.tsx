import { useNavigate } from "react-router";

import { useUnsaved } from "~/api/unsaved";
import { changesBetween } from "~/lib/merge";
import { Button } from "~/ui/Button";
import { Row, Stack } from "~/ui/layout";
import { Note } from "~/ui/states";

import { useAddition } from "../add/addition";
import { complete, type Draft } from "../form/draft";
import { draftKey } from "../queries";
import css from "../sources.module.css";
import { SettingChange } from "./SettingChange";

/** The unsaved settings of a source that someone has removed. */
export function OrphanedDraft({ name }: { name: string }) {
  const [edit, keep] = useUnsaved<{ base: { value: Draft }; value: Draft }>(draftKey(name));
  const addition = useAddition();
  const navigate = useNavigate();
  if (!edit) return null;
  const addAgain = () => {
    addition.change({ ...addition.value, name, draft: complete(edit.value), isPasting: false });
    keep(undefined);
    void navigate("/sources");
  };
  return (
    <div className={css.cause}>
      <Note tone="amber">
        <Stack gap={8}>
          This source was removed while you had unsaved changes to it.
          {changesBetween(edit.base.value, { ...edit.value, marks: [] }).map((change, index) => (
            <div key={index} className="wrap">
              <SettingChange {...change} />
            </div>
          ))}
          <Row wrap>
            <Button onClick={addAgain}>Add it again</Button>
            <Button onClick={() => keep(undefined)}>Discard them</Button>
          </Row>
        </Stack>
      </Note>
    </div>
  );
}
