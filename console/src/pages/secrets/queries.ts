import { useQueries } from "@tanstack/react-query";

import { useConnection, useMethod } from "~/api/gateway";
import type { SecretUse } from "~/api/schema";

export interface Secret {
  name: string;
  /** False for one that is referred to and has no value. */
  isStored: boolean;
  uses: SecretUse[];
}

export const useSecrets = () =>
  useMethod(
    "secret.list",
    {},
    {
      select: ({ secrets, uses }): Secret[] => {
        const stored = new Set(secrets);
        const bySecret = Map.groupBy(uses, ({ secret }) => secret);
        return [...new Set([...secrets, ...bySecret.keys()])].sort().map((name) => ({
          name,
          isStored: stored.has(name),
          uses: bySecret.get(name) ?? [],
        }));
      },
    },
  );

/** What it would do to turn each of these sources off, asked afresh each time. */
export function useImpactsOfLosing(sources: string[]) {
  const connection = useConnection();
  const queries = sources.map((name) => {
    const params = { name, patch: { enabled: false } };
    const queryFn = () => connection.request("source.impact", params);
    return { queryKey: ["source.impact", params], queryFn, gcTime: 0 };
  });
  return useQueries({ queries });
}
