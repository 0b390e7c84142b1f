import type { Coverage, Tool, ToolSwitch } from "~/api/schema";
import { search } from "~/lib/search";

import type { Selection } from "./switches";

export type Item = ToolSwitch & { tool: Tool };

/** A source's heading, with those of its tools that pass the filters. */
export interface Group {
  source: string;
  items: Item[];
  /** Whether the filters leave all of it. Otherwise its switch is only for those that they leave. */
  isWhole: boolean;
  /** What would be on of the tools that appear later. None unless it is whole. */
  later: Coverage;
}

/** A source that offers nothing now has a group too, since it can be switched for later. */
export function groupsOf(preview: Selection["preview"], passing: Tool[], query: string): Group[] {
  const tools = new Map(passing.map((tool) => [tool.id, tool]));
  const switches = Map.groupBy(preview.switches, ({ source }) => source);
  const named = search(preview.sources, query, ({ name }) => name);
  return preview.sources.flatMap((source) => {
    const all = switches.get(source.name) ?? [];
    const items = all.flatMap((item) => {
      const tool = tools.get(item.id);
      return tool ? [{ ...item, tool }] : [];
    });
    const isWhole = items.length === all.length;
    const isShown = items.length > 0 || (isWhole && named.includes(source));
    return isShown
      ? [{ source: source.name, items, isWhole, later: isWhole ? source.later : "none" }]
      : [];
  });
}
