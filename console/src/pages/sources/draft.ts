// A source's settings as a form holds them, and the way back.

import type { Guards, SourceSettings } from "~/api/schema";
import { isObject, parseJson, sameJson } from "~/lib/json";

/** What each switch is when the config does not say. */
const DEFAULTS = {
  enabled: true,
  read_only: false,
  write_approval: true,
  read_approval: false,
  trust_hints: true,
  pin: true,
};

export type Toggle = keyof typeof DEFAULTS;

export type Guard = keyof Guards;

export interface Draft extends Record<Toggle, boolean> {
  kind: "stdio" | "http" | "files";
  command: string;
  /** One to a line, as are `env` and `headers`. */
  args: string;
  env: string;
  url: string;
  headers: string;
  root: string;
  guards: Record<Guard, boolean>;
}

const TOGGLES = Object.keys(DEFAULTS) as Toggle[];

/** A line loses the spaces at its ends, unless it is a JSON string. */
function readValue(line: string) {
  const text = line.trim();
  try {
    return text.startsWith('"') ? (parseJson(text) as string) : text;
  } catch {
    return text;
  }
}

/** In quotes only if it would not come back from a line as it is. */
const writeValue = (value: string) =>
  value && !/[\r\n]/.test(value) && readValue(value) === value ? value : JSON.stringify(value);

export function draftOf(settings: SourceSettings): Draft {
  const pairs = (map: Record<string, string> | undefined, separator: string) =>
    Object.entries(map ?? {})
      .map(([name, value]) => name + separator + writeValue(value))
      .join("\n");
  return {
    ...DEFAULTS,
    ...Object.fromEntries(TOGGLES.map((key) => [key, settings[key] ?? DEFAULTS[key]])),
    kind: settings.url ? "http" : settings.root ? "files" : "stdio",
    command: settings.command ?? "",
    args: settings.args?.map(writeValue).join("\n") ?? "",
    env: pairs(settings.env, "="),
    url: settings.url ?? "",
    headers: pairs(settings.headers, ": "),
    root: settings.root ?? "",
    guards: {
      private_files: settings.guards?.private_files ?? true,
      keys: settings.guards?.keys ?? true,
      destinations: settings.guards?.destinations ?? true,
    },
  };
}

const linesOf = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** What is wrong with a field of names and values, if anything. */
export function pairsFault(text: string, separator: string) {
  const bad = text
    .split("\n")
    .findIndex((line) => line.trim() && line.trim().indexOf(separator) < 1);
  return bad >= 0 && `Line ${bad + 1} needs a name, “${separator}” and a value.`;
}

function readPairs(text: string, separator: string) {
  const pairs = linesOf(text).map((line) => {
    const [name = "", ...value] = line.split(separator);
    return [name.trim(), readValue(value.join(separator))] as const;
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

export const isSound = ({ kind, env, headers }: Draft) =>
  kind === "files" || !(kind === "stdio" ? pairsFault(env, "=") : pairsFault(headers, ":"));

export function settingsOf(draft: Draft): SourceSettings {
  const args = linesOf(draft.args).map(readValue);
  const place = {
    stdio: {
      command: draft.command.trim(),
      args: args.length > 0 ? args : undefined,
      env: readPairs(draft.env, "="),
    },
    http: { url: draft.url.trim(), headers: readPairs(draft.headers, ":") },
    files: { root: draft.root.trim() },
  }[draft.kind];
  const unusual = TOGGLES.filter((key) => draft[key] !== DEFAULTS[key]);
  // There even if empty, so that a patch names single guards and never removes them all.
  const guards = Object.fromEntries(Object.entries(draft.guards).filter(([, isOn]) => !isOn));
  return { ...place, guards, ...Object.fromEntries(unusual.map((key) => [key, draft[key]])) };
}

const fieldsOf = (object: object) => new Map<string, unknown>(Object.entries(object));

/**
 * The JSON merge patch from `before` to `after`. What was not touched is not in it, so masked
 * credentials and settings that the form does not show stay as they are.
 */
export function mergePatch(before: object, after: object): Record<string, unknown> {
  const [was, now] = [fieldsOf(before), fieldsOf(after)];
  const changed = [...new Set([...was.keys(), ...now.keys()])].filter(
    (key) => !sameJson(was.get(key), now.get(key)),
  );
  return Object.fromEntries(
    changed.map((key) => {
      const [from, to] = [was.get(key), now.get(key)];
      return [key, isObject(from) && isObject(to) ? mergePatch(from, to) : (to ?? null)];
    }),
  );
}
