// How components reach the gateway. Pages read through the named hooks in `./hooks`.

import {
  skipToken,
  useMutation,
  useQuery,
  useQueryClient,
  type UseQueryOptions,
} from "@tanstack/react-query";
import { createContext, use, useEffect, useEffectEvent, useRef } from "react";

import { useStore } from "~/lib/store";

import type { Connection } from "./connection";
import { refresh } from "./live";
import { type Scope, SCOPES } from "./schema";
import type { ApiError, EventName, Method, Params, Payload, Result } from "./types";

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: ApiError;
  }
}

export const ConnectionContext = createContext<Connection | null>(null);

export function useConnection(): Connection {
  const connection = use(ConnectionContext);
  if (!connection) throw new Error("This component is outside the signed-in console.");
  return connection;
}

export const useLink = () => useStore(useConnection().link);

const covers = (held: Scope, needed: Scope) =>
  held === needed ||
  held === "operator.admin" ||
  (held === "operator.write" && needed === "operator.read");

/** Tells whether this operator may call a method, and so should see its controls. */
export function useCan() {
  const { scopes = [] } = useLink();
  return (method: Method) => scopes.some((held) => covers(held, SCOPES[method]));
}

type Options<M extends Method, T> = Pick<
  UseQueryOptions<Result<M>, ApiError, T>,
  "select" | "enabled" | "placeholderData" | "refetchInterval" | "gcTime"
>;

/** A method's answer, kept fresh by events. Nothing is asked with `null`, or without the scope. */
export function useMethod<M extends Method, T = Result<M>>(
  method: M,
  params: Params<M> | null,
  options?: Options<M, T>,
) {
  const connection = useConnection();
  const can = useCan();
  return useQuery({
    queryKey: [method, params],
    queryFn: params && can(method) ? () => connection.request(method, params) : skipToken,
    ...options,
  });
}

/** Calls a method on demand. It ends once the queries of the method's family are fresh. */
export function useAction<M extends Method>(method: M, { endsSession = false } = {}) {
  const connection = useConnection();
  const cache = useQueryClient();
  const [family = ""] = method.split(".");
  const isRunning = useRef(false);
  const mutation = useMutation({
    // The socket of a session that ends would close before the answer.
    mutationFn: (params: Params<M>) =>
      connection.request(method, params, endsSession ? {} : undefined),
    // After a conflict too, so that the page can show the other change.
    onSettled: (_, error) =>
      !endsSession && (!error || error.code === "CONFLICT") && refresh(cache, [`${family}.`]),
    // Params and results can hold tokens.
    gcTime: 0,
  });
  const { data, error, variables, isPending, reset } = mutation;
  return {
    data,
    error,
    variables,
    isPending,
    reset,
    /**
     * Does nothing while an earlier run, or the promise that its `then` gave, is under way. `then`
     * also runs if the change has removed the component. A form shows `error`; others pass `failed`.
     */
    run(
      params: Params<M>,
      then?: (result: Result<M>) => unknown,
      failed: (error: ApiError) => void = () => undefined,
    ) {
      if (isRunning.current) return;
      isRunning.current = true;
      void mutation
        .mutateAsync(params)
        .then(then, failed)
        .finally(() => (isRunning.current = false));
    },
  };
}

export function useEvent<E extends EventName>(name: E, handler: (payload: Payload<E>) => void) {
  const connection = useConnection();
  const handle = useEffectEvent(handler);
  useEffect(
    () =>
      connection.listen((event, payload) => {
        if (event === name) handle(payload as Payload<E>);
      }),
    [connection, name],
  );
}
