import { keepPreviousData } from "@tanstack/react-query";

import { useMethod } from "~/api/gateway";
import type { ToolsetEntry } from "~/api/schema";
import type { Method, Params } from "~/api/types";
import { useDebounced, useSeen } from "~/lib/hooks";
import { sameJson } from "~/lib/json";

/** Outcomes follow the standing approvals, which run out without an event. */
const WITH_STANDING = { refetchInterval: 5000, gcTime: 0 };

export const useMatrix = (clients: string[]) =>
  useMethod("policy.matrix", { clients }, { ...WITH_STANDING, select: ({ rows }) => rows });

export const useClientTools = (client: string) =>
  useMethod(
    "tool.list",
    { client, standIns: true },
    { ...WITH_STANDING, select: ({ tools }) => tools },
  );

export type ImpactQuery = ReturnType<typeof useImpact>;

/** Who would lose and gain what by this call. Nothing is asked with `null`. */
export function useImpact<M extends Method>(method: M, params: Params<M> | null) {
  const asked = useDebounced(params);
  const query = useMethod("policy.impact", asked && { method, params: asked }, {
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const { changes, imported } = (params && query.data) ?? {};
  const isAnswered = sameJson(asked, params) && !query.isPending && !query.isPlaceholderData;
  // Offline, the change itself is refused, which says more than a button that waits.
  const isSettled = !params || isAnswered || query.isPaused;
  const isSeen = useSeen(JSON.stringify([isSettled, changes, imported]));
  return {
    changes,
    imported,
    error: params && query.error,
    /** Whether this is the answer for these very params. */
    isSettled,
    /** Also, whether it has been on screen for long enough that a press can be meant for it. */
    isSeen: isSettled && isSeen,
  };
}

/** Of a toolset that is yet to be created. Its name plays no part, so typing that asks nothing. */
export const useImpactOfNew = (tools: ToolsetEntry[]) =>
  useImpact("toolset.create", tools.length > 0 ? { name: "New toolset", tools } : null);
