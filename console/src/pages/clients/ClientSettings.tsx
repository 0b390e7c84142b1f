import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { Client } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { RadioCards } from "~/ui/choices";
import { Section } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { Body } from "~/ui/Page";
import { SaveBar } from "~/ui/SaveBar";
import { toast } from "~/ui/toast";

import { ExposureFields, exposurePatch, exposureTexts } from "./Exposure";
import { grantOf, GrantPicker } from "./GrantPicker";
import { APPROVAL_MODES, MODES } from "./modes";
import { hasSubjects, People } from "./People";

const valuesOf = ({ settings }: Client) => ({
  mode: settings.mode ?? "static",
  approval: settings.approval ?? "prompt",
  ...exposureTexts(settings),
});

const without = (ids: string[], others: string[]) => ids.filter((id) => !others.includes(id));

/** Holds only what differs from the saved client, so another operator's change to the rest stays. */
function useDraft(client: Client) {
  const saved = valuesOf(client);
  const granted = [...client.toolsetIds, ...client.unknownToolsets];
  const [changes, setChanges] = useState<Partial<typeof saved>>({});
  const [ticks, setTicks] = useState<{ on: string[]; off: string[] }>({ on: [], off: [] });
  const toolsets = [...without(granted, ticks.off), ...without(ticks.on, granted)];
  const draft = { ...saved, ...changes };
  const isRegranted = !sameJson(toolsets, granted);
  return {
    draft,
    toolsets,
    isDirty: isRegranted || !sameJson(draft, saved),
    patch: {
      ...changes,
      ...exposurePatch(changes),
      toolsets: isRegranted ? grantOf(toolsets) : undefined,
    },
    change: (more: typeof changes) => {
      const differs = ([key, value]: [string, string]) =>
        value !== saved[key as keyof typeof saved];
      setChanges(Object.fromEntries(Object.entries({ ...changes, ...more }).filter(differs)));
    },
    tick: (ids: string[]) => setTicks({ on: without(ids, granted), off: without(granted, ids) }),
    discard: () => {
      setChanges({});
      setTicks({ on: [], off: [] });
    },
  };
}

export function ClientSettings({ client }: { client: Client }) {
  const disabled = !useCan()("client.update");
  const update = useAction("client.update");
  const { draft, toolsets, isDirty, patch, change, tick, discard } = useDraft(client);
  const save = () =>
    update.run({ name: client.name, patch }, () => {
      toast(`Saved ${client.name}`);
      discard();
    });
  return (
    <Locked when={update.isPending}>
      <Body narrow>
        {hasSubjects(client) && <People client={client} />}
        <Section
          title="Toolsets"
          hint="It can see and call the tools of all these together, and no others."
        >
          <GrantPicker value={toolsets} disabled={disabled} onValue={tick} />
        </Section>
        <Section title="Mode" hint="How those tools are presented to the model.">
          <RadioCards
            label="Mode"
            options={MODES}
            value={draft.mode}
            disabled={disabled}
            onValue={(mode) => change({ mode })}
          />
        </Section>
        <Section title="Approvals" hint="What happens to a call that needs approval.">
          <RadioCards
            label="Approvals"
            options={APPROVAL_MODES}
            value={draft.approval}
            disabled={disabled}
            onValue={(approval) => change({ approval })}
          />
        </Section>
        <Section
          title="Exposure"
          hint="Narrows the grant further. Toolsets by name or id, with commas between."
        >
          <ExposureFields
            saved={client.settings}
            texts={draft}
            disabled={disabled}
            onChange={change}
          />
        </Section>
      </Body>
      {isDirty && <SaveBar action={update} onSave={save} onDiscard={discard} />}
    </Locked>
  );
}
