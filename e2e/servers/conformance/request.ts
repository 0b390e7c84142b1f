// What the fixture's tools and prompts know of a request, in either era.

export type Fields = Record<string, unknown>;

export interface Request {
  params: Fields;
  /** Those of the client. */
  capabilities: Fields;
  /** Gives the answers to questions, which are `{method, params}` by key. */
  ask(questions: Record<string, Fields>): Promise<Fields[]>;
  progress(progress: number, total: number): void;
  log(data: string): void;
  announce(method: string): void;
}

export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly details: { data?: Fields } = {},
  ) {
    super(message);
  }
}

/** Ends a round of a modern request. */
export class InputRequired extends Error {
  constructor(readonly result: Fields) {
    super("input required");
  }
}

export function elicitation(message: string, properties: Fields): Fields {
  const requestedSchema = { type: "object", properties };
  return { method: "elicitation/create", params: { message, requestedSchema } };
}

export const text = (text: string): Fields => ({ type: "text", text });

/** One transparent pixel. */
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";
export const image: Fields = { type: "image", mimeType: "image/png", data: PNG };

export function embedded(uri: unknown): Fields {
  return { type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } };
}
