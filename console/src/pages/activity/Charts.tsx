import { type PointerEvent, type ReactNode, useState } from "react";

import { useSeries } from "~/api/hooks";
import type { Bucket } from "~/api/schema";
import {
  DAY,
  formatClock,
  formatCompact,
  formatDay,
  formatDuration,
  formatNumber,
} from "~/lib/format";
import { useNow } from "~/lib/hooks";
import { ErrorNote } from "~/ui/states";

import css from "./activity.module.css";
import { type Period, PERIODS } from "./reach";

interface Props {
  period: Period;
  client?: string;
  subject?: string;
  tool?: string;
}

/** Calls and latency over the period. Pointing at either chart reads both out for that moment. */
export function Charts({ period, client, subject, tool }: Props) {
  const { spanMs, buckets: length } = PERIODS[period];
  const bucketMs = spanMs / length;
  const sinceMs = (Math.floor(useNow() / bucketMs) + 1) * bucketMs - spanMs;
  const { data: buckets = [], error } = useSeries({
    sinceMs,
    bucketMs,
    buckets: length,
    client,
    subject,
    tool,
  });
  const [pointed, setPointed] = useState<number>();
  if (error) return <ErrorNote error={error} />;

  const label = (ms: number) => (spanMs > DAY ? formatDay(ms) : formatClock(ms).slice(0, 5));
  const at = pointed === undefined ? undefined : buckets[pointed];
  const moment = at && `${formatDay(at.startMs)} ${formatClock(at.startMs).slice(0, 5)}`;
  const total = (key: "calls" | "refused" | "failed") =>
    formatNumber(at?.[key] ?? buckets.reduce((sum, it) => sum + it[key], 0));
  const timed = at ?? buckets.findLast((it) => it.medianMs != null);
  const took = (ms?: number | null) => (ms == null ? "–" : formatDuration(ms));
  const mostCalls = ceiling(Math.max(4, ...buckets.map((it) => it.calls)));
  const slowest = ceiling(Math.max(1, ...buckets.map((it) => it.p95Ms ?? 0)));
  const ticks = [label(sinceMs), label(sinceMs + spanMs / 2), "now"];
  const shared = { length, ticks, pointed, onPoint: setPointed };

  return (
    <div className={css.charts} role="group" aria-label="Charts" tabIndex={0}>
      <Chart
        title="Calls"
        moment={moment}
        top={formatCompact(mostCalls)}
        notice={
          buckets.length > 0 && buckets.every((it) => it.calls === 0) && "No calls in this period"
        }
        legend={[
          [css.ran, total("calls"), "in all"],
          [css.refused, total("refused"), "refused"],
          [css.failed, total("failed"), "failed"],
        ]}
        {...shared}
      >
        {buckets.map((bucket, x) => (
          <Bar key={x} x={x} bucket={bucket} most={mostCalls} />
        ))}
      </Chart>
      <Chart
        title="Latency"
        moment={moment ?? (timed && "latest")}
        top={formatDuration(slowest)}
        notice={
          buckets.length > 0 &&
          buckets.every((it) => it.medianMs == null) &&
          "Nothing ran in this period"
        }
        legend={[
          [css.median, took(timed?.medianMs), "median"],
          [css.p95, took(timed?.p95Ms), "p95"],
        ]}
        {...shared}
      >
        <path
          className={css.p95}
          d={line(
            buckets.map((it) => it.p95Ms),
            slowest,
          )}
        />
        <path
          className={css.median}
          d={line(
            buckets.map((it) => it.medianMs),
            slowest,
          )}
        />
      </Chart>
    </div>
  );
}

/** The next round number for the top of an axis. */
function ceiling(value: number): number {
  const step = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / step) * step;
}

/** Each is drawn over the one before, which stacks them. */
function Bar({
  x,
  bucket: { calls, refused, failed },
  most,
}: {
  x: number;
  bucket: Bucket;
  most: number;
}) {
  const layers = [
    [css.ran, calls],
    [css.failed, refused + failed],
    [css.refused, refused],
  ] as const;
  return layers.map(([className, amount]) => (
    <rect
      key={className}
      className={className}
      x={x + 0.14}
      width={0.72}
      y={1 - amount / most}
      height={amount / most}
    />
  ));
}

/** Breaks where nothing ran. A value without neighbours is a dot. */
function line(values: (number | null | undefined)[], top: number): string {
  const step = (value: number | null | undefined, x: number) =>
    value == null ? "" : `${values[x - 1] == null ? "M" : "L"}${x + 0.5},${1 - value / top}h0.01`;
  return values.map(step).join("");
}

interface ChartProps {
  title: string;
  moment?: string;
  /** Said in place of an empty plot. */
  notice: string | false;
  legend: [className: string | undefined, value: string, name: string][];
  /** The labels of the axes. */
  top: string;
  ticks: string[];
  length: number;
  pointed?: number;
  onPoint: (index?: number) => void;
  /** Drawn with one unit for each bucket, and from 0 at the top to 1. */
  children: ReactNode;
}

function Chart({
  title,
  moment,
  notice,
  legend,
  top,
  ticks,
  length,
  pointed,
  onPoint,
  children,
}: ChartProps) {
  const point = ({ clientX, currentTarget }: PointerEvent) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    onPoint(Math.floor(((clientX - left) / width) * length));
  };
  return (
    <figure className={css.chart} aria-label={title}>
      <figcaption>
        <strong>{title}</strong>
        <span className="muted small truncate grow">{moment}</span>
        {legend.map(([className, value, name]) => (
          <span key={name} className="small">
            <i className={className} /> <strong>{value}</strong>{" "}
            <span className="muted">{name}</span>
          </span>
        ))}
      </figcaption>
      <div className={css.scale} aria-hidden>
        <span>{top}</span>
        <span>0</span>
      </div>
      <svg
        viewBox={`0 0 ${length} 1`}
        preserveAspectRatio="none"
        aria-hidden
        onPointerMove={point}
        onPointerLeave={() => onPoint()}
      >
        {pointed !== undefined && <rect className={css.pointed} x={pointed} width={1} height={1} />}
        {children}
      </svg>
      {notice && <p className={css.notice}>{notice}</p>}
      <div className={css.ticks} aria-hidden>
        {ticks.map((tick, index) => (
          <span key={index}>{tick}</span>
        ))}
      </div>
    </figure>
  );
}
