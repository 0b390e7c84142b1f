import clsx from "clsx";
import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useSearchParams } from "react-router";

import css from "./Page.module.css";

interface Props {
  title: ReactNode;
  /** The list that this page is an item of. */
  parent?: { label: string; to: string };
  badges?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  tabs?: Tab[];
  children: ReactNode;
}

export interface Tab {
  label: string;
  to: string;
  isCurrent: boolean;
  count?: number;
}

/** A header, and below it all the room that is left. Nothing here scrolls but what the children do. */
export function Page({ title, parent, badges, description, actions, tabs, children }: Props) {
  return (
    <>
      <header className={css.header}>
        <div className={css.heading}>
          <div className={css.title}>
            {parent && (
              <>
                <Link to={parent.to} aria-label={parent.label}>
                  <ChevronLeft />
                  <span className="wide-only">{parent.label}</span>
                </Link>
                <ChevronRight className="muted wide-only" />
              </>
            )}
            <h1 className="truncate">{title}</h1>
            {badges}
          </div>
          {description && <p className={clsx(css.description, "wide-only")}>{description}</p>}
        </div>
        {actions && <div className={css.actions}>{actions}</div>}
        {tabs && (
          <nav className={css.tabs} aria-label="Views">
            {tabs.map(({ label, to, isCurrent, count }) => (
              <Link key={to} to={to} aria-current={isCurrent ? "page" : undefined}>
                {label}
                {!!count && <span>{count}</span>}
              </Link>
            ))}
          </nav>
        )}
      </header>
      {children}
    </>
  );
}

/** Tabs that are kept in the URL as `?view=`. The first is the default. */
export function useViews<V extends string>(views: Record<V, Pick<Tab, "label" | "count">>) {
  const [params] = useSearchParams();
  const names = Object.keys(views) as [V, ...V[]];
  const view = names.find((name) => name === params.get("view")) ?? names[0];
  const tab = (name: V): Tab => ({ ...views[name], to: `?view=${name}`, isCurrent: name === view });
  return { view, tabs: names.map(tab) };
}

/** The scrolling, padded part of a page. `narrow` suits forms and prose. */
export function Body({ narrow, children }: { narrow?: boolean; children: ReactNode }) {
  return (
    <div className={css.body} tabIndex={0}>
      <div className={clsx(css.content, narrow && css.narrow)}>{children}</div>
    </div>
  );
}

/** A strip of filters above a list. */
export function Toolbar({ children }: { children: ReactNode }) {
  return <div className={css.toolbar}>{children}</div>;
}

interface SplitProps {
  label: string;
  panel: ReactNode;
  children: ReactNode;
}

/** The page's main part, with a panel beside it, or on a narrow screen below it. */
export function WithPanel({ label, panel, children }: SplitProps) {
  return (
    <div className={css.split}>
      <div className={css.primary}>{children}</div>
      <section className={css.panel} aria-label={label} tabIndex={0}>
        {panel}
      </section>
    </div>
  );
}
