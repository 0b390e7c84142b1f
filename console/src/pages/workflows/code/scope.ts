// What the code editor offers to complete.

import { type Definition, type Field, nameInCode, nameOf, typeName } from "../model/definition";
import { IDENTIFIER } from "../model/syntax";
import type { Scope } from "./CodeEditor";

const GLOBALS = `JSON Math Date Promise Object Array Map Set Number String BigInt Error URL
  URLSearchParams Headers TextEncoder TextDecoder atob btoa setTimeout clearTimeout`;

const named = (names: string[]) => names.map((label) => ({ label }));

/** Each field is a constant, and `holder` has them all. */
export function fieldScope(holder: "input" | "output", fields: Field[]): Scope {
  const label = holder === "input" ? nameInCode : nameOf;
  const members = fields
    .filter((field) => IDENTIFIER.test(label(field)))
    .map((field) => ({ label: label(field), detail: typeName(field), boost: 1 }));
  return [...members, { label: holder, members }, ...named(GLOBALS.split(/\s+/))];
}

export const hostScope = ({ secrets }: Definition): Scope => [
  { label: "console", members: named(["log", "info", "warn", "error", "debug"]) },
  { label: "tools", members: [{ label: "call", detail: "(id, arguments)" }] },
  { label: "secrets", members: named((secrets ?? []).filter((name) => IDENTIFIER.test(name))) },
  { label: "fetch", detail: "(url, options)" },
];
