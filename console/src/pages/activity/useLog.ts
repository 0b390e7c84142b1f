import { type InfiniteData, useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";

import { useConnection, useEvent } from "~/api/gateway";
import type { Params, Result } from "~/api/types";

import { nextBefore, PAGE } from "./reach";

const REFRESH_MS = 700;

/**
 * The audit log, the newest first, a page at a time. While it `follows`, new records appear by
 * themselves. Otherwise the rows stay still under the reader, and `isBehind` tells of news.
 */
export function useLog(filter: Params<"audit.list">, follows: boolean) {
  const connection = useConnection();
  const cache = useQueryClient();
  const queryKey = ["audit.pages", filter];
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) =>
      connection.request("audit.list", { ...filter, before: pageParam, limit: PAGE }),
    initialPageParam: null as number | null,
    getNextPageParam: ({ records }, pages) => nextBefore(records, pages.length),
    select: flatten,
    gcTime: 0,
  });

  const [isBehind, setBehind] = useState(false);
  useEvent("audit.recorded", () => setBehind(true));
  const catchUp = useEffectEvent(() => {
    setBehind(false);
    // Only the first page is in view, and the others would each be read again.
    cache.setQueryData<InfiniteData<unknown>>(
      queryKey,
      (it) => it && { pages: it.pages.slice(0, 1), pageParams: [null] },
    );
    void query.refetch();
  });
  const isDue = isBehind && follows && !query.isFetching;
  useEffect(() => {
    if (!isDue) return;
    const timer = setTimeout(catchUp, REFRESH_MS);
    return () => clearTimeout(timer);
  }, [isDue]);

  return { query, isBehind };
}

const flatten = ({ pages }: InfiniteData<Result<"audit.list">>) =>
  pages.flatMap((page) => page.records);
