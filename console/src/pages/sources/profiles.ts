// The profiles of well-known servers.

import { useMethod } from "~/api/gateway";
import type { Profile } from "~/api/schema";

export const ABOUT_PROFILES =
  "A profile tells a well-known server’s reads from its writes. Profiles are model-labelled, and the effects that you set win.";

export const useProfiles = () =>
  useMethod("source.profiles", {}, { select: (it) => it.profiles }).data;

export const useProfile = (name: unknown) => useProfiles()?.find((it) => it.name === name);

/** Whether a source that does not set `per_session` has one for each session. */
export const isPerSessionByDefault = (profile: Profile | undefined, perClient?: boolean | null) =>
  profile?.stateless === false && !perClient;
