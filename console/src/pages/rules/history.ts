// What the log says of rules. Reading it can take seconds, so these queries are not keyed by their
// methods: a save, and the refresh after an event, would wait for them.

import { useQuery } from "@tanstack/react-query";
import { useReducer } from "react";

import { useConnection, useEvent } from "~/api/gateway";
import type { RuleSpec } from "~/api/schema";
import { DAY } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { sameJson } from "~/lib/json";

const TYPING_PAUSE_MS = 500;

export const SUGGESTION_DAYS = 30;

/**
 * The gateway finishes whatever it is asked. So each request waits its turn, and is dropped if it is
 * no longer wanted by then.
 */
function oneAtATime() {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(signal: AbortSignal, request: () => Promise<T>) => {
    const answer = last.then(() => {
      signal.throwIfAborted();
      return request();
    });
    last = answer.catch(() => undefined);
    return answer;
  };
}

const [replayInTurn, suggestInTurn] = [oneAtATime(), oneAtATime()];

/** Counts the changes that can give a logged call another outcome. */
function usePolicyChanges() {
  const [changes, count] = useReducer((sum: number) => sum + 1, 0);
  useEvent("rule.changed", count);
  useEvent("source.changed", count);
  useEvent("client.changed", count);
  useEvent("toolset.changed", count);
  useEvent("workflow.changed", count);
  return changes;
}

/** Gives neither `data` nor `error` until there is one for these very rules. No `days` is all. */
export function useReplay(rules: RuleSpec[], days?: number) {
  const connection = useConnection();
  const question = {
    // A reason decides nothing, so typing one asks nothing.
    rules: rules.map((rule) => ({ ...rule, reason: undefined })),
    days,
    changes: usePolicyChanges(),
  };
  const asked = useDebounced(question, TYPING_PAUSE_MS);
  const request = () =>
    connection.request("rule.replay", {
      rules: asked.rules,
      sinceMs: asked.days && Date.now() - asked.days * DAY,
      againstCurrent: true,
    });
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ["replay", asked],
    queryFn: ({ signal }) => replayInTurn(signal, request),
    gcTime: 0,
  });
  const isCurrent = sameJson(asked, question) && !isFetching;
  return { refetch, error: isCurrent ? error : null, data: isCurrent && !error ? data : undefined };
}

/** Asked again for each `revision` of the rules. */
export function useRuleSuggestions(revision: string) {
  const connection = useConnection();
  const request = () =>
    connection.request("rule.suggest", { sinceMs: Date.now() - SUGGESTION_DAYS * DAY });
  return useQuery({
    queryKey: ["suggestions", revision],
    queryFn: ({ signal }) => suggestInTurn(signal, request),
    gcTime: 0,
  });
}
