import { ChevronDown, ChevronRight, Plug, SearchX } from "lucide-react";
import { useMemo, useState } from "react";

import type { Effect, Tool } from "~/api/schema";
import { formatNumber, formatTokens } from "~/lib/format";
import { searchTools, ToolBadges, ToolName } from "~/pages/tools/parts";
import { Badge } from "~/ui/Badge";
import { LinkButton } from "~/ui/Button";
import { Segmented, Switch } from "~/ui/choices";
import { SearchInput, Select } from "~/ui/form";
import { Toolbar } from "~/ui/Page";
import { Empty } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import type { Selection } from "./useSelection";

/** A source's heading, with those of its tools that pass the filters. */
interface Group {
  source: string;
  tools: Tool[];
}

const isGroup = (row: Group | Tool) => "tools" in row;

const EFFECTS = [["", "Any effect"], "read", "write", "execute", "unknown"] as const;

interface Props {
  catalog: Tool[];
  selection: Selection;
  readOnly: boolean;
}

export function ToolSwitches({ catalog, selection, readOnly }: Props) {
  const [query, setQuery] = useState("");
  const [effect, setEffect] = useState<Effect | "">("");
  const [show, setShow] = useState<"all" | "on">("all");
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const found = useMemo(() => searchTools(catalog, query), [catalog, query]);
  const shown = found.filter(
    (it) => (!effect || it.effect === effect) && (show === "all" || selection.isOn(it)),
  );
  const rows = [...Map.groupBy(shown, (tool) => tool.source)].flatMap(([source, tools]) => [
    { source, tools },
    ...(folded.has(source) ? [] : tools),
  ]);
  const fold = (source: string) => {
    const next = new Set(folded);
    if (!next.delete(source)) next.add(source);
    setFolded(next);
  };

  const columns: Column<Group | Tool>[] = [
    {
      header: "Included",
      width: "28px",
      unlabelled: true,
      cell: (row) => {
        const free = (isGroup(row) ? row.tools : [row]).filter((tool) => !selection.isLocked(tool));
        const on = free.filter(selection.isOn).length;
        return (
          <Switch
            label={isGroup(row) ? `All of ${row.source}` : row.id}
            checked={on > 0 && on === free.length}
            partly={on > 0 && on < free.length}
            disabled={readOnly || free.length === 0}
            paused={!selection.isSettled}
            onChange={(checked) => selection.turn(free, checked)}
          />
        );
      },
    },
    {
      header: "Tool",
      cell: (row) =>
        isGroup(row) ? (
          <>
            <button
              className={rowTarget}
              aria-expanded={!folded.has(row.source)}
              onClick={() => fold(row.source)}
            >
              <strong>{row.source}</strong>
            </button>
            {folded.has(row.source) ? (
              <ChevronRight className="muted" />
            ) : (
              <ChevronDown className="muted" />
            )}
          </>
        ) : (
          <ToolName tool={row} />
        ),
    },
    {
      header: "Effect",
      width: "auto",
      numeric: true,
      cell: (row) =>
        isGroup(row) ? (
          <span className="muted small">
            {formatNumber(row.tools.filter(selection.isOn).length)} of{" "}
            {formatNumber(row.tools.length)}
          </span>
        ) : (
          <>
            {selection.isLocked(row) && !row.restriction && (
              <Badge tone="red">withheld by a pattern</Badge>
            )}
            <ToolBadges tool={row} />
          </>
        ),
    },
    {
      header: "Tokens",
      width: "48px",
      numeric: true,
      wideOnly: true,
      cell: (row) =>
        !isGroup(row) && <span className="muted small">{formatTokens(row.definitionBytes)}</span>,
    },
  ];

  if (catalog.length === 0) {
    return (
      <Empty
        icon={Plug}
        title="There are no tools yet"
        action={<LinkButton to="/sources">Go to sources</LinkButton>}
      >
        Tools come from sources. Patterns work already, and apply once their tools are there.
      </Empty>
    );
  }
  return (
    <>
      <Toolbar>
        <SearchInput label="Search tools" value={query} onValue={setQuery} />
        <Select aria-label="Effect" options={EFFECTS} value={effect} onValue={setEffect} />
        <Segmented
          label="Show"
          options={{ all: "All", on: "Included" }}
          value={show}
          onValue={setShow}
        />
      </Toolbar>
      {rows.length === 0 ? (
        <Empty icon={SearchX} title="No tool matches" />
      ) : (
        <Table
          label="Tools"
          rows={rows}
          columns={columns}
          rowKey={(row) => (isGroup(row) ? row.source : row.id)}
          rowKind={(row) => (isGroup(row) ? "group" : undefined)}
        />
      )}
    </>
  );
}
