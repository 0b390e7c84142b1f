// Text that must be read exactly: JSON, diffs, logs and commands. Hidden characters are spelled out.

import clsx from "clsx";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";

import { count } from "~/lib/format";
import { prettyJson } from "~/lib/json";
import { visible } from "~/lib/visible";

import { Button, IconButton } from "./Button";
import css from "./code.module.css";
import { type DiffForm, type DiffLine, fold, readDiff } from "./diffLines";
import { toastError } from "./toast";

/** More lines than this are shown on request, this many at a time. */
const LINES_AT_ONCE = 1000;
/** A longer line is not worth colouring. */
const LONGEST_COLOURED = 5000;

interface LinesProps<T> {
  label: string;
  lines: T[];
  children: (line: T, index: number) => ReactNode;
}

function Lines<T>({ label, lines, children }: LinesProps<T>) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  return (
    <div className={css.block} role="group" aria-label={label}>
      <pre>{lines.slice(0, limit).map(children)}</pre>
      {lines.length > limit && (
        <div className={css.more}>
          {count(lines.length - limit, "more line")}
          <Button onClick={() => setLimit(limit + LINES_AT_ONCE)}>Show more</Button>
        </div>
      )}
    </div>
  );
}

export function PlainText({ label, text }: { label: string; text: string }) {
  const lines = useMemo(() => visible(text).split("\n"), [text]);
  return (
    <Lines label={label} lines={lines}>
      {(line, index) => (
        <span key={index} className={css.line}>
          {line}
        </span>
      )}
    </Lines>
  );
}

/** A line of pretty JSON: its indent, its key, and a value or a bracket. */
const JSON_LINE = /^( *)(?:("(?:[^"\\]|\\.)*"): )?(.*?)(,?)$/;

export function JsonView({ label, value }: { label: string; value: unknown }) {
  const lines = useMemo(() => visible(prettyJson(value)).split("\n"), [value]);
  return (
    <Lines label={label} lines={lines}>
      {(line, index) => (
        <span key={index} className={css.line}>
          {line.length > LONGEST_COLOURED ? line : <JsonLine line={line} />}
        </span>
      )}
    </Lines>
  );
}

function JsonLine({ line }: { line: string }) {
  const [, indent, key, value = "", comma] = JSON_LINE.exec(line) ?? [];
  const kind = value.startsWith('"') ? css.string : /^[-\w]/.test(value) ? css.literal : undefined;
  return (
    <>
      {indent}
      {key && <span className={css.key}>{key}: </span>}
      <span className={kind}>{value}</span>
      {comma}
    </>
  );
}

interface DiffProps {
  label: string;
  diff: string;
  form?: DiffForm;
}

/** Only the diff of a file has line numbers. */
export function Diff({ label, diff, form = "file" }: DiffProps) {
  const [isWhole, setWhole] = useState(false);
  const lines = useMemo(() => {
    const all = readDiff(diff, form);
    return form === "lines" && !isWhole ? fold(all) : all;
  }, [diff, form, isWhole]);
  return (
    <Lines label={label} lines={lines}>
      {(line, index) =>
        typeof line === "number" ? (
          <button key={index} type="button" className={css.fold} onClick={() => setWhole(true)}>
            Show {count(line, "unchanged line")}
          </button>
        ) : (
          <SignedLine key={index} {...line} isNumbered={form === "file"} />
        )
      }
    </Lines>
  );
}

function SignedLine(props: DiffLine & { isNumbered: boolean }) {
  const { sign, text, kind, before, after, change, isNumbered } = props;
  return (
    <span className={clsx(css.diffLine, kind && css[kind])}>
      {isNumbered && (
        <>
          <span className={clsx(css.number, "wide-only")}>{before}</span>
          <span className={css.number}>{after}</span>
        </>
      )}
      <span className={css.sign}>{sign}</span>
      <span className="grow">
        {text.slice(0, change?.[0])}
        {change && <mark>{text.slice(...change)}</mark>}
        {change && text.slice(change[1])}
      </span>
    </span>
  );
}

/** Something to paste elsewhere. */
export function Snippet({ label, text }: { label: string; text: string }) {
  return (
    <div className={clsx(css.block, css.snippet)} role="group" aria-label={label}>
      <pre>{visible(text)}</pre>
      <CopyButton label={`Copy the ${label.toLowerCase()}`} text={text} />
    </div>
  );
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    if (!isCopied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      toastError("The browser does not allow copying here. Select the text instead.");
    }
  };
  return <IconButton label={label} icon={isCopied ? Check : Copy} onClick={() => void copy()} />;
}
