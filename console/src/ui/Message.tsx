import { capitalize } from "~/lib/format";
import { visible } from "~/lib/visible";

/** A sentence of the gateway's, which writes for a terminal: lower case, and names in backticks. */
export function Message({ text }: { text: string }) {
  const parts = visible(capitalize(text)).split(/`([^`\n]+)`/);
  return parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
