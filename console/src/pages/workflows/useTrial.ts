import { useEffect, useRef, useState } from "react";

import { useConnection } from "~/api/gateway";
import type { Trace } from "~/api/schema";

import {
  type Definition,
  type Field,
  member,
  nameOf,
  runsAlike,
  type Values,
} from "./model/definition";
import { fieldsIn } from "./model/nodes";

interface Run {
  state: "running" | "stopped" | "ended";
  of: Definition;
  trace?: Trace;
  refusal?: Error;
}

/** What an empty field gives for an argument that is required. */
const BLANKS = new Map<unknown, unknown>([
  ["text", ""],
  ["list", []],
]);

export type Trial = ReturnType<typeof useTrial>;

/** Test runs of the graph as it is on the canvas, saved or not. Each one replaces all of the last. */
export function useTrial(id: string, definition: Definition, inputSchema: unknown) {
  const connection = useConnection();
  const parameters = fieldsIn(inputSchema);
  const [values, setValues] = useState<Values>();
  const [folder, setFolder] = useState("");
  const [last, setLast] = useState<Run>();
  const running = useRef<AbortController>(undefined);
  // Once the editor is gone, nobody could stop it.
  useEffect(() => () => running.current?.abort(), []);

  const argument = (field: Field) => {
    const value = member(values, nameOf(field));
    const blank = field.optional ? undefined : BLANKS.get(field.type);
    return [nameOf(field), value === undefined ? blank : value] as const;
  };
  const start = async (signal: AbortSignal) => {
    // The form's fields lag behind the last keys that were typed.
    const { analysis } = await connection.request("workflow.check", { id, definition });
    const given = Object.fromEntries(fieldsIn(analysis.inputSchema).map(argument));
    const params = { id, definition, arguments: given, folder: folder.trim() || undefined };
    return connection.request("workflow.run", params, { signal });
  };
  const run = async () => {
    if (running.current) return;
    const { signal } = (running.current = new AbortController());
    setLast({ state: "running", of: definition });
    const outcome = await start(signal).catch((refusal: unknown) =>
      signal.aborted ? {} : { refusal: refusal as Error },
    );
    running.current = undefined;
    setLast({ state: signal.aborted ? "stopped" : "ended", of: definition, ...outcome });
  };
  return {
    parameters,
    values,
    setValues,
    folder,
    setFolder,
    state: last?.state,
    trace: last?.trace,
    refusal: last?.refusal,
    /** Whether the trace is of the graph as it is now. */
    isCurrent: last !== undefined && runsAlike(last.of, definition),
    run: () => void run(),
    stop: () => running.current?.abort(),
  };
}
