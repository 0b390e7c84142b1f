import { sameJson } from "~/lib/json";

import { type Definition, edgesOf, titleAt, titleOf } from "./definition";

const SETTINGS = ["name", "description", "tools", "hosts", "secrets", "limits"] as const;

/** A definition's nodes, edges and settings, each with what a person calls it. */
function partsOf(definition: Definition) {
  const parts = new Map<string, { label: string; content: unknown }>();
  for (const node of definition.nodes) {
    parts.set(`node ${node.id}`, { label: titleOf(node), content: [node.type, node.data] });
  }
  for (const { id, source, target, data } of edgesOf(definition)) {
    const label = `${titleAt(definition, source)} → ${titleAt(definition, target)}`;
    parts.set(`edge ${id}`, { label, content: [source, target, data] });
  }
  for (const key of SETTINGS) parts.set(key, { label: `the ${key}`, content: definition[key] });
  return parts;
}

/** What replacing one definition with another would do, apart from moving nodes. */
export function changesBetween(from: Definition, to: Definition) {
  const [before, after] = [partsOf(from), partsOf(to)];
  const labels = (parts: typeof before, test: (key: string) => boolean) =>
    [...parts].filter(([key]) => test(key)).map(([, part]) => part.label);
  const differs = (key: string) => !sameJson(before.get(key)?.content, after.get(key)?.content);
  return {
    added: labels(after, (key) => !before.has(key)),
    removed: labels(before, (key) => !after.has(key)),
    changed: labels(before, (key) => after.has(key) && differs(key)),
  };
}
