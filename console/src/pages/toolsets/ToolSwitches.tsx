import clsx from "clsx";
import { ChevronDown, ChevronRight, Plug, SearchX } from "lucide-react";
import { useMemo, useState } from "react";

import type { Effect, Tool, ToolsetPreview, ToolSwitch } from "~/api/schema";
import { formatNumber, formatTokens } from "~/lib/format";
import { searchTools, ToolBadges, ToolName } from "~/pages/tools/parts";
import { extrasOf, isStandIn } from "~/pages/tools/standIns";
import { Badge } from "~/ui/Badge";
import { LinkButton } from "~/ui/Button";
import { Segmented, Switch } from "~/ui/choices";
import { SearchInput, Select } from "~/ui/form";
import { Toolbar } from "~/ui/Page";
import { Empty } from "~/ui/states";
import { type Column, rowTarget, Table } from "~/ui/Table";

import { type Group, groupsOf, type Item } from "./groups";
import { positionOf } from "./switches";
import css from "./toolsets.module.css";
import type { Flips } from "./useFlips";

const isGroup = (row: Group | Item) => "items" in row;

const EFFECTS = [["", "Any effect"], "read", "write", "execute", "unknown"] as const;

interface Props {
  catalog: Tool[];
  preview: ToolsetPreview;
  flips: Flips;
  readOnly: boolean;
}

export function ToolSwitches({ catalog, preview, flips, readOnly }: Props) {
  const [query, setQuery] = useState("");
  const [effect, setEffect] = useState<Effect | "">("");
  const [show, setShow] = useState<"all" | "on">("all");
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const found = useMemo(() => searchTools(catalog, query), [catalog, query]);
  const passing = found.filter((tool) => !effect || tool.effect === effect);
  const rows = groupsOf(preview, passing, query).flatMap((group) => {
    const items = group.items.filter(({ isOn }) => show === "all" || isOn);
    if (show === "on" && items.length === 0 && group.later === "none") return [];
    return [group, ...(folded.has(group.source) ? [] : items)];
  });
  const fold = (source: string) => {
    const next = new Set(folded);
    if (!next.delete(source)) next.add(source);
    setFolded(next);
  };
  const turned = new Map(
    flips.pending.flatMap(({ ids, on }) => ids.map((id) => [id, on] as const)),
  );
  const switchOf = (label: string, tools: ToolSwitch[], whole?: Group) => {
    const flipped = tools.map((tool) => ({ ...tool, isOn: turned.get(tool.id) ?? tool.isOn }));
    const own = whole && flips.pending.findLast(({ source }) => source === whole.source);
    const position = positionOf(flipped, own ? (own.on ? "full" : "none") : whole?.later);
    const hasFree = tools.some((tool) => !tool.isLocked);
    const isLocked = tools.length > 0 && !hasFree && (whole?.later ?? "none") === "none";
    // With no tool to switch, a pattern can keep it from ever being fully on, so off comes first.
    const canTurnOn = position === "off" || hasFree;
    const ids = tools.map(({ id }) => id);
    return (
      <Switch
        label={label}
        checked={position === "on"}
        partly={position === "partly"}
        disabled={readOnly || isLocked}
        onChange={(on) => flips.add({ ids, source: whole?.source, on: on && canTurnOn })}
      />
    );
  };

  const columns: Column<Group | Item>[] = [
    {
      header: "Included",
      width: "28px",
      unlabelled: true,
      cell: (row) =>
        !isGroup(row)
          ? switchOf(row.id, [row])
          : row.isWhole
            ? switchOf(`All of ${row.source}`, row.items, row)
            : switchOf(`All of ${row.source} that match`, row.items),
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
          <ToolName tool={row.tool} />
        ),
    },
    {
      header: "Effect",
      width: "auto",
      numeric: true,
      cell: (row) =>
        isGroup(row) ? (
          <GroupCount {...row} />
        ) : (
          <>
            {row.isLocked && (
              <Badge tone="red">
                withheld<span className="wide-only">&nbsp;by a pattern</span>
              </Badge>
            )}
            <ToolBadges tool={row.tool} />
          </>
        ),
    },
    {
      header: "Tokens",
      width: "48px",
      numeric: true,
      wideOnly: true,
      cell: (row) =>
        !isGroup(row) &&
        !isStandIn(row.id) && (
          <span className="muted small">{formatTokens(row.tool.definitionBytes)}</span>
        ),
    },
  ];

  if (preview.sources.length === 0) {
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

function GroupCount({ items, isWhole, later }: Group) {
  const tools = items.filter(({ id }) => !isStandIn(id));
  const hidden = tools.filter(({ isOn, tool }) => isOn && tool.restriction).map(({ id }) => id);
  const listed = tools.filter(({ isOn }) => isOn).length - hidden.length;
  const standIns = items.filter(({ isOn }) => isOn).map(({ id }) => id);
  const share = `${formatNumber(listed)} of ${formatNumber(tools.length)}${isWhole ? "" : " that match"}`;
  const text = `${items.length > 0 ? share : "No tools now"} ${extrasOf({ standIns, hidden })}`;
  return (
    <span className={clsx("muted small", css.count)}>
      {text.trim()}
      {later !== "none" && (
        <span className={clsx(standIns.length > 0 && "wide-only")}> · later ones can join</span>
      )}
    </span>
  );
}
