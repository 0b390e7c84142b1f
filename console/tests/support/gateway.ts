// The real binary, in a temporary home, with the agents and upstreams that a test needs.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Prompt, Resource, Tool } from "@modelcontextprotocol/sdk/types.js";

import type { ClientSettings } from "~/api/schema";
import type { Method, Params, Result } from "~/api/types";

const BINARY = resolve(process.env.TOOLCRIB_BIN ?? "../target/debug/toolcrib");
const UPSTREAM = join(import.meta.dirname, "upstream.js");

export const ADMIN_TOKEN = "tco_only_for_the_console_tests";

interface Texts {
  instructions?: string;
  prompts?: Prompt[];
  resources?: Resource[];
}

export class Gateway {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "toolcrib-console-")));
  readonly home = join(this.root, "home");
  /** An empty folder, for a file source. */
  readonly folder = join(this.root, "project");
  url = "";
  /** Other origins that a test's browser is meant to visit. */
  readonly peers: string[] = [];
  #process?: ChildProcess;
  readonly #agents: Client[] = [];
  readonly #environment = {
    PATH: process.env.PATH,
    HOME: this.root,
    TOOLCRIB_HOME: this.home,
    TOOLCRIB_ADMIN_TOKEN: ADMIN_TOKEN,
  };

  constructor(config: string) {
    mkdirSync(this.home, { mode: 0o700 });
    mkdirSync(this.folder);
    const quiet = "[approvals]\ndesktop_notifications = false\n";
    writeFileSync(join(this.home, "toolcrib.toml"), quiet + config);
  }

  /** Adds to the config, while the gateway is stopped. */
  async restartWith(config: string) {
    await this.stop();
    appendFileSync(join(this.home, "toolcrib.toml"), config);
    await this.start();
  }

  /** After a stop, it listens where it did before. */
  async start() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(BINARY, ["serve", "--json", "--listen", address], {
      cwd: this.root,
      env: this.#environment,
    });
    this.#process = child;
    let log = "";
    child.stderr.on("data", (chunk: Buffer) => (log = (log + chunk.toString()).slice(-4000)));
    for await (const line of createInterface(child.stdout)) {
      this.url = (JSON.parse(line) as { url: string }).url;
      return;
    }
    throw new Error(`The gateway did not start:\n${log}`);
  }

  async stop() {
    await Promise.all(this.#agents.splice(0).map((agent) => agent.close()));
    if (this.#process?.kill()) await once(this.#process, "exit");
  }

  async dispose() {
    await this.stop();
    rmSync(this.root, { recursive: true });
  }

  /** Runs a command, as the holder of `token`. */
  run(args: string[], token = ADMIN_TOKEN): string {
    const env = { ...this.#environment, TOOLCRIB_ADMIN_TOKEN: token };
    return execFileSync(BINARY, args, { env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** A new link that signs one browser in, as the holder of `token`. */
  signInLink(token = ADMIN_TOKEN) {
    return (JSON.parse(this.run(["console", "--json"], token)) as { link: string }).link;
  }

  async call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    const response = await fetch(`${this.url}/rpc`, {
      method: "POST",
      headers: { Authorization: `Bearer ${ADMIN_TOKEN}` },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    const reply = (await response.json()) as { result: Result<M>; error?: { message: string } };
    if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
    return reply.result;
  }

  /** Adds the source `files`, over `folder`. */
  async addFiles() {
    await this.call("source.add", { name: "files", settings: { root: this.folder } });
    await this.call("source.status", { name: "files", wait: true });
  }

  /** The settings of an upstream that offers `tools` when it next starts, and echoes each call. */
  upstream(name: string, tools: Tool[], texts?: Texts) {
    const file = join(this.root, `${name}.json`);
    writeFileSync(file, JSON.stringify({ tools, ...texts }));
    return { command: process.execPath, args: [UPSTREAM, file] };
  }

  async addUpstream(name: string, tools: Tool[], texts?: Texts) {
    await this.call("source.add", { name, settings: this.upstream(name, tools, texts) });
    await this.call("source.status", { name, wait: true });
  }

  /** Adds a client, and connects the official SDK as it. */
  async addAgent(name: string, settings: ClientSettings = { toolsets: "ALL" }) {
    const { token } = await this.call("client.add", { name, settings });
    return this.connect(token ?? "");
  }

  /** Starts a session through `toolcrib stdio`, in a new folder of that name. */
  async startSession(token: string, project: string) {
    const folder = join(this.root, project);
    mkdirSync(folder, { recursive: true });
    const env = {
      PATH: process.env.PATH ?? "",
      HOME: this.root,
      TOOLCRIB_HOME: this.home,
      TOOLCRIB_TOKEN: token,
    };
    const args = ["stdio"];
    const agent = new Client({ name: "test", version: "1" });
    await agent.connect(new StdioClientTransport({ command: BINARY, args, env, cwd: folder }));
    this.#agents.push(agent);
    return { agent, folder };
  }

  async connect(token: string) {
    const agent = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { Authorization: `Bearer ${token}` } };
    await agent.connect(
      new StreamableHTTPClientTransport(new URL(`${this.url}/mcp`), { requestInit }),
    );
    this.#agents.push(agent);
    return agent;
  }
}

const HINTS = { read: { readOnlyHint: true }, write: { destructiveHint: false }, unknown: {} };

export function tool(name: string, effect: keyof typeof HINTS, rest?: Partial<Tool>): Tool {
  return { name, annotations: HINTS[effect], inputSchema: { type: "object" }, ...rest };
}
