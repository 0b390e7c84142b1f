// What is shown in place of data: nothing yet, nothing at all, or a failure.

import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { ApiError } from "~/api/types";

import { Button } from "./Button";
import { describeError, type Labels } from "./errors";
import { Message } from "./Message";
import css from "./states.module.css";
import tones from "./tones.module.css";

interface LoadedProps<T> {
  query: Pick<UseQueryResult<T>, "data" | "error"> & { refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** Shows a query's data once there is some. Data that is there stays through a later failure. */
export function Loaded<T>({ query: { data, error, refetch }, children }: LoadedProps<T>) {
  if (data !== undefined) return children(data);
  if (!error) return <Loading />;
  const retry = <Button onClick={() => refetch()}>Try again</Button>;
  return (
    <Empty icon={CircleAlert} title="This could not be loaded" action={retry}>
      <Message text={describeError(error)} />
    </Empty>
  );
}

export function Loading() {
  return (
    <div className={css.loading} role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className={css.empty}>
      <span className={css.emblem}>
        <Icon />
      </span>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action && <div className={css.action}>{action}</div>}
    </div>
  );
}

const ICONS = { neutral: Info, green: CircleCheck, amber: TriangleAlert, red: CircleAlert };

interface NoteProps {
  tone?: keyof typeof ICONS;
  hint?: string | null;
  action?: ReactNode;
  children: ReactNode;
}

export function Note({ tone = "neutral", hint, action, children }: NoteProps) {
  const Icon = ICONS[tone];
  return (
    <div className={clsx(css.note, tones[tone])} role={tone === "red" ? "alert" : undefined}>
      <Icon />
      <div className={css.message}>
        {children}
        {hint && (
          <p>
            <Message text={hint} />
          </p>
        )}
      </div>
      {action}
    </div>
  );
}

export function ErrorNote({ error, labels }: { error?: Error | null; labels?: Labels }) {
  if (!error) return null;
  return (
    <Note tone="red" hint={error instanceof ApiError ? error.hint : null}>
      <Message text={describeError(error, labels)} />
    </Note>
  );
}
