import { SearchX } from "lucide-react";
import { useMemo, useState } from "react";

import type { Tool } from "~/api/schema";
import { count, formatTokens } from "~/lib/format";
import { Outcomes } from "~/ui/Badge";
import { SearchInput } from "~/ui/form";
import { Toolbar } from "~/ui/Page";
import { Empty } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import { searchTools, ToolBadges, ToolName } from "./parts";
import { extrasOf, isStandIn } from "./standIns";
import { ToolDialog } from "./ToolDialog";

interface Props {
  tools: Tool[];
  /** The client whose view this is. */
  client?: string;
  /** Said in place of the definitions' size. */
  note?: string | false;
}

/** Tools to search, read about and try. */
export function ToolList({ tools, client, note }: Props) {
  const [query, setQuery] = useState("");
  const [opened, setOpened] = useState<Tool>();
  const rows = useMemo(() => searchTools(tools, query), [tools, query]);
  const callable = tools.filter(({ id }) => !isStandIn(id));
  const bytes = callable.reduce(
    (sum, tool) => sum + (tool.restriction ? 0 : tool.definitionBytes),
    0,
  );
  const hidden = callable.filter((tool) => tool.restriction).length;
  const summary = [
    `${count(callable.length, "tool")} ${extrasOf({ standIns: tools.map(({ id }) => id) })}`.trim(),
    hidden > 0 && `${hidden} hidden for now`,
    note || `≈ ${formatTokens(bytes)} tokens`,
  ];
  const columns: Column<Tool>[] = [
    {
      header: "Tool",
      cell: (tool) => (
        <button className={rowTarget} onClick={() => setOpened(tool)}>
          <ToolName tool={tool} />
        </button>
      ),
    },
    { header: "Effect", width: "auto", numeric: true, cell: (tool) => <ToolBadges tool={tool} /> },
  ];
  if (client) {
    columns.push({
      header: "Outcome",
      width: "104px",
      cell: (tool) => <Outcomes outcomes={tool.outcomes ?? []} />,
    });
  }
  return (
    <>
      <Toolbar>
        <SearchInput label="Search tools" value={query} onValue={setQuery} />
        <p className="muted small">{summary.filter(Boolean).join(" · ")}</p>
      </Toolbar>
      {rows.length > 0 ? (
        <Table label="Tools" rows={rows} columns={columns} rowKey={(tool) => tool.id} />
      ) : (
        <Empty icon={SearchX} title="No tool matches" />
      )}
      {opened && <ToolDialog tool={opened} client={client} onClose={() => setOpened(undefined)} />}
    </>
  );
}
