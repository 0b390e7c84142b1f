import { useVirtualizer } from "@tanstack/react-virtual";
import clsx from "clsx";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

import { useIsPhone } from "~/lib/hooks";
import { useFirstMoved, useSize } from "~/lib/steady";

import css from "./Table.module.css";

export interface Column<T> {
  header: string;
  /** A CSS grid track. By default the column shares what is left. */
  width?: string;
  /** `isNarrow` tells that the `wideOnly` columns are left out. */
  cell: (row: T, isNarrow: boolean) => ReactNode;
  numeric?: boolean;
  /** Left out on a phone, and wherever it would leave the others too little room. */
  wideOnly?: boolean;
  /** For a column whose content explains itself. Screen readers still get the header. */
  unlabelled?: boolean;
}

interface Props<T> {
  label: string;
  rows: T[];
  columns: Column<T>[];
  rowKey: (row: T) => string | number;
  rowHeight?: number;
  /** In its place while the `wideOnly` columns are left out. */
  narrowRowHeight?: number;
  /** Its rows keep moving, and only open something. Others take no press just after a move. */
  isLive?: boolean;
  /** The width below which the table scrolls sideways, under its first column. */
  minWidth?: number;
  /** Marks a row as the open one, or as the heading of those below it. */
  rowKind?: (row: T) => "selected" | "group" | undefined;
  /** Told which rows are in view, for loading more. */
  onView?: (first: number, last: number) => void;
}

/** What a column without a width needs, and the room around columns, in pixels. */
const [MIN_SHARE, GAP, GUTTERS] = [140, 16, 32];

function widthNeeded<T>(columns: Column<T>[]) {
  const needs = ({ width = "" }) => Number(/(\d+)px/.exec(width)?.[1] ?? MIN_SHARE);
  return columns.reduce((sum, column) => sum + needs(column) + GAP, GUTTERS);
}

/** Fills the room that it is given, and renders only the rows in view. */
export function Table<T>(props: Props<T>) {
  const { label, rows, rowKey, minWidth, isLive, rowKind, onView } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const isPhone = useIsPhone();
  const { width: room } = useSize(scroller);
  const isNarrow = isPhone || (!minWidth && room > 0 && room < widthNeeded(props.columns));
  const columns = props.columns.filter((column) => !(isNarrow && column.wideOnly));
  const rowHeight = (isNarrow ? props.narrowRowHeight : undefined) ?? props.rowHeight ?? 40;
  const firstMoved = useFirstMoved(isLive ? [] : rows.map(rowKey));
  const gridTemplateColumns = columns.map(({ width }) => width ?? "minmax(0, 1fr)").join(" ");
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
  useEffect(() => virtual.measure(), [virtual, rowHeight]);
  const items = virtual.getVirtualItems();
  const { startIndex = 0, endIndex = 0 } = virtual.range ?? {};
  const tellView = useEffectEvent(() => onView?.(startIndex, endIndex));
  useEffect(() => tellView(), [startIndex, endIndex, rows.length]);

  return (
    <div
      ref={scroller}
      className={clsx(css.table, minWidth && css.sideways)}
      role="table"
      aria-label={label}
      aria-rowcount={rows.length + 1}
      tabIndex={0}
    >
      <div
        className={css.header}
        role="row"
        aria-rowindex={1}
        style={{ gridTemplateColumns, minWidth }}
      >
        {columns.map(({ header, numeric, unlabelled }) => (
          <div
            key={header}
            role="columnheader"
            title={header}
            className={clsx("truncate", numeric && "numeric")}
          >
            <span className={clsx(unlabelled && "unseen")}>{header}</span>
          </div>
        ))}
      </div>
      <div
        role="rowgroup"
        style={{ height: virtual.getTotalSize(), paddingTop: items[0]?.start, minWidth }}
      >
        {items.map(({ index }) => {
          const row = rows[index] as T;
          return (
            <div
              key={rowKey(row)}
              className={css.row}
              role="row"
              aria-rowindex={index + 2}
              data-kind={rowKind?.(row)}
              data-moved={index >= firstMoved || undefined}
              style={{ gridTemplateColumns, height: rowHeight }}
            >
              {columns.map(({ header, cell, numeric }) => (
                <div key={header} role="cell" className={clsx(css.cell, numeric && css.numeric)}>
                  {cell(row, isNarrow)}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}

/** Put on a link or a button in a cell, it makes the whole row its target. */
export const rowTarget = css.target;

/** A name with a quieter line below it. */
export function TwoLines({ detail, children }: { detail?: ReactNode; children: ReactNode }) {
  return (
    <div className={css.twoLines}>
      <div>{children}</div>
      {detail && <p className="muted small truncate">{detail}</p>}
    </div>
  );
}
