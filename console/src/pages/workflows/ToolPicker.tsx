import { Search } from "lucide-react";
import { type KeyboardEvent, useId, useState } from "react";

import type { Tool } from "~/api/schema";
import { count } from "~/lib/format";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { Dialog } from "~/ui/Dialog";
import { Input } from "~/ui/form";
import { Empty, Loaded } from "~/ui/states";

import { searchTools, ToolBadges } from "../tools/parts";
import { useEditor } from "./context";
import css from "./dialogs.module.css";
import { useCatalog } from "./queries";

/** Searching reaches the rest. */
const MOST_SHOWN = 100;
/** More of a description than fits on its line. */
const GLIMPSE = 200;

interface Props {
  onPick: (tool: Tool) => void;
  onClose: () => void;
}

export function ToolPicker({ onPick, onClose }: Props) {
  const own = `workflow.${useEditor().id}`;
  const catalog = useCatalog();
  const listId = useId();
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const tools = (catalog.data ?? []).filter((tool) => tool.id !== own);
  const named = search(tools, query, (tool) => tool.id);
  const found = [...new Set([...named, ...searchTools(tools, query)])];
  const shown = found.slice(0, MOST_SHOWN);

  const pick = (tool: Tool) => {
    onPick(tool);
    onClose();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && shown.length > 0) {
      const next = (active + step + shown.length) % shown.length;
      setActive(next);
      document.getElementById(`${listId}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && shown[active]) {
      pick(shown[active]);
    } else {
      return;
    }
    event.preventDefault();
  };

  const rest = found.length > shown.length ? `. These are the first ${MOST_SHOWN}.` : "";
  return (
    <Dialog
      title="Choose a tool"
      description={count(found.length, "tool") + rest}
      wide
      onClose={onClose}
    >
      <Input
        role="combobox"
        aria-label="Search tools"
        aria-expanded={shown.length > 0}
        aria-controls={listId}
        aria-activedescendant={shown[active] && `${listId}-${active}`}
        placeholder="Search by name or description"
        value={query}
        onValue={(value) => {
          setQuery(value);
          setActive(0);
        }}
        onKeyDown={onKeyDown}
      />
      <Loaded query={catalog}>
        {() =>
          shown.length === 0 ? (
            <Empty icon={Search} title={query ? "No tool matches" : "There are no tools yet"}>
              {!query && "Add a source, and its tools are listed here."}
            </Empty>
          ) : (
            <ul
              id={listId}
              role="listbox"
              aria-label="Tools"
              className={css.options}
              tabIndex={0}
              onKeyDown={onKeyDown}
            >
              {shown.map((tool, index) => (
                <li
                  key={tool.id}
                  id={`${listId}-${index}`}
                  role="option"
                  aria-selected={index === active}
                  className={css.option}
                  onPointerMove={() => setActive(index)}
                  onClick={() => pick(tool)}
                >
                  <div className="grow">
                    <p className="mono truncate">{visible(tool.id)}</p>
                    <p className="muted small truncate">
                      {visible(tool.description?.slice(0, GLIMPSE) ?? "")}
                    </p>
                  </div>
                  <ToolBadges tool={tool} />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Dialog>
  );
}
