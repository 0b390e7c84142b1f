import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { Client } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { RadioCards } from "~/ui/choices";
import { Section } from "~/ui/layout";
import { Body } from "~/ui/Page";
import { SaveBar } from "~/ui/SaveBar";
import { toast } from "~/ui/toast";

import { ExposureFields, exposurePatch, exposureTexts } from "./Exposure";
import { grantOf, GrantPicker } from "./GrantPicker";
import { APPROVAL_MODES, MODES } from "./modes";
import { hasSubjects, People } from "./People";

const valuesOf = ({ toolsetIds, unknownToolsets, settings }: Client) => ({
  toolsets: [...toolsetIds, ...unknownToolsets],
  mode: settings.mode ?? "static",
  approval: settings.approval ?? "prompt",
  ...exposureTexts(settings),
});

export function ClientSettings({ client }: { client: Client }) {
  const disabled = !useCan()("client.update");
  const update = useAction("client.update");
  const saved = valuesOf(client);
  // Only what was touched is sent, so another operator's change to the rest stays.
  const [changes, setChanges] = useState<Partial<typeof saved>>({});
  const draft = { ...saved, ...changes };
  const change = (more: typeof changes) => setChanges({ ...changes, ...more });
  const save = () => {
    const patch = {
      ...changes,
      ...exposurePatch(changes),
      toolsets: changes.toolsets && grantOf(changes.toolsets),
    };
    update.run({ name: client.name, patch }, () => {
      toast(`Saved ${client.name}`);
      setChanges({});
    });
  };
  return (
    <>
      <Body narrow>
        {hasSubjects(client) && <People client={client} />}
        <Section
          title="Toolsets"
          hint="It can see and call the tools of all these together, and no others."
        >
          <GrantPicker
            value={draft.toolsets}
            disabled={disabled}
            onValue={(toolsets) => change({ toolsets })}
          />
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
      {!sameJson(draft, saved) && (
        <SaveBar action={update} onSave={save} onDiscard={() => setChanges({})} />
      )}
    </>
  );
}
