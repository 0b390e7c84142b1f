import { javascriptLanguage } from "@codemirror/lang-javascript";
import { highlightCode } from "@lezer/highlight";
import clsx from "clsx";
import { type ReactNode, useMemo } from "react";

import { count } from "~/lib/format";
import { visible } from "~/lib/visible";

import css from "./code.module.css";
import { highlighter } from "./setup";

/** What a card has room for. */
const MOST_LINES = 5;
const MOST_CHARACTERS = 2000;

function colour(code: string) {
  let line: ReactNode[] = [];
  const lines = [line];
  const put = (text: string, className: string) =>
    line.push(
      <span key={line.length} className={className}>
        {text}
      </span>,
    );
  const tree = javascriptLanguage.parser.parse(code);
  highlightCode(code, tree, highlighter, put, () => lines.push((line = [])));
  return lines;
}

/** The start of some code, coloured, without the weight of an editor. */
export function Excerpt({ code, faultyLines }: { code: string; faultyLines: unknown[] }) {
  const lines = useMemo(
    () => colour(visible(code.slice(0, MOST_CHARACTERS).replaceAll("\r", ""))).slice(0, MOST_LINES),
    [code],
  );
  const hidden = code.trimEnd().split("\n").length - lines.length;
  return (
    <pre className={css.excerpt}>
      {lines.map((line, index) => (
        <span
          key={index}
          className={clsx("truncate", faultyLines.includes(index + 1) && css.faulty)}
        >
          {line}
        </span>
      ))}
      {hidden > 0 && <span className="muted">{count(hidden, "more line")}</span>}
    </pre>
  );
}
