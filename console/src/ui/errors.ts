// Puts the gateway's refusals into the words of the page.

import { ApiError } from "~/api/types";

/** What a form calls the params and settings that it sends, by key. */
export type Labels = Record<string, string>;

/** An error as a sentence that names the field at fault by its label. */
export function describeError(error: unknown, labels: Labels = {}): string {
  if (!(error instanceof Error)) return String(error);
  if (!(error instanceof ApiError) || !error.field) return error.message;
  const keys = error.field.split(/[.[\]]/).filter((key) => /\D/.test(key));
  const known = keys.findLast((key) => Object.hasOwn(labels, key));
  const key = known ?? keys.at(-1) ?? "";
  if (error.message.includes(`\`${key}\``)) return withLabels(error.message, key, labels);
  return `${labelOf(key, labels)}: ${error.message}`;
}

/** Replaces the keys in the clause about `key`. What follows a colon can quote the person's text. */
export function withLabels(message: string, key: string, labels: Labels): string {
  const start = message.indexOf(`\`${key}\``);
  if (start < 0) return message;
  const end = `${message}: `.indexOf(": ", start);
  const label = (whole: string, name: string) =>
    Object.hasOwn(labels, name) ? labelOf(name, labels) : whole;
  return message.slice(0, end).replace(/`(\w+)`/g, label) + message.slice(end);
}

/** Without a label, `timeout_seconds` and `forSeconds` become words. */
function labelOf(key: string, labels: Labels): string {
  const label = Object.hasOwn(labels, key) ? labels[key] : undefined;
  return label ?? key.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
}
