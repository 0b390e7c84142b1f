// Which of a source's values a person has marked as secret, and how the gateway is told.

import type { SecretMark, SourceClientSettings, SourceSettings } from "~/api/schema";

export interface Mark {
  /** What the value is called on screen. It also finds the value again when lines have moved. */
  label: string;
  /** Empty for the whole value. */
  part: string;
}

/** Nothing but a reference, perhaps after a scheme such as `Bearer`. */
const REFERENCE = /^(\w+ )?\$\{[^}]*\}$/;

function namedValues({ env, headers }: SourceClientSettings, client?: string) {
  const [path, owner] = client ? [`clients.${client}.`, ` of ${client}`] : ["", ""];
  const listed = (key: string, noun: string, values: Record<string, string> = {}) =>
    Object.entries(values).map(([name, text]) => ({
      label: `${noun} ${name}${owner}`,
      setting: `${path}${key}.${name}`,
      text,
    }));
  return [...listed("env", "Variable", env), ...listed("headers", "Header", headers)];
}

function markable(settings: SourceSettings) {
  const { url, args = [], clients = {} } = settings;
  return [
    { label: "URL", setting: "url", text: url ?? "" },
    ...args.map((text, index) => ({ label: `Argument ${text}`, setting: `args.${index}`, text })),
    ...namedValues(settings),
    ...Object.entries(clients).flatMap(([client, own]) => namedValues(own, client)),
  ].filter(({ text }) => text && !REFERENCE.test(text));
}

export const markableLabels = (settings: SourceSettings) => [
  ...new Set(markable(settings).map(({ label }) => label)),
];

/** Whether each mark still has its value. One that was renamed would be saved in the open. */
export function areInPlace(marks: Mark[], settings: SourceSettings) {
  const labels = markableLabels(settings);
  return marks.every(({ label }) => labels.includes(label));
}

export const secretsOf = (marks: Mark[], settings: SourceSettings): SecretMark[] =>
  marks.flatMap(({ label, part }) =>
    markable(settings)
      .filter((value) => value.label === label)
      .map(({ setting }) => ({ setting, part: part.trim() || undefined })),
  );
