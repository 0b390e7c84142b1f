// Lets a test wait for something to arrive, in place of sleeping.

import { EventEmitter, once } from "node:events";

/** Far beyond any honest wait, even on a loaded machine. Only a failing test reaches it. */
const PATIENCE_MS = 90_000;

export class Inbox<T> {
  /** Everything that has arrived, in order. */
  readonly items: T[] = [];
  readonly #arrivals = new EventEmitter();
  #failure?: Error;

  push(item: T): void {
    this.items.push(item);
    this.#arrivals.emit("change");
  }

  /** Says that nothing more will come, and why. */
  close(cause: Error): void {
    this.#failure ??= cause;
    this.#arrivals.emit("change");
  }

  /** The first item that matches, whether it has arrived already or not. */
  async find(what: string, matches: (item: T) => boolean = () => true): Promise<T> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    for (;;) {
      const found = this.items.find(matches);
      if (found !== undefined) return found;
      if (this.#failure) throw new Error(`no ${what}: ${this.#failure.message}`);
      if (signal.aborted) throw new Error(`no ${what} among ${JSON.stringify(this.items)}`);
      await once(this.#arrivals, "change", { signal }).catch(() => undefined);
    }
  }
}
