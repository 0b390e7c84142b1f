// A real PostgreSQL server in a temporary folder, on a free loopback port.

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child } from "./child.js";
import { postgresProgram } from "./paths.js";

/** Whom it runs as under root, since it refuses to be root. */
const NOBODY = 65534;
const owner = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

export class Postgres {
  /** With the password of its superuser, once it has started. */
  url = "";
  readonly #folder = mkdtempSync(join(tmpdir(), "toolcrib-e2e-postgres-"));
  readonly #options = { cwd: this.#folder, env: { PGDATA: join(this.#folder, "data") }, ...owner };
  #server?: Child;

  async start(): Promise<void> {
    const [password, file] = [randomUUID(), join(this.#folder, "password")];
    writeFileSync(file, password);
    if (owner) for (const path of [this.#folder, file]) chownSync(path, owner.uid, owner.gid);
    const account = ["--username=crib", "--auth=scram-sha-256", `--pwfile=${file}`];
    this.#run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", ...account);

    // It cannot choose a port itself, and another process may take the one that was found free.
    for (let attempt = 1; ; attempt++) {
      const port = await freePort();
      this.url = `postgres://crib:${password}@127.0.0.1:${port}/postgres`;
      const settings = ["-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off"];
      // Its log goes to standard error, and `lines` are those of standard output.
      const args = ["-c", 'exec "$@" 2>&1', "sh", postgresProgram("postgres"), ...settings];
      this.#server = new Child({ command: "/bin/sh", args }, this.#options);
      const { lines } = this.#server;
      try {
        await lines.find("start", (line) => line.includes("ready to accept connections"));
        return;
      } catch (cause) {
        const log = lines.items.join("\n");
        if (attempt === 3 || !log.includes("could not bind")) throw new Error(log, { cause });
      }
    }
  }

  /** Gives the rows, one a line. */
  sql(statements: string): string {
    const plain = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"];
    return this.#run("psql", ...plain, "--command", statements, this.url);
  }

  /** It waits for its clients to leave, so close the gateway first. */
  async close(): Promise<void> {
    await this.#server?.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #run(program: string, ...args: string[]): string {
    const options = { ...this.#options, encoding: "utf8" } as const;
    return execFileSync(postgresProgram(program), args, options).trim();
  }
}

async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}
