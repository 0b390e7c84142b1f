// One line that stands for more. Where it has no room, a path loses its start and keeps its file.

import { isObject } from "~/lib/json";
import { visible } from "~/lib/visible";

import css from "./Glimpse.module.css";

/** In characters, which is more than any row has room for. */
const MAX_SHOWN = 200;

export function PathLine({ text }: { text: string }) {
  const slash = text.search(/[/\\]/);
  if (slash < 0) return <span className={css.plain}>{visible(text.slice(0, MAX_SHOWN))}</span>;
  const cut = text.lastIndexOf(" ", slash) + 1;
  return (
    <span className={css.line}>
      {cut > 0 && (
        <span className={css.lead}>{visible(text.slice(0, cut).slice(0, MAX_SHOWN))}</span>
      )}
      <span className={css.path}>
        <bdi dir="ltr">{visible(text.slice(cut).slice(-MAX_SHOWN))}</bdi>
      </span>
    </span>
  );
}

/** The file that a call's arguments name, or else the start of their JSON. */
export function Glimpse({ value }: { value: unknown }) {
  const named = isObject(value) && Object.entries(value).find(([key]) => /path$|^file/i.test(key));
  return named && typeof named[1] === "string" ? (
    <PathLine text={named[1]} />
  ) : (
    <span className={css.plain}>{visible(JSON.stringify(value ?? {}).slice(0, MAX_SHOWN))}</span>
  );
}
