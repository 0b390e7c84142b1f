// A source's settings as a form holds them, and the way back. Both have the same keys.

import type {
  Effect,
  Guards,
  OAuthSettings,
  SourceClientSettings,
  SourceKind,
  SourceSettings,
} from "~/api/schema";

import { readList, readPairs, writeList, writePairs } from "./lines";
import type { Mark } from "./marks";

/** What each switch is when the config does not say. */
const DEFAULTS = {
  enabled: true,
  read_only: false,
  write_approval: true,
  read_approval: false,
  trust_hints: true,
  pin: true,
  prefix: true,
  lazy: false,
  shared: true,
  per_client: false,
  per_session: false,
};

/** Stands for each session's own folder, in the settings of a `per_session` source. */
export const SESSION_FOLDER = "${session:folder}";

export type Toggle = keyof typeof DEFAULTS;
const TOGGLES = Object.keys(DEFAULTS) as Toggle[];

export const AMOUNTS = [
  "timeout_seconds",
  "start_timeout_seconds",
  "idle_seconds",
  "max_concurrent_calls",
] as const;
export type Amount = (typeof AMOUNTS)[number];

export const EFFECTS: Effect[] = ["read", "write", "execute", "unknown"];

export type Guard = keyof Guards;

export type OAuthDraft = ReturnType<typeof oauthDraftOf>;
export type OwnDraft = ReturnType<typeof ownDraftOf>;
export type Draft = ReturnType<typeof draftOf>;

const recordOf = <K extends string, V>(keys: readonly K[], valueOf: (key: K) => V) =>
  Object.fromEntries(keys.map((key) => [key, valueOf(key)])) as Record<K, V>;

const mapValues = <A, B>(map: Record<string, A>, convert: (value: A) => B) =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value)]));

const writeMap = (map: Record<string, string> | undefined, separator: string) =>
  writePairs(Object.entries(map ?? {}), separator);

/** There even if empty, so that a patch names single keys and never removes them all. */
const readMap = (text: string, separator: string) => Object.fromEntries(readPairs(text, separator));

const oauthDraftOf = (oauth?: OAuthSettings | null) => ({
  grant: oauth?.grant ?? "authorization_code",
  client_id: oauth?.client_id ?? "",
  client_secret: oauth?.client_secret ?? "",
  issuer: oauth?.issuer ?? "",
  scopes: oauth?.scopes?.join(" ") ?? "",
  redirect_url: oauth?.redirect_url ?? "",
  stated_issuer: oauth?.stated_issuer ?? "",
  resource: oauth?.resource ?? "",
  extra_params: writeMap(oauth?.extra_params, "="),
  assume_pkce: oauth?.assume_pkce ?? false,
  send_resource: oauth?.send_resource ?? true,
  use_client_document: oauth?.use_client_document ?? true,
});

/** `undefined` if all is as by default. */
export function oauthOf(draft: OAuthDraft): OAuthSettings | undefined {
  const texts = [
    "client_id",
    "client_secret",
    "issuer",
    "redirect_url",
    "stated_issuer",
    "resource",
  ] as const;
  const oauth = {
    grant: draft.grant === "client_credentials" ? draft.grant : undefined,
    scopes: draft.scopes.match(/\S+/g) ?? undefined,
    ...recordOf(texts, (key) => draft[key].trim() || undefined),
    extra_params: draft.extra_params.trim() ? readMap(draft.extra_params, "=") : undefined,
    assume_pkce: draft.assume_pkce || undefined,
    send_resource: draft.send_resource ? undefined : false,
    use_client_document: draft.use_client_document ? undefined : false,
  };
  return Object.values(oauth).some((value) => value !== undefined) ? oauth : undefined;
}

export const ownDraftOf = ({ env, headers, oauth }: SourceClientSettings) => ({
  env: writeMap(env, "="),
  headers: writeMap(headers, ": "),
  hasLogin: Boolean(oauth),
  oauth: oauthDraftOf(oauth),
});

const ownOf = ({ env, headers, hasLogin, oauth }: OwnDraft): SourceClientSettings => ({
  env: readMap(env, "="),
  headers: readMap(headers, ":"),
  oauth: hasLogin ? (oauthOf(oauth) ?? {}) : undefined,
});

export function draftOf(settings: SourceSettings) {
  const { sandbox, guards, tags = {} } = settings;
  const kind: SourceKind = settings.url ? "http" : settings.root ? "files" : "stdio";
  const tagged = Object.entries(tags).flatMap(([tag, tools]) =>
    tools.map((tool) => [tag, tool] as const),
  );
  return {
    kind,
    ...recordOf(["command", "cwd", "url", "root"], (key) => settings[key] ?? ""),
    args: writeList(settings.args),
    env: writeMap(settings.env, "="),
    headers: writeMap(settings.headers, ": "),
    deny: writeList(settings.deny ?? []),
    sandbox: {
      isOn: Boolean(sandbox),
      read: writeList(sandbox?.read),
      write: writeList(sandbox?.write),
      network: sandbox?.network ?? false,
    },
    oauth: oauthDraftOf(settings.oauth),
    clients: mapValues(settings.clients ?? {}, ownDraftOf),
    ...recordOf(TOGGLES, (key) => settings[key] ?? DEFAULTS[key]),
    /** `per_session = false`, which overrides a profile's default. */
    staysShared: settings.per_session === false,
    /** Empty if it is not set, and `false` if it is switched off. */
    profile: settings.profile === false ? (false as const) : `${settings.profile ?? ""}`,
    fixed: settings.fixed ?? {},
    tools: settings.tools ?? {},
    guards: recordOf(["private_files", "keys", "destinations"], (key) => guards?.[key] ?? true),
    effects: writeMap(settings.effects, " = "),
    tags: writePairs(tagged, " = "),
    ...recordOf(AMOUNTS, (key) => `${settings[key] ?? ""}`),
    marks: [] as Mark[],
  };
}

/** A stored draft, with the defaults of the settings that have been added since. */
export function complete(draft: Draft): Draft {
  const blank = draftOf({});
  const withLogin = <T extends { oauth: OAuthDraft }>(part: T) => ({
    ...part,
    oauth: { ...blank.oauth, ...part.oauth },
  });
  return { ...blank, ...withLogin(draft), clients: mapValues(draft.clients, withLogin) };
}

function placeOf(draft: Draft): SourceSettings {
  const { isOn, read, write, network } = draft.sandbox;
  switch (draft.kind) {
    case "stdio":
      return {
        command: draft.command.trim(),
        args: readList(draft.args),
        env: readMap(draft.env, "="),
        cwd: draft.cwd.trim() || undefined,
        sandbox: isOn ? { read: readList(read), write: readList(write), network } : undefined,
      };
    case "http":
      return {
        url: draft.url.trim(),
        headers: readMap(draft.headers, ":"),
        oauth: oauthOf(draft.oauth),
      };
    case "files":
      return { root: draft.root.trim(), deny: readList(draft.deny) };
  }
}

export function settingsOf(draft: Draft): SourceSettings {
  const tags = Map.groupBy(readPairs(draft.tags, "="), ([tag]) => tag);
  return {
    ...placeOf(draft),
    clients: mapValues(draft.clients, ownOf),
    ...recordOf(TOGGLES, (key) => (draft[key] === DEFAULTS[key] ? undefined : draft[key])),
    per_session: draft.per_session || (draft.staysShared ? false : undefined),
    profile: draft.profile === "" || draft.kind === "files" ? undefined : draft.profile,
    fixed: draft.fixed,
    tools: draft.tools,
    guards: Object.fromEntries(Object.entries(draft.guards).filter(([, isOn]) => !isOn)),
    effects: readMap(draft.effects, "=") as Record<string, Effect>,
    tags: mapValues(Object.fromEntries(tags), (pairs) => pairs.map(([, tool]) => tool)),
    ...recordOf(AMOUNTS, (key) => (draft[key].trim() ? Number(draft[key]) : undefined)),
  };
}
