// One line that stands for more. Where it has no room, a path loses its middle and keeps its file.

import { isObject } from "~/lib/json";
import { visible } from "~/lib/visible";

import css from "./Glimpse.module.css";

/** In characters, which is more than any row has room for. */
const MAX_SHOWN = 200;

export function PathLine({ text }: { text: string }) {
  const cut = text.search(/[/\\][^/\\]+[/\\]?$/);
  const [start, end] = cut > 0 ? [text.slice(0, cut), text.slice(cut)] : [text, ""];
  return (
    <span className={css.line}>
      <span className={css.start}>{visible(start.slice(0, MAX_SHOWN))}</span>
      {end && <span className={css.end}>{visible(end.slice(0, MAX_SHOWN))}</span>}
    </span>
  );
}

/** The file that a call's arguments name, or else the start of their JSON. */
export function Glimpse({ value }: { value: unknown }) {
  const named = isObject(value) && Object.entries(value).find(([key]) => /path$|^file/i.test(key));
  return named && typeof named[1] === "string" ? (
    <PathLine text={named[1]} />
  ) : (
    <span className={css.json}>{visible(JSON.stringify(value ?? {}).slice(0, MAX_SHOWN))}</span>
  );
}
