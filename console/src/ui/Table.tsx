import { useVirtualizer } from "@tanstack/react-virtual";
import clsx from "clsx";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

import { useIsPhone } from "~/lib/hooks";

import css from "./Table.module.css";

export interface Column<T> {
  header: string;
  /** A CSS grid track. By default the column shares what is left. */
  width?: string;
  cell: (row: T) => ReactNode;
  numeric?: boolean;
  /** Left out on a phone. */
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
  /** The width below which the table scrolls sideways, under its first column. */
  minWidth?: number;
  /** Marks a row as the open one, or as the heading of those below it. */
  rowKind?: (row: T) => "selected" | "group" | undefined;
  /** Told which rows are in view, for loading more. */
  onView?: (first: number, last: number) => void;
}

/** Fills the room that it is given, and renders only the rows in view. */
export function Table<T>(props: Props<T>) {
  const { label, rows, rowKey, rowHeight = 40, minWidth, rowKind, onView } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const isPhone = useIsPhone();
  const columns = props.columns.filter((column) => !(isPhone && column.wideOnly));
  const gridTemplateColumns = columns.map(({ width }) => width ?? "minmax(0, 1fr)").join(" ");
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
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
              style={{ gridTemplateColumns, height: rowHeight }}
            >
              {columns.map(({ header, cell, numeric }) => (
                <div key={header} role="cell" className={clsx(css.cell, numeric && css.numeric)}>
                  {cell(row)}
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
