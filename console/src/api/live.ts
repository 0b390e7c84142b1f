// Keeps the cache true: each event refreshes the queries that it may have outdated.

import { onlineManager, type Query, QueryClient } from "@tanstack/react-query";

import type { Connection } from "./connection";
import type { EventName, Method } from "./types";

/** A method, or all of a family, such as `toolset.`. */
type Topic = Method | `${string}.`;

/** What follows from the catalog, the grants and the rules together. */
const POLICY: Topic[] = [
  "tool.list",
  "policy.",
  "rule.try",
  "toolset.suggest",
  "client.apps",
  "gateway.status",
];

const OUTDATES: Partial<Record<EventName, Topic[]>> = {
  "toolset.changed": ["toolset.", "client.", ...POLICY],
  "client.changed": ["client.", "toolset.report", "rule.check", "secret.", ...POLICY],
  "source.changed": [
    "source.",
    "secret.",
    "toolset.report",
    "toolset.preview",
    "rule.check",
    "workflow.",
    ...POLICY,
  ],
  "rule.changed": ["rule.list", "workflow.", ...POLICY],
  "secret.changed": ["secret."],
  "operator.changed": ["operator."],
  "workflow.changed": ["workflow.", "secret.", "toolset.report", "toolset.preview", ...POLICY],
  "gateway.changed": ["gateway.status"],
  "audit.recorded": ["audit.list"],
  "approval.requested": ["approval.list"],
  "approval.changed": ["approval.", "rule.try"],
};

/** A burst of events costs one refresh at once, and then one after each such pause. */
const PAUSE_MS = 300;

export function createCache() {
  return new QueryClient({
    defaultOptions: {
      // Sharing would copy a raw number into a plain object.
      queries: { staleTime: Infinity, retry: false, structuralSharing: false },
      mutations: { networkMode: "always" },
    },
  });
}

export async function refresh(cache: QueryClient, topics: Topic[]) {
  const predicate = ({ queryKey }: Query) =>
    topics.some((topic) => String(queryKey[0]).startsWith(topic));
  // An answer that is on its way may have been read before the change. Invalidating replaces most
  // such requests, and lets a refresh that awaits one await its successor, which cancelling does not.
  const isReplaced = (query: Query) => query.isActive() && query.state.data !== undefined;
  await cache.cancelQueries({ predicate: (query) => predicate(query) && !isReplaced(query) });
  await cache.invalidateQueries({ predicate });
}

/** Gives a function that runs `work`, but never twice at once, and with a pause in between. */
function paced(work: () => Promise<unknown>) {
  let asked = 0;
  const drain = async () => {
    while (asked > 0) {
      const answered = asked;
      await work();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      asked -= answered;
    }
  };
  return () => {
    if (asked++ === 0) void drain();
  };
}

/** Gives the function that stops it. */
export function keepFresh(cache: QueryClient, connection: Connection) {
  const refreshers = new Map(
    Object.entries(OUTDATES).map(([event, topics]) => [event, paced(() => refresh(cache, topics))]),
  );
  const stopHearing = connection.listen((event) => refreshers.get(event)?.());
  const stopWatching = connection.link.subscribe(() => {
    const isOnline = connection.link.get().status === "online";
    onlineManager.setOnline(isOnline);
    // Events were missed meanwhile.
    if (isOnline) void cache.invalidateQueries();
  });
  // The browser's own idea of being offline says nothing about a gateway on this machine.
  onlineManager.setEventListener(() => undefined);
  return () => {
    stopHearing();
    stopWatching();
  };
}
