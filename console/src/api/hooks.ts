// What the pages read. Most hooks give a query, with its loading and error states.

import { keepPreviousData } from "@tanstack/react-query";

import { useMethod } from "./gateway";
import type { ToolsetEntry } from "./schema";
import type { Params } from "./types";

/** For a question that changes as a person types: the last answer stays until the next is there. */
export const AS_YOU_TYPE = { placeholderData: keepPreviousData, gcTime: 0 };

/** For what no event announces: a log line, the end of a standing approval, room under a rate limit. */
export const POLL_MS = 3000;

export const useStatus = () => useMethod("gateway.status", {});

export const usePendingApprovals = () =>
  useMethod("approval.list", {}, { select: (it) => it.approvals });

export const useWaitingCount = () => useMethod("approval.list", { limit: 0 }).data?.total;

export const useStandingApprovals = () =>
  useMethod("approval.standing", {}, { select: (it) => it.standing, refetchInterval: POLL_MS });

export const useToolsets = () => useMethod("toolset.list", {}, { select: (it) => it.toolsets });

/** By toolset id. No query, since reports only add detail: it is empty until they have loaded. */
export function useToolsetReports() {
  const reports = useMethod("toolset.report", {}).data?.reports;
  return new Map(reports?.map((report) => [report.id, report]));
}

export const useDefaultToolset = () =>
  useMethod("toolset.getDefault", {}, { select: (it) => it.id });

export const useReach = (tools: ToolsetEntry[]) =>
  useMethod("toolset.preview", { tools }, AS_YOU_TYPE);

export const useSuggestion = (client: string, sinceMs?: number) =>
  useMethod("toolset.suggest", { client, sinceMs }, { gcTime: 0 });

export const useClients = () => useMethod("client.list", {}, { select: (it) => it.clients });

export const useSources = () => useMethod("source.list", {}, { select: (it) => it.sources });

export const useSourceLog = (name: string) =>
  useMethod("source.log", { name }, { select: (it) => it.lines, refetchInterval: POLL_MS });

export const useReviews = (name: string) =>
  useMethod("source.review", { name }, { select: (it) => it.changes });

export const useTools = (filter: Params<"tool.list"> = {}) =>
  useMethod("tool.list", filter, { select: (it) => it.tools });

export const useRules = () => useMethod("rule.list", {}, { select: (it) => it.rules });

/** A call from the log, or `null` until there has been one. From then on it is not asked again. */
export const useFirstCall = () =>
  useMethod(
    "audit.list",
    { kind: "call", limit: 1 },
    {
      select: (it) => it.records[0] ?? null,
      enabled: ({ state }) => !state.data?.records.length,
    },
  );

export const useRecord = (id: number) =>
  useMethod("audit.list", { ids: [id] }, { select: (it) => it.records[0] ?? null });
