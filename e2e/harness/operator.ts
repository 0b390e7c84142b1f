// An operator on `/ws`, made of OpenClaw's own client.

import { GatewayClient, GatewayClientRequestError } from "@openclaw/gateway-client";
import { type Gateway, Refusal } from "./gateway.js";
import { Inbox } from "./inbox.js";

export interface OperatorEvent {
  event: string;
  payload?: unknown;
  seq?: number;
}

export interface Operator {
  readonly hello: { auth: { scopes: string[] }; features: { methods: string[] } };
  readonly events: Inbox<OperatorEvent>;
  /** The code of the socket's close. */
  readonly closed: Inbox<number>;
  /** Rejects with a `Refusal` on an error response. */
  request<T>(method: string, params?: object): Promise<T>;
}

/** Without `scopes` the client asks for its default, `operator.admin`. */
export function connectOperator(
  gateway: Gateway,
  token = gateway.adminToken,
  scopes?: string[],
): Promise<Operator> {
  const events = new Inbox<OperatorEvent>();
  const closed = new Inbox<number>();
  return new Promise((resolve, reject) => {
    const client = new GatewayClient({
      url: `${gateway.url.replace("http", "ws")}/ws`,
      token,
      scopes,
      onHelloOk: (hello) => {
        resolve({ hello, events, closed, request });
      },
      onConnectError: (error) => {
        reject(asRefusal(error));
      },
      onEvent: (event) => {
        events.push(event);
      },
      onClose: (code) => {
        closed.push(code);
        // It would reconnect for ever.
        client.stop();
      },
    });
    const request = <T>(method: string, params: object = {}) =>
      client.request<T>(method, params).catch((error: unknown) => {
        throw error instanceof Error ? asRefusal(error) : error;
      });
    gateway.onClose(() => client.stopAndWait());
    client.start();
  });
}

function asRefusal(error: Error): Error {
  return error instanceof GatewayClientRequestError
    ? new Refusal(error.code, error.message)
    : error;
}
