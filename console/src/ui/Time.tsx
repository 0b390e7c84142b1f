import { formatMoment, formatRelative } from "~/lib/format";
import { useNow } from "~/lib/hooks";

/** How long ago, or how far ahead. The exact time shows on hovering. */
export function Time({ ms }: { ms: number }) {
  return <time title={formatMoment(ms)}>{formatRelative(ms, useNow())}</time>;
}
