import { type PointerEvent, type ReactNode, useState } from "react";

import type { Bucket, RecordKind } from "~/api/schema";
import {
  DAY,
  formatClock,
  formatCompact,
  formatDay,
  formatDuration,
  formatNumber,
} from "~/lib/format";

import css from "./activity.module.css";
import { type Period, PERIODS } from "./reach";

interface Props {
  period: Period;
  kind?: RecordKind | null;
  /** None until they have been read. */
  buckets: Bucket[];
}

const TITLES = { call: "Calls", admin: "Admin changes", all: "Calls and changes" };

/** The statuses that have a colour of their own, from the foot of a bar up. */
const LAYERS = [
  ["refused", css.refused],
  ["denied", css.denied],
  ["error", css.error],
] as const;

/** Records and latency over the period. Pointing at either chart reads both out for that moment. */
export function Charts({ period, kind, buckets }: Props) {
  const { spanMs, buckets: length } = PERIODS[period];
  const sinceMs = buckets[0]?.startMs;
  const [pointed, setPointed] = useState<number>();

  const label = (ms: number) => (spanMs > DAY ? formatDay(ms) : formatClock(ms).slice(0, 5));
  const at = pointed === undefined ? undefined : buckets[pointed];
  const moment = at && `${formatDay(at.startMs)} ${formatClock(at.startMs).slice(0, 5)}`;
  const total = (count: (bucket: Bucket) => number | undefined) =>
    sinceMs
      ? formatNumber((at ? [at] : buckets).reduce((sum, it) => sum + (count(it) ?? 0), 0))
      : "–";
  const timed = at ?? buckets.findLast((it) => it.medianMs != null);
  const took = (ms?: number | null) => (ms == null ? "–" : formatDuration(ms));
  const mostCalls = ceiling(Math.max(4, ...buckets.map((it) => it.calls)));
  const slowest = ceiling(Math.max(1, ...buckets.map((it) => it.p95Ms ?? 0)));
  const ticks = [...(sinceMs ? [sinceMs, sinceMs + spanMs / 2].map(label) : [""]), "now"];
  const shared = { length, ticks, pointed, onPoint: setPointed };

  return (
    <div className={css.charts} role="group" aria-label="Charts" tabIndex={0}>
      <Chart
        title={TITLES[kind ?? "all"]}
        moment={moment}
        top={formatCompact(mostCalls)}
        notice={
          buckets.length > 0 && buckets.every((it) => it.calls === 0) && "None in this period"
        }
        legend={[
          [css.ran, total((it) => it.calls), "in all"],
          ...LAYERS.map(([status, className]): Entry => {
            const amount = total((it) => it.statuses[status]);
            return [className, amount, status === "error" && amount !== "1" ? "errors" : status];
          }),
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
  bucket: { calls, statuses },
  most,
}: {
  x: number;
  bucket: Bucket;
  most: number;
}) {
  const upTo = (layer: number) =>
    LAYERS.slice(0, layer + 1).reduce((sum, [status]) => sum + (statuses[status] ?? 0), 0);
  const coloured = LAYERS.map(([, className], layer) => [className, upTo(layer)] as const);
  const layers = [[css.ran, calls] as const, ...coloured.toReversed()];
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

type Entry = [className: string | undefined, value: string, name: string];

interface ChartProps {
  title: string;
  moment?: string;
  /** Said in place of an empty plot. */
  notice: string | false;
  legend: Entry[];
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
