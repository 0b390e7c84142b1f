import { useAction } from "~/api/gateway";
import type { ImportedServer } from "~/api/schema";
import type { Result } from "~/api/types";
import { own } from "~/lib/records";

import { forgottenFault } from "../form/faults";
import { areInPlace, secretsOf } from "../form/marks";
import { useImportPlan } from "../queries";
import type { Paste } from "./addition";
import type { Started } from "./FirstStart";

export type Plan = Result<"source.planImport">;

const NO_SERVER = "No server with a “command” or a “url” is in here.";

const filled = (map: Record<string, string>) =>
  Object.fromEntries(Object.entries(map).filter(([, value]) => value.trim()));

/** The settings of the source that a server becomes, if that is a new one. */
export const settingsFor = (plan: Plan, { fate, source }: ImportedServer) =>
  fate === "added" && source ? own(plan.sources, source) : undefined;

function verbFor(amount: number, plan?: Plan) {
  if (amount > 1) return `Add ${amount} sources`;
  return amount === 0 && plan?.changesToolset ? "Add to the toolset" : "Add";
}

/** Asks the gateway what it would make of pasted text, and has it do that. */
export function usePaste({ text, app, inputs, names, marks }: Paste) {
  const params = { text, app, inputs: filled(inputs), names: filled(names) };
  const { plan, error, isCurrent } = useImportPlan(params);
  const action = useAction("source.import");
  const fresh = (plan?.servers ?? []).flatMap((server) => {
    const settings = plan && settingsFor(plan, server);
    const { name, source } = server;
    return settings && source ? [{ source, settings, marks: own(marks, name) ?? [] }] : [];
  });
  const fault =
    forgottenFault(text + JSON.stringify(inputs)) ||
    (error ? [error.message, error.hint].filter(Boolean).join(": ") : false) ||
    (isCurrent && plan?.servers.length === 0 && NO_SERVER);
  // A mark whose server was renamed in the text would leave its value in the open.
  const hasStrayMarks = Object.entries(marks).some(
    ([name, its]) => its.length > 0 && !plan?.servers.some((server) => server.name === name),
  );
  const isInPlace = !hasStrayMarks && fresh.every((it) => areInPlace(it.marks, it.settings));

  const run = (then: (started: Started) => void) => {
    const secrets = fresh.map((it) => [it.source, secretsOf(it.marks, it.settings)] as const);
    const marked = Object.fromEntries(secrets.filter(([, its]) => its.length > 0));
    action.run({ ...params, marks: marked }, ({ servers, sources, toolset, changesToolset }) => {
      const wasPlanned = (index: number) => plan?.servers[index]?.fate !== "skipped";
      const refused = servers.filter(({ fate }, index) => fate === "skipped" && wasPlanned(index));
      then({ names: Object.keys(sources), refused, toolset: changesToolset ? toolset : undefined });
    });
  };
  return {
    plan,
    fault,
    verb: verbFor(fresh.length, plan),
    isReady: isCurrent && !fault && (fresh.length > 0 || !!plan?.changesToolset),
    obstacle: isInPlace ? null : new Error("A marked value is no longer in the text. Unmark it."),
    action,
    run,
  };
}
