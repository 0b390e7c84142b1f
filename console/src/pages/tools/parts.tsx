// How a tool is shown and found, wherever tools are listed.

import type { Tool } from "~/api/schema";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { Badge, EffectBadge } from "~/ui/Badge";

/** No row is wider than this many characters, and a description can be a megabyte. */
const GLIMPSE = 300;

export const searchTools = (tools: Tool[], query: string) =>
  search(tools, query, (it) =>
    [it.id, it.name, it.advertisedName, ...it.tags, it.description].join(" "),
  );

/** Its name, and as much of its description as fits on the line. */
export function ToolName({ tool: { name, description } }: { tool: Tool }) {
  const glimpse = visible(description?.slice(0, GLIMPSE) ?? "");
  return (
    <span className="truncate" title={glimpse}>
      <code>{visible(name)}</code>
      <span className="muted wide-only">&emsp;{glimpse}</span>
    </span>
  );
}

export function ToolBadges({ tool: { effect, restriction, review } }: { tool: Tool }) {
  return (
    <>
      {restriction === "read-only-source" && (
        <Badge tone="red" title="Hidden while its source is read-only">
          read-only source
        </Badge>
      )}
      {review && <Badge tone="amber">{review}</Badge>}
      <EffectBadge effect={effect} />
    </>
  );
}
