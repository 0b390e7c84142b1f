import { useDraft } from "~/api/draft";
import { useAction, useCan } from "~/api/gateway";
import type { Client } from "~/api/schema";
import { RadioCards } from "~/ui/choices";
import { ConflictNote } from "~/ui/ConflictNote";
import { Section } from "~/ui/layout";
import { Locked } from "~/ui/Locked";
import { Body } from "~/ui/Page";
import { SaveBar } from "~/ui/SaveBar";
import { Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { ClientChange } from "./ClientChange";
import {
  ALL,
  type ClientDraft,
  LABELS,
  limitError,
  mergeDrafts,
  patchOf,
  setOf,
  versionOf,
} from "./draft";
import { ExposureFields } from "./Exposure";
import { GrantPicker } from "./GrantPicker";
import { Foot, ImpactOfSaving } from "./Impact";
import { APPROVAL_MODES, MODES } from "./modes";
import { hasSubjects, People } from "./People";
import { useImpact } from "./queries";
import { ANONYMOUS, AnonymousNote } from "./Token";
import { useWhyNothing } from "./useWhyNothing";

export const useClientDraft = (name: string, client?: Client, isSaving?: boolean) =>
  useDraft(`client:${name}`, versionOf(client), { isSaving, merge: mergeDrafts });

export function ClientSettings({ client }: { client: Client }) {
  const { name } = client;
  const disabled = !useCan()("client.update");
  const update = useAction("client.update");
  const {
    value: draft,
    base,
    isDirty,
    conflict,
    markSent,
    discard,
    ...edit
  } = useClientDraft(name, client, update.isPending);
  const whyNothing = useWhyNothing(client);
  const patch = patchOf(base.value, draft);
  const impact = useImpact("client.update", isDirty && !conflict ? { name, patch } : null);
  const fault = limitError(draft);

  const change = (changes: Partial<ClientDraft>) => {
    update.reset();
    edit.change({ ...draft, ...changes });
  };
  const grant = (ids: string[]) => {
    // Unticking "Every tool" goes back to the toolsets that it took the place of.
    const former = Object.keys(base.value.toolsets).filter((id) => id !== ALL);
    change({ toolsets: setOf(ids.includes(ALL) ? [ALL] : draft.toolsets[ALL] ? former : ids) });
  };
  const save = () => {
    if (fault) return;
    markSent();
    update.run({ name, patch, revision: base.revision }, () => {
      toast(`Saved ${name}`);
      discard();
    });
  };
  const action = {
    isPending: update.isPending || !impact.isSettled,
    error: fault ? new Error(`${LABELS.max_active_toolsets}: ${fault}`) : update.error,
    reset: update.reset,
  };
  return (
    <Locked when={update.isPending}>
      <Body narrow>
        {name === ANONYMOUS && <AnonymousNote />}
        {whyNothing && (
          <Note tone="amber">
            {name} has no tools. {whyNothing}
          </Note>
        )}
        {hasSubjects(client) && <People client={client} />}
        <Section
          title="Toolsets"
          hint="It can see and call the tools of all these together, and no others."
        >
          <GrantPicker value={Object.keys(draft.toolsets)} disabled={disabled} onValue={grant} />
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
        <Section title="Exposure" hint="Narrows the grant further.">
          <ExposureFields draft={draft} disabled={disabled} onChange={change} />
        </Section>
      </Body>
      <Foot>
        <ImpactOfSaving impact={impact} />
      </Foot>
      {isDirty && (
        <SaveBar
          action={conflict ? update : action}
          labels={LABELS}
          conflict={
            conflict && (
              <ConflictNote
                what="client"
                conflict={conflict}
                describe={(change) => <ClientChange {...change} />}
                takesStricter
              />
            )
          }
          onSave={save}
          onDiscard={discard}
        />
      )}
    </Locked>
  );
}
