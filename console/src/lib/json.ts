// JSON that keeps every digit. A number that a double would alter becomes a `RawNumber`, which
// `JSON.stringify` writes back as it came.

export interface RawNumber {
  readonly rawJSON: string;
}

declare global {
  interface JSON {
    rawJSON(text: string): RawNumber;
    isRawJSON(value: unknown): value is RawNumber;
    parse(
      text: string,
      reviver: (key: string, value: unknown, context: { source: string }) => unknown,
    ): unknown;
  }
}

export const keepsDigits = "rawJSON" in JSON;

function parse(text: string, isPlain: (value: number, source: string) => boolean): unknown {
  // eslint-disable-next-line no-restricted-properties -- this is its one wrapper
  return JSON.parse(text, (_key, value, { source }) =>
    typeof value === "number" && !isPlain(value, source) ? JSON.rawJSON(source) : value,
  );
}

/** For what a person typed. Throws a `SyntaxError`. */
export const parseJson = (text: string) => parse(text, (value, source) => source === `${value}`);

/** For what the gateway sent, which writes a whole duration as `3.0`. */
export const parseReply = (text: string) =>
  parse(text, (value, source) => source === `${value}` || source === `${value}.0`);

export const prettyJson = (value: unknown) => JSON.stringify(value ?? null, null, 2);

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && !!value && !Array.isArray(value) && !JSON.isRawJSON(value);
}

export type Parsed<T> = { value: T; error?: undefined } | { value?: undefined; error: string };

/** Reads a text field that must hold a JSON object. A blank one is `{}`. */
export function parseObject(text: string): Parsed<Record<string, unknown>> {
  try {
    const value = parseJson(text.trim() || "{}");
    return isObject(value) ? { value } : { error: "This must be a JSON object." };
  } catch (error) {
    return { error: (error as SyntaxError).message };
  }
}

export const sameJson = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
