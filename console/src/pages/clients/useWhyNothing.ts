import { useToolsets } from "~/api/hooks";
import type { Client } from "~/api/schema";

import { ALL } from "./draft";

/** The setting that is to blame, if the gateway offers this client no toolset. */
export function useWhyNothing(client: Client): string | undefined {
  const { offeredIds, toolsetIds, unknownToolsets, allowlistIds, denylistIds, settings } = client;
  const toolsets = useToolsets().data;
  const isUnknown = (id: string) => id !== ALL && toolsets?.every((toolset) => toolset.id !== id);
  if (offeredIds.length > 0) return;
  if (allowlistIds?.length === 0) {
    return "Its “Offer only” is empty, so none of its toolsets is offered. Clear that limit, or add a toolset to it.";
  }
  if (denylistIds.some(isUnknown)) {
    return "Its “Never offer” names a toolset that does not exist, so to be safe nothing is offered. Take that out, or import it again.";
  }
  if (toolsetIds.length === 0) {
    return unknownToolsets.length > 0
      ? "The toolsets that it is granted do not exist."
      : "It is granted no toolset.";
  }
  if (settings.max_active_toolsets === 0) return "Its “Most active at once” is 0.";
  return `Its “${allowlistIds ? "Offer only" : "Never offer"}” leaves none of the toolsets that it is granted.`;
}
