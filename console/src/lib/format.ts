const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const formatNumber = (value: number) => whole.format(value);
export const formatCompact = (value: number) => compact.format(value);
export const formatClock = (ms: number) => clock.format(ms);
export const formatDay = (ms: number) => day.format(ms);
export const formatMoment = (ms: number) => full.format(ms);

/** `1 tool`, `1,200 tools` */
export const count = (amount: number, noun: string) =>
  `${whole.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** A model reads about four bytes of a definition as one token. */
export const formatTokens = (bytes: number) => compact.format(Math.round(bytes / 4));

export function formatDuration(ms: number): string {
  if (ms < 1) return `${ms.toFixed(2)} ms`;
  return ms < 1000 ? `${rough.format(ms)} ms` : `${rough.format(ms / 1000)} s`;
}

/** `30 days`, `8 hours`, in the largest unit that leaves no remainder. */
export function formatSpan(seconds: number): string {
  const units = { day: DAY, hour: HOUR, minute: MINUTE };
  const found = Object.entries(units).find(([, ms]) => (seconds * 1000) % ms === 0);
  return found ? count((seconds * 1000) / found[1], found[0]) : count(seconds, "second");
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${rough.format(bytes / 1e3)} kB` : `${rough.format(bytes / 1e6)} MB`;
}

/** `just now`, `5 min ago`, `in 2 h` */
export function formatRelative(ms: number, now: number): string {
  const gap = Math.abs(ms - now);
  if (gap < MINUTE) return ms > now + 15_000 ? "in under a minute" : "just now";
  const [unit, name] = gap < HOUR ? [MINUTE, "min"] : gap < 2 * DAY ? [HOUR, "h"] : [DAY, "days"];
  const span = `${Math.round(gap / unit)} ${name}`;
  return ms > now ? `in ${span}` : `${span} ago`;
}

/** `ana@example.com via engineers`, or only the client where no subject is known. */
export const formatCaller = ({ client, subject }: { client: string; subject?: string | null }) =>
  subject && subject !== client ? `${subject} via ${client}` : client;

/** The last part of a folder's path, which is what people call their project. */
export const projectOf = (folder: string) =>
  folder.split(folder.startsWith("/") ? "/" : "\\").findLast(Boolean) ?? folder;

/** Only a plain word: a name such as `files.read_file`, `my-server` or `itemType` stays as it is. */
export const capitalize = (text: string) =>
  text.replace(/^[a-z](?=[a-z']*[,.:;]?(\s|$))/, (first) => first.toUpperCase());
