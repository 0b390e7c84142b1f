// The socket to the gateway: requests, events and reconnecting. Knows nothing of React or caches.

import { parseReply } from "~/lib/json";
import { Store } from "~/lib/store";

import { post } from "./post";
import type { Scope } from "./schema";
import { gatewayUrl } from "./session";
import {
  ApiError,
  connectionLost,
  type ErrorDetails,
  type EventName,
  type Method,
  type Params,
  refusal,
  type Result,
} from "./types";

const PROTOCOL = 4;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** The gateway ticks every 30 seconds, so a longer silence is a dead line. */
const LONGEST_SILENCE_MS = 70_000;

interface Failure {
  code: string;
  message: string;
  details?: ErrorDetails;
}

type Frame =
  | { type: "res"; id: string; payload?: unknown; error?: Failure }
  | { type: "event"; event: EventName | "connect.challenge"; payload: unknown };

interface Hello {
  auth: { scopes: Scope[] };
  policy: { maxPayload: number };
}

export interface Link {
  status: "connecting" | "online" | "offline" | "refused";
  /** Known from the first time that it is online. */
  scopes?: Scope[];
}

type Listener = (event: EventName, payload: unknown) => void;

export class Connection {
  readonly link = new Store<Link>({ status: "connecting" });
  readonly #token: string;
  readonly #listeners = new Set<Listener>();
  readonly #waiting = new Map<string, (outcome: ApiError | { payload?: unknown }) => void>();
  #socket?: WebSocket;
  /** Either the next attempt, or the end of patience with this one. */
  #timer?: ReturnType<typeof setTimeout>;
  #retryMs = FIRST_RETRY_MS;
  #largestFrame = Infinity;
  #lastId = 0;

  constructor(token: string) {
    this.#token = token;
  }

  open() {
    const url = gatewayUrl("ws");
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url);
    this.#socket.onmessage = ({ data }) => this.#receive(parseReply(data as string) as Frame);
    this.#socket.onclose = () => this.#retry();
    this.#after(LONGEST_SILENCE_MS, () => this.#retry());
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    for (const settle of this.#waiting.values()) settle(connectionLost());
    this.#waiting.clear();
  }

  /**
   * Never queued and never repeated: a decision must not arrive long after it was made. With `http`
   * it goes beside the socket, where it can be stopped and can outlast the session.
   */
  async request<M extends Method>(
    method: M,
    params: Params<M>,
    http?: { signal?: AbortSignal },
  ): Promise<Result<M>> {
    if (this.link.get().status !== "online") {
      throw new ApiError("OFFLINE", "The gateway cannot be reached, so nothing was sent.");
    }
    const reply = http
      ? post(this.#token, method, params, http.signal)
      : this.#send(method, params);
    return (await reply) as Result<M>;
  }

  /** Gives the function that stops listening. */
  listen(listener: Listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #send(method: string, params: unknown): Promise<unknown> {
    const id = `${++this.#lastId}`;
    const frame = JSON.stringify({ type: "req", id, method, params });
    if (new Blob([frame]).size > this.#largestFrame) return post(this.#token, method, params);
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, (it) => (it instanceof ApiError ? reject(it) : resolve(it.payload)));
      this.#socket?.send(frame);
    });
  }

  #receive(frame: Frame) {
    this.#after(LONGEST_SILENCE_MS, () => this.#retry());
    if (frame.type === "res") {
      const { id, error } = frame;
      const failure = error && refusal(error.code, error.message, error.details);
      this.#waiting.get(id)?.(failure ?? frame);
      this.#waiting.delete(id);
    } else if (frame.event === "connect.challenge") {
      void this.#greet();
    } else {
      for (const listener of this.#listeners) listener(frame.event, frame.payload);
    }
  }

  async #greet() {
    const params = { minProtocol: PROTOCOL, maxProtocol: PROTOCOL, auth: { token: this.#token } };
    try {
      const { auth, policy } = (await this.#send("connect", params)) as Hello;
      this.#largestFrame = policy.maxPayload;
      this.#retryMs = FIRST_RETRY_MS;
      this.link.set({ status: "online", scopes: auth.scopes });
    } catch (error) {
      // After any other failure the socket closes, and is opened again.
      if (error instanceof ApiError && error.code === "FORBIDDEN") {
        this.close();
        this.link.set({ status: "refused" });
      }
    }
  }

  #retry() {
    this.close();
    this.link.set({ ...this.link.get(), status: "offline" });
    this.#after(this.#retryMs, () => this.open());
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
  }

  #after(delayMs: number, action: () => void) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }
}
