// The words for the scopes of similar calls.

import type { SimilarCalls, SimilarScope } from "~/api/schema";
import { formatSpan } from "~/lib/format";

/** Short enough for a list. The gateway's description says exactly what one covers. */
export const SCOPE_NAMES: Record<SimilarScope, string> = {
  folder: "same folder",
  recipient: "same recipients",
  source: "same source",
  tool: "same tool",
};

export const endsWithSession = (scope?: SimilarScope | null) =>
  scope === "source" || scope === "tool";

/** The description of a session's scope names the session, which can end sooner. */
export const lifetimeOf = ({ scope, forSeconds }: SimilarCalls) =>
  `${formatSpan(forSeconds)}${endsWithSession(scope) ? " at most" : ""}`;
