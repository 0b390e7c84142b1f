import { useMethod } from "~/api/gateway";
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
