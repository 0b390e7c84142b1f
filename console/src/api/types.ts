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
    /** The path to the param or setting that is at fault, such as `settings.cwd`. */
    readonly field?: string,
  ) {
    super(message);
  }
}

export interface ErrorDetails {
  hint?: string;
  field?: string;
  cause?: string;
}

/** The cause alone, where there is one, since the message also names the method and the param. */
export const refusal = (code: string, message: string, { hint, field, cause }: ErrorDetails = {}) =>
  new ApiError(code, cause ?? message, hint, field);

export function connectionLost() {
  const hint = "A change may have been made all the same. Look before repeating it.";
  return new ApiError("OFFLINE", "The connection to the gateway was lost.", hint);
}
