// A process that a test starts, talks to in lines, and ends.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Inbox } from "./inbox.js";

/** How long a process may take to end by itself before it is killed. */
const GRACE_MS = 30_000;

export interface Command {
  command: string;
  args: string[];
}

export class Child {
  readonly lines = new Inbox<string>();
  stderr = "";
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;

  /** The process inherits `PATH` and nothing else, so that no setting of the user's reaches it. */
  constructor(
    { command, args }: Command,
    options: {
      env?: Record<string, string>;
      cwd?: string;
      uid?: number;
      gid?: number;
      onLine?: (line: string) => void;
    } = {},
  ) {
    const env = { PATH: process.env.PATH, ...options.env };
    this.#process = spawn(command, args, {
      env,
      cwd: options.cwd,
      uid: options.uid,
      gid: options.gid,
    });
    this.#process.stderr.setEncoding("utf8").on("data", (text: string) => (this.stderr += text));
    this.#process.on("error", (error) => (this.stderr += error.message));
    this.#process.stdin.on("error", (error) => (this.stderr += error.message));
    createInterface(this.#process.stdout).on("line", (line) => {
      options.onLine?.(line);
      this.lines.push(line);
    });
    this.#ended = new Promise((resolve) => {
      this.#process.on("close", (code, signal) => {
        this.lines.close(
          new Error(`${command} ended with ${String(code ?? signal)}\n${this.stderr}`),
        );
        resolve();
      });
    });
  }

  send(line: string): void {
    this.#process.stdin.write(`${line}\n`);
  }

  /** Asks the process to end, by a signal or by closing its input, and waits until it has. */
  async stop(by: "signal" | "input" = "signal"): Promise<void> {
    if (by === "signal") this.#process.kill();
    else this.#process.stdin.end();
    const killer = setTimeout(() => this.#process.kill("SIGKILL"), GRACE_MS);
    await this.#ended;
    clearTimeout(killer);
  }
}
