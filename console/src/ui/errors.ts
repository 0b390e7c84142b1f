import { ApiError } from "~/api/types";

/** What a form calls the params and settings that it sends, by key. */
export type Labels = Record<string, string>;

/** An error as a sentence, which starts with the label of the field that is at fault. */
export function describeError(error: unknown, labels: Labels = {}): string {
  if (!(error instanceof Error)) return String(error);
  if (!(error instanceof ApiError) || !error.field) return error.message;
  const keys = error.field.split(/[.[\]]/).filter((key) => /\D/.test(key));
  const known = keys.findLast((key) => Object.hasOwn(labels, key));
  const label = known ? labels[known] : inWords(keys.at(-1) ?? "");
  return `${label ?? ""}: ${error.message}`;
}

/** `timeout_seconds` and `forSeconds` as words. */
const inWords = (key: string) => key.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
