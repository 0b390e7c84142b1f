// A source's prompts and its resources are granted as if each kind were a tool. They count as none.

import { count } from "~/lib/format";

const STAND_IN = /^([^.]*)\.@(prompts|resources)$/;

export const isStandIn = (id: string) => STAND_IN.test(id);

export const countTools = (ids: string[]) => ids.filter((id) => !isStandIn(id)).length;

/** `prompts`, `resources`, both or neither. */
export const kindsAmong = (ids: string[]) =>
  [...new Set(ids.flatMap((id) => STAND_IN.exec(id)?.[2] ?? []))].sort();

export const listed = (phrases: string[]) => new Intl.ListFormat("en-GB").format(phrases);

/** `3 tools and the resources of memory` */
export function describeTools(ids: string[]): string {
  const sources = (kind: string) =>
    ids.flatMap((id) => {
      const [, source = "", found] = STAND_IN.exec(id) ?? [];
      return found === kind ? source : [];
    });
  const [prompts, resources] = ["prompts", "resources"].map((kind) => listed(sources(kind)));
  const contents =
    prompts && prompts === resources
      ? [`the prompts and resources of ${prompts}`]
      : kindsAmong(ids).map((kind) => `the ${kind} of ${listed(sources(kind))}`);
  const tools = countTools(ids);
  return listed(tools > 0 || ids.length === 0 ? [count(tools, "tool"), ...contents] : contents);
}

/** What a count of tools leaves out, such as `+ resources, 2 hidden`. */
export function extrasOf({
  standIns = [],
  hidden = [],
}: {
  standIns?: string[];
  hidden?: string[];
}) {
  const extras = [...kindsAmong(standIns), ...(hidden.length ? [`${hidden.length} hidden`] : [])];
  return extras.length > 0 ? `+ ${extras.join(", ")}` : "";
}
