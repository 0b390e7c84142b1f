import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { Source, SourceImpact } from "~/api/schema";
import { Button } from "~/ui/Button";
import { FormDialog } from "~/ui/Dialog";
import { Note } from "~/ui/states";
import { toast, toastError } from "~/ui/toast";

import { hasImpact, Impact } from "./Impact";
import { ABOUT_PROFILES, isPerSessionByDefault, useProfile } from "./profiles";

/** Offers the profile of a source's package or URL. It asks first only if that affects someone. */
export function SuggestedProfile({ source }: { source: Source }) {
  const { name, settings, revision } = source;
  const profile = useProfile(source.suggestedProfile);
  const mayEdit = useCan()("source.update");
  const [foresee, update] = [useAction("source.impact"), useAction("source.update")];
  const [foreseen, setForeseen] = useState<{ impact: SourceImpact; revision: string }>();
  if (!profile) return null;

  const patch = { profile: profile.name };
  const splits =
    settings.per_session == null && isPerSessionByDefault(profile, settings.per_client);
  const save = (revision: string) => {
    setForeseen(undefined);
    const done = () => toast(`${name} now has the ${profile.title} profile`);
    update.run({ name, patch, revision }, done, toastError);
  };
  const proceed = (impact: SourceImpact) =>
    hasImpact(impact) || splits ? setForeseen({ impact, revision }) : save(revision);
  const action = mayEdit && (
    <Button
      busy={foresee.isPending || update.isPending}
      onClick={() => foresee.run({ name, patch }, proceed, toastError)}
    >
      Use profile
    </Button>
  );
  return (
    <>
      <Note action={action}>
        The model-labelled {profile.title} profile tells this server’s reads from its writes.
      </Note>
      {foreseen && (
        <FormDialog
          title={`Use the ${profile.title} profile for ${name}?`}
          description={ABOUT_PROFILES}
          verb="Use profile"
          onSubmit={() => save(foreseen.revision)}
          onClose={() => setForeseen(undefined)}
        >
          {hasImpact(foreseen.impact) && <Impact impact={foreseen.impact} />}
          {splits && <p>With this profile, each session will get its own process or connection.</p>}
        </FormDialog>
      )}
    </>
  );
}
