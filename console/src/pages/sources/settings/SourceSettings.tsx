import { useState } from "react";

import { useDraft } from "~/api/draft";
import { useAction, useCan } from "~/api/gateway";
import type { Source, SourceImpact } from "~/api/schema";
import { ConflictNote } from "~/ui/ConflictNote";
import { FormDialog } from "~/ui/Dialog";
import { Stack } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { Body } from "~/ui/Page";
import { SaveBar } from "~/ui/SaveBar";
import { toast } from "~/ui/toast";

import { complete, type Draft, draftOf, settingsOf } from "../form/draft";
import { faultsOf, obstacleOf } from "../form/faults";
import { LABELS } from "../form/labels";
import { secretsOf } from "../form/marks";
import { PlaceFields } from "../form/PlaceFields";
import { redact } from "../form/redact";
import { hasImpact, Impact } from "../Impact";
import { draftKey, useSupposedTools } from "../queries";
import { mergeDrafts, patchBetween, withValidEffects } from "./changes";
import { Effects } from "./Effects";
import { MoreSettings } from "./MoreSettings";
import { ProfileSetting } from "./ProfileSetting";
import { GuardSwitches, Safeguards } from "./Safeguards";
import { SettingChange } from "./SettingChange";
import { Shapes } from "./Shapes";
import { useSharing } from "./useSharing";

export function SourceSettings({ source }: { source: Source }) {
  const { name, settings, revision } = source;
  const [foresee, update] = [useAction("source.impact"), useAction("source.update")];
  const edit = useDraft(
    draftKey(name),
    { value: draftOf(settings), revision },
    { isSaving: update.isPending, isPrivate: true, redact, complete, merge: mergeDrafts },
  );
  const { value: draft, base, conflict } = edit;
  const [hasTried, setTried] = useState(false);
  const [impact, setImpact] = useState<SourceImpact>();
  const { shown, written } = useSharing(source, base.value, draft);
  const [patch, obstacle] = [patchBetween(base.value, draft), obstacleOf(shown)];
  const form = {
    draft: shown,
    faults: faultsOf(shown),
    disabled: !useCan()("source.update"),
    onDraft: (next: Draft) => edit.change(written(next)),
  };
  const tools = useSupposedTools(name, patchBetween(base.value, withValidEffects(draft)));

  const action = {
    isPending: foresee.isPending || update.isPending,
    error: (hasTried ? obstacle : null) ?? foresee.error ?? update.error,
    reset: () => {
      setTried(false);
      foresee.reset();
      update.reset();
    },
  };
  const save = () => {
    setImpact(undefined);
    edit.markSent();
    const secrets = secretsOf(draft.marks, settingsOf(draft));
    update.run({ name, patch, secrets, revision: base.revision }, () => {
      toast(`Saved ${name}`);
      edit.discard();
    });
  };
  const check = () => {
    action.reset();
    if (obstacle) setTried(true);
    else foresee.run({ name, patch }, (found) => (hasImpact(found) ? setImpact(found) : save()));
  };

  return (
    <>
      <Locked when={action.isPending}>
        <Body narrow>
          <Stack>
            <PlaceFields form={form} />
            {draft.kind !== "files" && <ProfileSetting form={form} saved={base.value} />}
          </Stack>
          <Safeguards form={form} />
          <GuardSwitches form={form} saved={base.value} />
          {tools && <Effects form={form} tools={tools} />}
          <Shapes form={form} />
          <MoreSettings form={form} />
        </Body>
        {edit.isDirty && (
          <SaveBar
            action={action}
            labels={LABELS}
            conflict={
              conflict && (
                <ConflictNote
                  what="source"
                  conflict={conflict}
                  describe={(change) => <SettingChange {...change} />}
                />
              )
            }
            onSave={check}
            onDiscard={edit.discard}
          />
        )}
      </Locked>
      {impact && (
        <FormDialog
          title={`Save these changes to ${name}?`}
          verb="Save"
          onSubmit={save}
          onClose={() => setImpact(undefined)}
        >
          <Impact impact={impact} />
        </FormDialog>
      )}
    </>
  );
}
