// The real binary, serving from a temporary home.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Child } from "./child.js";
import { toolcrib } from "./paths.js";

/** A refusal by either protocol, whichever client library met it. */
export class Refusal extends Error {
  constructor(
    readonly code: number | string,
    message: string,
  ) {
    super(message);
  }
}

export interface Source {
  name: string;
  state: string;
  cause?: string;
  protocolVersion?: string;
  perSession: boolean;
  unreviewed: number;
  sessions: { folder?: string; state: string }[];
}

export class Gateway {
  readonly #folder = realpathSync(mkdtempSync(join(tmpdir(), "toolcrib-e2e-")));
  readonly home = join(this.#folder, "home");
  /** An empty folder for sources to work on. */
  readonly project = join(this.#folder, "project");
  /** What points a `toolcrib` command at this gateway, and at nothing of the user's. */
  readonly env = { HOME: this.#folder, TOOLCRIB_HOME: this.home };
  /** Such as `http://127.0.0.1:49152`, once it has started. */
  url = "";
  readonly #cleanups: (() => Promise<void>)[] = [];
  #server?: Child;

  constructor() {
    mkdirSync(this.home, { mode: 0o700 });
    mkdirSync(this.project);
  }

  get adminToken(): string {
    return readFileSync(join(this.home, "admin.token"), "utf8").trim();
  }

  /** Serves with `config` as its `toolcrib.toml`, and returns once every source is ready. */
  async start(config: string, env: Record<string, string> = {}): Promise<void> {
    writeFileSync(join(this.home, "toolcrib.toml"), config);
    await this.restart(env);
  }

  async restart(env: Record<string, string> = {}): Promise<void> {
    await this.#server?.stop();
    this.#server = new Child(
      { command: toolcrib, args: ["serve", "--json", "--listen", "127.0.0.1:0"] },
      { env: { ...this.env, ...env }, cwd: this.project },
    );
    this.url = (JSON.parse(await this.#server.lines.find("endpoint")) as { url: string }).url;
    await this.assertSourcesWork();
  }

  /** A source for each session is idle again once it has listed its tools. */
  async assertSourcesWork(): Promise<void> {
    for (const { name, state, cause, perSession } of await this.sources()) {
      const works = state === "ready" || (perSession && state === "idle");
      assert.ok(works, `source ${name} is ${state}: ${cause ?? ""}`);
    }
  }

  async sources(): Promise<Source[]> {
    return (await this.rpc<{ sources: Source[] }>("source.list", { wait: true })).sources;
  }

  /** Calls an admin method on `/rpc`. */
  async rpc<T>(method: string, params: object = {}, token = this.adminToken): Promise<T> {
    const response = await fetch(`${this.url}/rpc`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    if (response.status === 401) throw new Refusal(401, await response.text());
    const reply = (await response.json()) as { result: T; error?: Refusal };
    if (reply.error) throw new Refusal(reply.error.code, reply.error.message);
    return reply.result;
  }

  /** Adds a client, and gives its token. */
  async addClient(name: string, settings: object): Promise<string> {
    return (await this.rpc<{ token: string }>("client.add", { name, settings })).token;
  }

  /** Adds an operator, and gives its token. */
  async addOperator(name: string, scopes: string[]): Promise<string> {
    return (await this.rpc<{ token: string }>("operator.add", { name, scopes })).token;
  }

  /** Runs a `toolcrib` command that must succeed, and gives its standard output. */
  async cli(...args: string[]): Promise<string> {
    const options = { env: { PATH: process.env.PATH, ...this.env }, cwd: this.project };
    return (await promisify(execFile)(toolcrib, args, options)).stdout;
  }

  /** Ties a peer's life to the gateway's, so that a failing test leaves nothing running. */
  onClose(cleanup: () => Promise<void>): void {
    this.#cleanups.push(cleanup);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#cleanups.map((cleanup) => cleanup()));
    await this.#server?.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
