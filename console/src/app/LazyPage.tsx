import { useQuery } from "@tanstack/react-query";
import { type ComponentType, useEffect, useState } from "react";

import { useLink } from "~/api/gateway";
import { Loading } from "~/ui/states";

import { Broken } from "./fallbacks";

export type LoadPage = () => Promise<{ default: ComponentType }>;

/** Loads a page's code. As a query, that waits while the gateway is away, and goes on by itself. */
export function LazyPage({ id, load }: { id: number; load: LoadPage }) {
  const { data, error } = useQuery({ queryKey: ["page", id], queryFn: load, gcTime: Infinity });
  if (data) return <data.default />;
  return error ? <Unloadable error={error} /> : <Loading />;
}

/** A browser never fetches a module again once that has failed, so only a reload helps. */
function Unloadable({ error }: { error: Error }) {
  const isOnline = useLink().status === "online";
  const [wasAway, setAway] = useState(false);
  if (!isOnline && !wasAway) setAway(true);
  useEffect(() => {
    if (isOnline && wasAway) location.reload();
  }, [isOnline, wasAway]);
  return wasAway ? <Loading /> : <Broken error={error} />;
}
