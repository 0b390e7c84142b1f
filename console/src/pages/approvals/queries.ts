// The lists of approvals, a page at a time.

import { type InfiniteData, useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { useConnection, useMethod } from "~/api/gateway";
import { POLL_MS } from "~/api/hooks";

const PAGE = 250;
/** The next page is asked for this many rows before the end. */
const READ_AHEAD = 50;

type Cursor = number | undefined;

interface Paged<T> {
  items: T[];
  next?: number | null;
  total: number;
}

function join<T>({ pages }: InfiniteData<Paged<T>>) {
  return { items: pages.flatMap((page) => page.items), total: pages[0]?.total ?? 0 };
}

/** `key` starts with the method, so that events refresh it. */
function usePages<T>(key: string[], read: (at: Cursor) => Promise<Paged<T>>, pollMs?: number) {
  const cache = useQueryClient();
  const query = useInfiniteQuery({
    queryKey: key,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as Cursor,
    getNextPageParam: ({ next }) => next,
    select: join,
    refetchInterval: pollMs,
    gcTime: 0,
  });
  const [reached, reach] = useState(0);
  const { data, hasNextPage, isFetching, isError, fetchNextPage } = query;
  const isNearEnd = reached + READ_AHEAD >= (data?.items.length ?? 0);
  const isDue = isNearEnd && hasNextPage && !isFetching && !isError;
  useEffect(() => {
    if (isDue) void fetchNextPage();
  }, [isDue, fetchNextPage, data]);
  return {
    query,
    items: query.data?.items ?? [],
    total: query.data?.total ?? 0,
    /** Tells the place of the last row in view, so that the pages are read up to there. */
    reach,
    /** The items as they are now, which may not have been rendered yet. */
    latest: () =>
      cache.getQueryData<InfiniteData<Paged<T>>>(key)?.pages.flatMap((page) => page.items) ?? [],
  };
}

export type Pages<T> = ReturnType<typeof usePages<T>>;

/** The oldest first. */
export function useWaiting() {
  const connection = useConnection();
  return usePages(["approval.list", "waiting"], async (after = 0) => {
    const page = await connection.request("approval.list", { after, limit: PAGE });
    return { ...page, items: page.approvals };
  });
}

/** The newest first. */
export function useHistory() {
  const connection = useConnection();
  return usePages(["approval.list", "history"], async (before) => {
    const page = await connection.request("approval.list", { decided: true, before, limit: PAGE });
    return { ...page, items: page.approvals.toReversed() };
  });
}

export function useStanding() {
  const connection = useConnection();
  const read = async (after: Cursor) => {
    const page = await connection.request("approval.standing", { after, limit: PAGE });
    return { ...page, items: page.standing };
  };
  return usePages(["approval.standing", "pages"], read, POLL_MS);
}

export const useStandingCount = () =>
  useMethod("approval.standing", { limit: 0 }, { refetchInterval: POLL_MS }).data?.total;

export const useApproval = (id: string) =>
  useMethod("approval.get", { id }, { select: (it) => it.approval });
