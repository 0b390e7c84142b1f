import { useState } from "react";

import { useAction } from "~/api/gateway";
import type { Trace } from "~/api/schema";

import {
  type Definition,
  type Field,
  member,
  nameOf,
  runsAlike,
  type Values,
} from "./model/definition";

export type Trial = ReturnType<typeof useTrial>;

/** Test runs of the graph as it is on the canvas, saved or not. */
export function useTrial(id: string, definition: Definition, parameters: Field[]) {
  const [values, setValues] = useState<Values>();
  const [last, setLast] = useState<{ of: Definition; trace: Trace }>();
  const running = useAction("workflow.run");
  const argument = (field: Field) => {
    const blank = field.type === "text" && !field.optional ? "" : undefined;
    const value = member(values, nameOf(field));
    return [nameOf(field), value === undefined ? blank : value] as const;
  };
  return {
    parameters,
    values,
    setValues,
    /** None after a refusal, where an earlier run's would pass for its result. */
    trace: running.error ? undefined : last?.trace,
    /** Whether the trace is of the graph as it is now. */
    isCurrent: last !== undefined && runsAlike(last.of, definition),
    isRunning: running.isPending,
    refusal: running.error,
    run: () => {
      if (running.isPending) return;
      const params = { id, definition, arguments: Object.fromEntries(parameters.map(argument)) };
      running.run(params, ({ trace }) => setLast({ of: definition, trace }));
    },
  };
}
