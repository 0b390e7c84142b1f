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

function parse(text: string, isFloat: (key: string) => boolean): unknown {
  // eslint-disable-next-line no-restricted-properties -- this is its one wrapper
  return JSON.parse(text, (key, value, { source }) => {
    if (typeof value !== "number" || source === `${value}`) return value;
    return source === `${value}.0` && isFloat(key) ? value : JSON.rawJSON(source);
  });
}

/** For what a person typed. Throws a `SyntaxError`. */
export const parseJson = (text: string) => parse(text, () => false);

/** For what the gateway sent, which writes a whole duration as `3.0`. */
export const parseReply = (text: string) => parse(text, (key) => /(Ms|_seconds)$/.test(key));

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
