import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { Source } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { Section, Stack } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { Body } from "~/ui/Page";
import { SaveBar } from "~/ui/SaveBar";
import { toast } from "~/ui/toast";

import { type Draft, draftOf, isSound, mergePatch, settingsOf, type Toggle } from "./draft";
import { GuardSwitches } from "./GuardSwitches";
import { areInPlace, type Mark, secretsOf } from "./marks";
import { SecretMarks } from "./SecretMarks";
import { PlaceFields, Toggles } from "./SourceFields";

const OF_ANY: Toggle[] = ["enabled", "read_only", "write_approval", "read_approval"];
const OF_SERVERS: Toggle[] = [...OF_ANY, "trust_hints", "pin"];

interface Edit {
  base: Draft;
  draft: Draft;
  marks: Mark[];
}

export function SourceSettings({ source }: { source: Source }) {
  const update = useAction("source.update");
  const [edit, setEdit] = useState<Edit>();
  const saved = draftOf(source.settings);
  const { base, draft, marks } = edit ?? { base: saved, draft: saved, marks: [] };
  const change = (next: Edit) =>
    setEdit(sameJson(next.draft, base) && next.marks.length === 0 ? undefined : next);
  // The form has no fields for a client's own values, but they can be marked.
  const settings = { ...settingsOf(draft), clients: source.settings.clients };
  const fields = {
    draft,
    disabled: !useCan()("source.update"),
    onDraft: (next: Draft) => change({ base, draft: next, marks }),
  };
  const save = () => {
    if (!isSound(draft) || !areInPlace(marks, settings)) return;
    const patch = mergePatch(settingsOf(base), settingsOf(draft));
    update.run({ name: source.name, patch, secrets: secretsOf(marks, settings) }, () => {
      toast(`Saved ${source.name}`);
      setEdit(undefined);
    });
  };
  return (
    <Locked when={update.isPending}>
      <Body narrow>
        <Stack>
          <PlaceFields {...fields} />
          {!fields.disabled && (
            <SecretMarks
              settings={settings}
              marks={marks}
              onMarks={(next) => change({ base, draft, marks: next })}
            />
          )}
        </Stack>
        <Section title="Safeguards" hint="Effects, tags and timeouts are set in toolcrib.toml.">
          <Toggles keys={draft.kind === "files" ? OF_ANY : OF_SERVERS} {...fields} />
        </Section>
        <GuardSwitches {...fields} />
      </Body>
      {edit && <SaveBar action={update} onSave={save} onDiscard={() => setEdit(undefined)} />}
    </Locked>
  );
}
