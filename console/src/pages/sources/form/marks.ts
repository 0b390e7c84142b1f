// Which of a source's values a person has marked as secret, and how the gateway is told.

import type { SecretMark, SourceClientSettings, SourceSettings } from "~/api/schema";

export interface Mark {
  /** What the value is called on screen. It also finds the value again when lines have moved. */
  label: string;
  /** Empty for the whole value. */
  part: string;
  /** The value as it was marked, which is still secret after it has been renamed. */
  text: string;
  /** An argument has no name, so its label quotes it. */
  isArgument?: boolean;
}

/** Stands for a secret in a draft that the browser has stored. */
export const FORGOTTEN = "[type again]";

/** Nothing but a reference or a credential that the gateway hides, perhaps after `Bearer`. */
export const HIDDEN = /^(\w+ )?(\$\{[^}]*\}|\[masked\])$/;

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

const argumentLabel = (text: string) => `Argument ${text}`;

export function markable(settings: SourceSettings): (Omit<Mark, "part"> & { setting: string })[] {
  const { url, args = [], clients = {} } = settings;
  return [
    { label: "URL", setting: "url", text: url ?? "" },
    ...args.map((text, index) => ({
      label: argumentLabel(text),
      setting: `args.${index}`,
      text,
      isArgument: true,
    })),
    ...namedValues(settings),
    ...Object.entries(clients).flatMap(([client, own]) => namedValues(own, client)),
  ].filter(({ text }) => text && !HIDDEN.test(text));
}

/** Whether each mark still has its value. One that was renamed would be saved in the open. */
export function areInPlace(marks: Mark[], settings: SourceSettings) {
  const labels = markable(settings).map(({ label }) => label);
  return marks.every(({ label }) => labels.includes(label));
}

export const secretsOf = (marks: Mark[], settings: SourceSettings): SecretMark[] =>
  marks.flatMap(({ label, part }) =>
    markable(settings)
      .filter((value) => value.label === label)
      .map(({ setting }) => ({ setting, part: part.trim() || undefined })),
  );

/** Gives a function that takes the marked values out of a text, also where it has them in quotes. */
export function forgetting(marks: Mark[], settings: SourceSettings = {}) {
  const values = markable(settings);
  const secrets = marks.flatMap(({ label, text }) => {
    // The whole value, since a part that is half typed does not yet say where the secret ends.
    const present = values.filter((it) => it.label === label).map((it) => it.text);
    return [text, ...present].filter(Boolean);
  });
  const spellings = secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const longestFirst = spellings.toSorted((a, b) => b.length - a.length);
  const forget = (text: string, [secret, ...others]: string[]): string =>
    secret
      ? text
          .split(secret)
          .map((rest) => forget(rest, others))
          .join(FORGOTTEN)
      : text;
  return (text: string) => forget(text, longestFirst);
}

export const forgetMarks = (marks: Mark[]): Mark[] =>
  marks.map(({ label, isArgument }) => ({
    label: isArgument ? argumentLabel(FORGOTTEN) : label,
    part: "",
    text: "",
  }));
