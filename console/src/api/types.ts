import type { Api } from "./schema";

export type Method = keyof Api["methods"];
export type Params<M extends Method> = Api["methods"][M]["params"];
export type Result<M extends Method> = Api["methods"][M]["result"];

export type EventName = keyof Api["events"];
export type Payload<E extends EventName> = Api["events"][E];

/** A refusal by the gateway, or with the code `OFFLINE`, a failure to reach it. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}
