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
import { PlaceFields, Toggles } from "./SourceFields";

const OF_ANY: Toggle[] = ["enabled", "read_only", "write_approval", "read_approval"];
const OF_SERVERS: Toggle[] = [...OF_ANY, "trust_hints", "pin"];

export function SourceSettings({ source }: { source: Source }) {
  const update = useAction("source.update");
  const [edit, setEdit] = useState<{ base: Draft; draft: Draft }>();
  const saved = draftOf(source.settings);
  const { base, draft } = edit ?? { base: saved, draft: saved };
  const fields = {
    draft,
    disabled: !useCan()("source.update"),
    onDraft: (next: Draft) => setEdit(sameJson(next, base) ? undefined : { base, draft: next }),
  };
  const save = () => {
    if (!isSound(draft)) return;
    update.run(
      { name: source.name, patch: mergePatch(settingsOf(base), settingsOf(draft)) },
      () => {
        toast(`Saved ${source.name}`);
        setEdit(undefined);
      },
    );
  };
  return (
    <Locked when={update.isPending}>
      <Body narrow>
        <Stack>
          <PlaceFields {...fields} />
        </Stack>
        <Section title="Safeguards" hint="Effects, tags and timeouts are set in toolcrib.toml.">
          <Toggles keys={draft.kind === "files" ? OF_ANY : OF_SERVERS} {...fields} />
        </Section>
      </Body>
      {edit && <SaveBar action={update} onSave={save} onDiscard={() => setEdit(undefined)} />}
    </Locked>
  );
}
