import type { Source } from "~/api/schema";

import type { Draft } from "../form/draft";
import { isPerSessionByDefault, useProfile } from "../profiles";

/**
 * A profile can make `per_session` the default. So the form is `shown` what would be in force, and
 * `written` turns what it gives back into what the config has to say.
 */
export function useSharing({ settings, perSession = false }: Source, saved: Draft, draft: Draft) {
  const profile = useProfile(draft.profile);
  const isDefaultInForce =
    settings.per_session == null &&
    draft.profile === (settings.profile ?? "") &&
    draft.per_client === (settings.per_client ?? false);
  const byDefault = isDefaultInForce
    ? perSession
    : isPerSessionByDefault(profile, draft.per_client);
  const isOn = (it: Draft) => it.per_session || (byDefault && !it.staysShared);
  const sharingOf = ({ per_session, staysShared }: Draft) => ({ per_session, staysShared });
  const written = (next: Draft): Draft => {
    // Switching back leaves the config as it was.
    const same = [draft, saved].find((it) => isOn(it) === next.per_session);
    if (same) return { ...next, ...sharingOf(same) };
    return { ...next, staysShared: byDefault && !next.per_session };
  };
  return { shown: { ...draft, per_session: isOn(draft) }, written };
}
