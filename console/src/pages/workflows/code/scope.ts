// What the code editor offers to complete.

import { type Definition, type Field, nameOf, typeName } from "../model/definition";
import type { Scope } from "./CodeEditor";

const GLOBALS = `JSON Math Date Promise Object Array Map Set Number String BigInt Error URL
  URLSearchParams Headers TextEncoder TextDecoder atob btoa setTimeout clearTimeout`;

const named = (names: string[]) => names.map((label) => ({ label }));

/** Each field is a constant, and `holder` has them all. */
export function fieldScope(holder: "input" | "output", fields: Field[]): Scope {
  const members = fields
    .filter((field) => /^[A-Za-z_$][\w$]*$/.test(nameOf(field)))
    .map((field) => ({ label: nameOf(field), detail: typeName(field), boost: 1 }));
  return [...members, { label: holder, members }, ...named(GLOBALS.split(/\s+/))];
}

export const hostScope = ({ secrets }: Definition): Scope => [
  { label: "console", members: named(["log", "info", "warn", "error", "debug"]) },
  { label: "tools", members: [{ label: "call", detail: "(id, arguments)" }] },
  { label: "secrets", members: named(secrets ?? []) },
  { label: "fetch", detail: "(url, options)" },
];
