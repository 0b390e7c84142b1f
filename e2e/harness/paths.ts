// Where the programs under test are.

import { existsSync, readdirSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

// This file runs from dist/harness.
const e2e = fileURLToPath(new URL("../..", import.meta.url));

export const toolcrib = resolve(e2e, "..", process.env.TOOLCRIB_BIN ?? "target/debug/toolcrib");

export const inSuite = (path: string): string => join(e2e, path);
export const npmProgram = (name: string): string => join(e2e, "node_modules/.bin", name);
export const venvProgram = (name: string): string => join(e2e, ".venv/bin", name);

/** The conformance suite needs Node.js 22. `scripts/test` installs it beside an older one. */
export const node22 =
  parseInt(process.versions.node) >= 22 ? process.execPath : join(e2e, ".node22/bin/node");

const folders = (process.env.PATH ?? "").split(delimiter);

export function chromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return found;
}

/** From `POSTGRES_BIN`, or the newest of Debian's, or `PATH`. */
export function postgresProgram(name: string): string {
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian) : [];
  const debians = versions
    .sort((a, b) => Number(b) - Number(a))
    .map((it) => join(debian, it, "bin"));
  const folder =
    process.env.POSTGRES_BIN ??
    [...debians, ...folders].find((it) => existsSync(join(it, "initdb")));
  if (!folder) throw new Error("PostgreSQL is missing. Install it, or set POSTGRES_BIN.");
  return join(folder, name);
}
