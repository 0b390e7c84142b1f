import "@xyflow/react/base.css";

import { Background, Panel, ReactFlow } from "@xyflow/react";
import clsx from "clsx";
import { Braces, Maximize, Minus, Network, Plus, Workflow, Wrench } from "lucide-react";
import { type KeyboardEvent, useRef, useState } from "react";

import { useHotkeys } from "~/lib/hotkeys";
import { Button, IconButton } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { Empty } from "~/ui/states";

import { NOTHING, only, useEditor } from "../context";
import { canConnect, connect } from "../model/connections";
import { addNode, moveNodes } from "../model/edits";
import { arrange } from "../model/layout";
import { CODE_NODE, newNode, type Template, toolNode } from "../model/nodes";
import { ToolPicker } from "../ToolPicker";
import { useRemove } from "../useRemove";
import css from "./canvas.module.css";
import { Card, type View } from "./Card";
import { useElements } from "./useElements";
import { useFraming } from "./useFraming";
import { Wire } from "./Wire";

const NODE_TYPES = { card: Card };
const EDGE_TYPES = { wire: Wire };
const VIEWS: Record<View, string> = { summary: "Summary", fields: "Fields", code: "Code" };

export function Canvas() {
  const { definition, readOnly, edit, selection, select } = useEditor();
  const frame = useRef<HTMLElement>(null);
  const [view, setView] = useState<View>("summary");
  const [isPicking, setPicking] = useState(false);
  const remove = useRemove();
  const elements = useElements(view);
  const { fit, fitSoon, letGo, zoom } = useFraming();

  const add = (template: Template) => {
    const node = newNode(definition, template, selection.nodes[0]);
    edit(addNode(node));
    select(only({ node: node.id }));
    fitSoon();
  };
  const addCode = () => add(CODE_NODE);
  const addTool = () => setPicking(true);
  const tidy = () => {
    edit(moveNodes(arrange(definition)));
    fitSoon();
  };
  useHotkeys({
    f: fit,
    1: () => setView("summary"),
    2: () => setView("fields"),
    3: () => setView("code"),
    ...(!readOnly && { c: addCode, t: addTool }),
  });

  // Only with the focus on the graph, so that a stray key on a control deletes nothing.
  const onKeyDown = ({ key, target }: KeyboardEvent) => {
    if (target instanceof Element && target.closest(".react-flow__panel")) return;
    const isChosen = selection.nodes.length + selection.edges.length > 0;
    if (readOnly || !isChosen || !["Delete", "Backspace"].includes(key)) return;
    remove(selection);
    select(NOTHING);
    frame.current?.focus();
  };

  return (
    <>
      <section
        ref={frame}
        className={css.canvas}
        aria-label="Graph"
        tabIndex={-1}
        onKeyDown={onKeyDown}
      >
        <ReactFlow
          {...elements}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          nodesDraggable={!readOnly}
          nodesConnectable={!readOnly}
          isValidConnection={({ source, target }) => canConnect(definition, source, target)}
          onConnect={({ source, target }) => edit(connect(source, target))}
          onMove={(gesture) => gesture && letGo()}
          connectionRadius={48}
          deleteKeyCode={null}
          minZoom={0.15}
          maxZoom={1.5}
          panOnScroll
        >
          <Background gap={24} size={2} />
          {!readOnly && (
            <Panel position="top-left" className={clsx(css.bar, css.adding)}>
              <Button
                variant="ghost"
                icon={Braces}
                hotkey="C"
                aria-label="Add code"
                onClick={addCode}
              >
                <span>Add code</span>
              </Button>
              <Button
                variant="ghost"
                icon={Wrench}
                hotkey="T"
                aria-label="Add tool"
                onClick={addTool}
              >
                <span>Add tool</span>
              </Button>
            </Panel>
          )}
          <Panel position="top-right" className={css.views}>
            <Segmented label="Cards show" value={view} options={VIEWS} onValue={setView} />
          </Panel>
          <Panel position="bottom-left" className={css.bar}>
            <IconButton label="Zoom out" icon={Minus} data-repeats onClick={() => zoom("out")} />
            <IconButton label="Zoom in" icon={Plus} data-repeats onClick={() => zoom("in")} />
            <IconButton label="Fit to view" icon={Maximize} onClick={fit} />
            {!readOnly && <IconButton label="Tidy up" icon={Network} onClick={tidy} />}
          </Panel>
        </ReactFlow>
        {definition.nodes.length === 0 && (
          <div className={css.blank}>
            <Empty icon={Workflow} title="No nodes yet">
              {!readOnly &&
                "Add code or a tool. Then drag from the dot on one card's right to the dot on the next one's left."}
            </Empty>
          </div>
        )}
      </section>
      {isPicking && (
        <ToolPicker onPick={(tool) => add(toolNode(tool))} onClose={() => setPicking(false)} />
      )}
    </>
  );
}
