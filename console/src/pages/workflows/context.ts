import { createContext, use } from "react";

import type { Fault, Trace } from "~/api/schema";

import type { Definition } from "./model/definition";
import type { Edit, Selection } from "./model/edits";

/** A fault, a warning or the error of a test run: something to mark where it is. */
export type Mark = Omit<Fault, "kind"> & { isWarning?: boolean };

/** What the canvas, the inspector and the drawer share. */
export interface EditorState {
  id: string;
  definition: Definition;
  readOnly: boolean;
  /** Edits of one `subject` in quick succession are undone together. */
  edit: (change: Edit, subject?: string) => void;
  selection: Selection;
  select: (selection: Selection | ((current: Selection) => Selection)) => void;
  marks: Mark[];
  /** The last test run, until the graph changes. */
  trace?: Trace;
}

export const EditorContext = createContext<EditorState | null>(null);

export function useEditor(): EditorState {
  const editor = use(EditorContext);
  if (!editor) throw new Error("This component is outside the workflow editor.");
  return editor;
}

export const NOTHING: Selection = { nodes: [], edges: [] };

/** The edge if there is one, else the node, else the workflow itself. */
export function only({ node, edge }: Pick<Mark, "node" | "edge">): Selection {
  if (typeof edge === "string") return { nodes: [], edges: [edge] };
  return typeof node === "string" ? { nodes: [node], edges: [] } : NOTHING;
}

/** An edge's mark also names its target, but belongs to the edge. */
export function marksOn(marks: Mark[], place: Pick<Mark, "node" | "edge">) {
  return marks.filter((mark) =>
    typeof place.edge === "string"
      ? mark.edge === place.edge
      : mark.node === place.node && mark.edge === undefined,
  );
}
