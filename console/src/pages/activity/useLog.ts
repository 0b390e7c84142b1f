import { type InfiniteData, useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";

import type { Connection } from "~/api/connection";
import { useConnection, useEvent } from "~/api/gateway";
import type { AuditRecord, Bucket } from "~/api/schema";
import type { Params } from "~/api/types";
import { useNow } from "~/lib/hooks";

import { nextBefore, PAGE, type Period, PERIODS } from "./reach";

const MIN_PAUSE_MS = 700;
/** Summing a large log up is costly, so a slow reading adds a multiple of its time to the pause. */
const [PAUSE_FACTOR, MAX_EXTRA_MS] = [10, 5000];
/** Without news, the period still moves on this often in each bucket. */
const STEPS_PER_BUCKET = 30;

export type Filter = Pick<
  Params<"audit.list">,
  "client" | "subject" | "tool" | "kind" | "outcome" | "status"
>;

/** One question to the log, and its sums. All of its pages keep to its edges. */
interface Reading {
  sinceMs: number;
  buckets: Bucket[];
  tookMs: number;
}

interface Page {
  reading: Reading;
  records: AuditRecord[];
}

async function readFirst(connection: Connection, filter: Filter, period: Period): Promise<Page> {
  const { spanMs, buckets: length } = PERIODS[period];
  const startedAt = performance.now();
  const sinceMs = Date.now() - spanMs;
  const { records } = await connection.request("audit.list", { ...filter, sinceMs, limit: PAGE });
  // It ends with the newest row, so what arrives meanwhile is in neither, whatever this clock says.
  const untilMs = records[0] ? records[0].timeMs + 1 : sinceMs;
  const { buckets } = await connection.request("audit.series", {
    ...filter,
    kind: filter.kind ?? "all",
    sinceMs,
    untilMs,
    bucketMs: spanMs / length,
    buckets: length,
  });
  return { records, reading: { sinceMs, buckets, tookMs: performance.now() - startedAt } };
}

interface Place {
  reading: Reading;
  before: number;
}

async function readOn(connection: Connection, filter: Filter, { reading, before }: Place) {
  const params = { ...filter, sinceMs: reading.sinceMs, before, limit: PAGE };
  return { reading, records: (await connection.request("audit.list", params)).records };
}

/**
 * The audit log, the newest first, a page at a time, with the buckets that sum up those very
 * records. While it `follows`, both move on by themselves. Otherwise they stay still under the
 * reader, and `isBehind` tells of news.
 */
export function useLog(filter: Filter, period: Period, follows: boolean) {
  const connection = useConnection();
  const cache = useQueryClient();
  const queryKey = ["audit.pages", filter, period];
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) =>
      pageParam ? readOn(connection, filter, pageParam) : readFirst(connection, filter, period),
    initialPageParam: null as Place | null,
    getNextPageParam: ({ reading, records }, pages) => {
      const before = nextBefore(records, pages.length);
      return before === undefined ? undefined : { reading, before };
    },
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
  const { spanMs, buckets } = PERIODS[period];
  const { sinceMs = Infinity, tookMs = 0 } = query.data?.reading ?? {};
  const isOld = useNow() - spanMs - sinceMs > spanMs / buckets / STEPS_PER_BUCKET;
  const isDue = (isBehind || isOld) && follows && query.fetchStatus === "idle";
  useEffect(() => {
    if (!isDue) return;
    const timer = setTimeout(catchUp, MIN_PAUSE_MS + Math.min(tookMs * PAUSE_FACTOR, MAX_EXTRA_MS));
    return () => clearTimeout(timer);
  }, [isDue, tookMs]);

  return { query, isBehind };
}

const flatten = ({ pages }: InfiniteData<Page>) => ({
  reading: pages[0]?.reading,
  records: pages.flatMap((page) => page.records),
});
