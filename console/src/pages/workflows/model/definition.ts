// A `workflow.json`, as far as the editor knows it. The editor never converts one: it reads the raw
// JSON and replaces only what a person changes, so unknown keys and digits stay as they came.
// Other writers put `null` for what is absent.

import type { RawNumber } from "~/lib/json";

export interface Definition {
  name: string;
  description?: string | null;
  nodes: Node[];
  edges?: Edge[] | null;
  tools?: string[] | null;
  hosts?: Host[] | null;
  secrets?: string[] | null;
  limits?: Values | null;
}

export interface Node {
  id: string;
  type?: string | null;
  position?: unknown;
  data?: NodeData | null;
}

export interface NodeData {
  title?: string | null;
  code?: string | null;
  tool?: string | null;
  arguments?: Values | null;
  failIfTruncated?: boolean | null;
  spec?: { inputs?: Field[] | null; outputs?: Field[] | null; process?: unknown } | null;
  flow?: unknown;
}

export interface Field {
  name?: string;
  type?: string | null;
  itemType?: string | null;
  description?: string | null;
  optional?: boolean | null;
  /** What a tool node's tool calls it, if not by its name. */
  toolField?: string | null;
  /** Likewise for a code node's code. */
  codeName?: string | null;
}

export interface Edge {
  id: string;
  source: string;
  target: string;
  data?: EdgeData | null;
}

export interface EdgeData {
  condition?: string | null;
  mapping?: Record<string, string | null> | null;
  constants?: Values | null;
}

export type Host = string | { host: string; network?: string | null };
export type Values = Record<string, unknown>;
export type Side = "inputs" | "outputs";

export interface Point {
  x: number;
  y: number;
}

export const edgesOf = (definition: Definition) => definition.edges ?? [];

/** A draft can hold an id twice. The first is the one that is shown and edited. */
export const byId = <T extends { id: string }>(items: T[], id: string | null | undefined) =>
  items.find((item) => item.id === id);

export function distinct<T extends { id: string }>(items: T[]) {
  const first = new Map(items.toReversed().map((item) => [item.id, item]));
  return items.filter((item) => first.get(item.id) === item);
}

export const isTool = (node: Node) => node.type === "tool";
export const titleOf = (node: Node) => (node.data?.title?.trim() ? node.data.title : node.id);
export const nameOf = (field: Field) => field.name ?? "";
export const nameInTool = (field: Field) => field.toolField ?? nameOf(field);
export const nameInCode = (field: Field) => field.codeName ?? nameOf(field);
export const fieldsOf = (node: Node, side: Side) => node.data?.spec?.[side] ?? [];

export function titleAt(definition: Definition, id: string) {
  const node = byId(definition.nodes, id);
  return node ? titleOf(node) : id;
}

/** A tool node that declares no output gives `text`. */
export function outputsOf(node: Node): Field[] {
  const declared = fieldsOf(node, "outputs");
  return isTool(node) && declared.length === 0 ? [{ name: "text", type: "text" }] : declared;
}

export const fieldsAt = (node: Node, side: Side) =>
  side === "outputs" ? outputsOf(node) : fieldsOf(node, side);

export function typeName({ type, itemType }: Field) {
  return type === "list" && itemType && itemType !== "any"
    ? `list of ${itemType}`
    : (type ?? "any");
}

/** An own member only, since a field may be named `constructor`. */
export function member<T>(object: Record<string, T> | null | undefined, key: string) {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

// The gateway does not look at layout and prose, so these can hold anything.

export function summaryOf(node: Node) {
  const summary = (node.data?.flow as Values | null | undefined)?.summary;
  return typeof summary === "string" ? summary : "";
}

export function stepsOf(node: Node) {
  const steps = node.data?.spec?.process;
  return Array.isArray(steps) ? steps.filter((step) => typeof step === "string") : [];
}

export function positionOf(node: Node): Point | undefined {
  const written = (node.position ?? {}) as Record<string, number | RawNumber | undefined>;
  const [x = NaN, y = NaN] = [written.x, written.y].map((it) =>
    JSON.isRawJSON(it) ? Number(it.rawJSON) : it,
  );
  return Number.isFinite(x) && Number.isFinite(y) ? { x, y } : undefined;
}

const RUN_DEPENDS_ON = ["edges", "tools", "hosts", "secrets", "limits"] as const;
const NODE_RUN_DEPENDS_ON = ["id", "type", "data"] as const;

/** Whether two states of one editing session run alike. Edits keep what they do not change. */
export function runsAlike(a: Definition, b: Definition) {
  const isSame = (node: Node, index: number) =>
    NODE_RUN_DEPENDS_ON.every((key) => node[key] === b.nodes[index]?.[key]);
  return (
    RUN_DEPENDS_ON.every((key) => a[key] === b[key]) &&
    a.nodes.length === b.nodes.length &&
    a.nodes.every(isSame)
  );
}
