// What is wrong with a form of settings, found in place before anything is sent.

import type { Path } from "~/lib/merge";

import {
  type Amount,
  AMOUNTS,
  type Draft,
  EFFECTS,
  type OAuthDraft,
  oauthOf,
  type OwnDraft,
  SESSION_FOLDER,
  settingsOf,
} from "./draft";
import { labelAt } from "./labels";
import { type Pair, pairsFault, readPairs } from "./lines";
import { areInPlace, FORGOTTEN } from "./marks";

export interface Fault {
  path: Path;
  text: string;
}

const MAX_SECONDS = 1_000_000;
const MAX_CALLS = 65_535;

const at = (path: Path, text?: string | false): Fault[] => (text ? [{ path, text }] : []);

const below = (path: Path, faults: Fault[]) =>
  faults.map((fault) => ({ ...fault, path: [...path, ...fault.path] }));

export const forgottenFault = (text: string) =>
  text.includes(FORGOTTEN) &&
  `A secret was not kept in this browser. Replace ${FORGOTTEN} with it.`;

const forgotten = <K extends string>(draft: Record<K, string>, keys: K[]) =>
  keys.flatMap((key) => at([key], forgottenFault(draft[key])));

function amountFault(key: Amount, text: string) {
  const amount = /^\d*\.?\d+$/.test(text.trim()) ? Number(text) : NaN;
  if (!text.trim()) return false;
  if (key === "max_concurrent_calls") {
    const isValid = Number.isInteger(amount) && amount >= 1 && amount <= MAX_CALLS;
    return !isValid && "Give a whole number from 1 to 65,535.";
  }
  const isValid = amount <= MAX_SECONDS && (amount > 0 || key === "idle_seconds");
  return !isValid && "Give a number of seconds, such as 30 or 0.5, above 0 and up to 1,000,000.";
}

function oauthFaults(draft: OAuthDraft): Fault[] {
  const { grant, client_id, client_secret, redirect_url } = oauthOf(draft) ?? {};
  const isLocal = /^http:\/\/(localhost|127\.|\[::1\])/i.test(redirect_url ?? "");
  return [
    ...forgotten(draft, ["client_secret"]),
    ...at(["client_id"], !!client_secret && !client_id && "The client secret needs its ID."),
    ...at(["client_secret"], !!grant && !client_secret && "It needs one to log in by itself."),
    ...at(
      ["redirect_url"],
      !!redirect_url && !isLocal && "Give a local one, such as http://localhost:8080/callback.",
    ),
    ...at(["extra_params"], pairsFault(draft.extra_params, "=")),
  ];
}

/** A name in quotes is meant as it is. */
function variableFault(_: Pair, line: string) {
  const command = /^(?:(?:export|set|setx)\s+(?=[^\s=])|\$env:)/i.exec(line)?.[0].trim();
  if (command) return `starts with “${command}”, which is for a shell. Leave that out.`;
  return /^[^"=][^=]*?\s+[^\s=]/.test(line) && "has a space in its name.";
}

function headerFault([name, value]: Pair) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return "needs a name without spaces, such as X-Api-Key.";
  return /[\r\n]/.test(value) && "has a line break in its value.";
}

/** Whether it is still on its way to `http://` or `https://`. */
const isBlankUrl = (url: string) => ["http://", "https://"].some((it) => it.startsWith(url.trim()));

function urlFault(text: string) {
  const url = text.trim();
  // Only the gateway knows what stands behind a reference or a hidden value.
  if (isBlankUrl(url) || /^(\$\{|\[masked\])/.test(url)) return false;
  if (!/^https?:\/\//i.test(url)) return "Start it with http:// or https://.";
  if (/\$\{|\[masked\]/.test(url)) return false;
  return (
    (/[\s<>]/.test(url) || !URL.canParse(url)) &&
    "This is no URL. Check its host and port, and that it has no spaces."
  );
}

function connectionFaults(kind: Draft["kind"], draft: OwnDraft): Fault[] {
  if (kind === "stdio") {
    const fault = pairsFault(draft.env, "=", { check: variableFault });
    return [...forgotten(draft, ["env"]), ...at(["env"], fault)];
  }
  const fault = pairsFault(draft.headers, ":", { check: headerFault });
  const sendsOwn = readPairs(draft.headers, ":").some(([name]) => /^authorization$/i.test(name));
  const clash = "An Authorization header cannot go with a login. Remove one of the two.";
  return [
    ...forgotten(draft, ["headers"]),
    ...at(["headers"], fault ?? (sendsOwn && draft.hasLogin && clash)),
    ...below(["oauth"], draft.hasLogin ? oauthFaults(draft.oauth) : []),
  ];
}

/** `$${` stands for those two characters themselves. A shared source can fix an argument to the folder. */
const namesFolder = (draft: Draft) =>
  JSON.stringify(settingsOf({ ...draft, fixed: {}, tools: {} }))
    .replaceAll("$${", "")
    .includes(SESSION_FOLDER);

export function faultsOf(draft: Draft): Fault[] {
  const { kind, marks, clients } = draft;
  const shared = { ...draft, hasLogin: Boolean(oauthOf(draft.oauth)) };
  const lost = "A marked value is no longer in the settings.";
  const lacksSession = draft.enabled && !draft.per_session && namesFolder(draft);
  return [
    ...forgotten(draft, kind === "stdio" ? ["args"] : kind === "http" ? ["url"] : []),
    ...at(["url"], kind === "http" && urlFault(draft.url)),
    ...(kind === "files" ? [] : connectionFaults(kind, shared)),
    ...Object.entries(clients).flatMap(([client, own]) =>
      below(["clients", client], connectionFaults(kind, own)),
    ),
    ...at(["per_session"], lacksSession && `Switch it on to use ${SESSION_FOLDER}.`),
    ...at(["marks"], !areInPlace(marks, settingsOf(draft)) && lost),
    ...at(["effects"], pairsFault(draft.effects, "=", { values: EFFECTS })),
    ...at(["tags"], pairsFault(draft.tags, "=", { repeats: true })),
    ...AMOUNTS.flatMap((key) => at([key], amountFault(key, draft[key]))),
  ];
}

/** The first thing that keeps a form from being sent. It is said beside the button too. */
export function obstacleOf(draft: Draft) {
  const place = ({ stdio: "command", http: "url", files: "root" } as const)[draft.kind];
  const isBlank = place === "url" ? isBlankUrl(draft.url) : !draft[place].trim();
  const [fault] = [...at([place], isBlank && "Fill this in."), ...faultsOf(draft)];
  return fault ? new Error(`${labelAt(fault.path)}: ${fault.text}`) : null;
}

/** A removed source's draft can have credentials that were hidden, and went with it. */
export const newObstacleOf = (draft: Draft) =>
  JSON.stringify(settingsOf(draft)).includes("[masked]")
    ? new Error("[masked] stands for a hidden value. Type the value itself.")
    : obstacleOf(draft);

/** The faults of one part of the form, with paths from there. */
export const faultsIn = (faults: Fault[], key: string) =>
  faults.filter(({ path }) => path[0] === key).map((it) => ({ ...it, path: it.path.slice(1) }));
