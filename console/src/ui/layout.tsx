import clsx from "clsx";
import { type ComponentProps, Fragment, type ReactNode } from "react";

import css from "./layout.module.css";

type BoxProps = ComponentProps<"div"> & { gap?: number };

export function Stack({ gap = 16, className, ...rest }: BoxProps) {
  return <div className={clsx(css.stack, className)} style={{ gap }} {...rest} />;
}

export function Row({ gap = 8, wrap, className, ...rest }: BoxProps & { wrap?: boolean }) {
  return <div className={clsx(css.row, wrap && css.wraps, className)} style={{ gap }} {...rest} />;
}

interface SectionProps {
  title: ReactNode;
  hint?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A titled part of a page or a panel. */
export function Section({ title, hint, actions, children }: SectionProps) {
  return (
    <section className={css.section}>
      <Row>
        <div className="grow">
          <h2>{title}</h2>
          {hint && <p className="muted">{hint}</p>}
        </div>
        {actions}
      </Row>
      {children}
    </section>
  );
}

/** Names and their values. A name without a value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className={css.facts}>
      {Object.entries(facts)
        .filter(([, value]) => Boolean(value))
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

/** A number that matters, with what it counts. */
export function Figure({ label, children }: { label: string; children: ReactNode }) {
  return (
    <p className={css.figure}>
      <strong>{children}</strong> <span>{label}</span>
    </p>
  );
}
