// How far back the list of records goes.

import { DAY, HOUR } from "~/lib/format";

export const PERIODS = {
  "1h": { label: "Last hour", spanMs: HOUR, buckets: 60 },
  "24h": { label: "Last 24 hours", spanMs: DAY, buckets: 48 },
  "7d": { label: "Last 7 days", spanMs: 7 * DAY, buckets: 56 },
  "30d": { label: "Last 30 days", spanMs: 30 * DAY, buckets: 60 },
  "1y": { label: "Last year", spanMs: 365 * DAY, buckets: 73 },
};

export type Period = keyof typeof PERIODS;

export const PAGE = 250;
/** Further back than this takes a narrower filter. */
export const MOST_RECORDS = 100_000;

/** The id that the page after the `last` of so many `pages` starts before, if there is to be one. */
export const nextBefore = (last: { id: number }[], pages: number) =>
  last.length === PAGE && !isFull(pages * PAGE) ? last.at(-1)?.id : undefined;

/** Whether a list of so many records takes no more, whatever the log holds. */
export const isFull = (records: number) => records >= MOST_RECORDS;
