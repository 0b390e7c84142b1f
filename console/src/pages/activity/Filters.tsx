import { useEffect, useEffectEvent, useState } from "react";
import { useSearchParams } from "react-router";

import { useClients } from "~/api/hooks";
import type { CallStatus, Outcome, RecordKind } from "~/api/schema";
import { Input, SearchInput, Select } from "~/ui/form";

import { hasSubjects } from "../clients/People";
import css from "./activity.module.css";
import { type Period, PERIODS } from "./reach";

const KINDS: RecordKind[] = ["call", "admin"];
const OUTCOMES: Outcome[] = ["allow", "ask", "block"];
const STATUSES: CallStatus[] = [
  "ok",
  "error",
  "refused",
  "denied",
  "pending",
  "running",
  "incomplete",
  "cancelled",
  "unknown",
];

/** The filters live in the URL, so that a view can be bookmarked and shared. */
export function useFilters() {
  const [params, setParams] = useSearchParams();
  const oneOf = <T extends string>(key: string, values: T[]) =>
    values.find((it) => it === params.get(key));
  const text = params.get("tool") ?? "";
  // A client sees a digest at the end of a name that is too long, or that another tool has too.
  const glob = text.replace(/(?<=.)_[0-9a-f]{8}$/, "");
  return {
    period: oneOf("period", Object.keys(PERIODS) as Period[]) ?? "24h",
    text,
    filter: {
      client: params.get("client") ?? undefined,
      subject: params.get("subject") ?? undefined,
      tool: text.includes("*") ? glob : text ? `*${glob}*` : undefined,
      kind: oneOf("kind", KINDS),
      outcome: oneOf("outcome", OUTCOMES),
      status: oneOf("status", STATUSES),
    },
    set: (key: string, value: string) => {
      const next = new URLSearchParams(params);
      if (value) next.set(key, value);
      else next.delete(key);
      setParams(next, { replace: true });
    },
  };
}

const TYPING_PAUSE_MS = 250;

/** Applies what is typed once the typing pauses, and follows a `value` that changes otherwise. */
function useTyped(value: string, onValue: (value: string) => void) {
  const [typed, setTyped] = useState(value);
  const [known, setKnown] = useState<{ value: string; applied?: string }>({ value });
  if (value !== known.value) {
    setKnown({ value });
    // What was applied here comes back later, when more may have been typed.
    if (value !== known.applied) setTyped(value);
  }
  const apply = useEffectEvent(() => {
    const applied = typed.trim();
    if (applied === value) return;
    setKnown({ value, applied });
    onValue(applied);
  });
  useEffect(() => {
    const timer = setTimeout(apply, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return { value: typed, onValue: setTyped };
}

export function Filters() {
  const { period, text, filter, set } = useFilters();
  const clients = useClients().data ?? [];
  const names = clients.map(({ name }) => name);
  const tool = useTyped(text, (it) => set("tool", it));
  const subject = useTyped(filter.subject ?? "", (it) => set("subject", it));

  const select = (key: keyof typeof filter, any: string, values: (string | [string, string])[]) => (
    <Select
      aria-label={key}
      options={[["", any], ...values]}
      value={filter[key] ?? ""}
      onValue={(it) => set(key, it)}
    />
  );
  return (
    <>
      <SearchInput label="Filter by tool" {...tool} />
      {(clients.some(hasSubjects) || filter.subject) && (
        <Input
          type="search"
          className={css.subject}
          aria-label="Exact subject"
          placeholder="Exact subject"
          {...subject}
        />
      )}
      <Select
        aria-label="period"
        options={Object.entries(PERIODS).map(([key, { label }]) => [key, label] as const)}
        value={period}
        onValue={(it) => set("period", it)}
      />
      {select("client", "Any client", [
        ...new Set([...names, ...(filter.client ? [filter.client] : [])]),
      ])}
      {select("outcome", "Any decision", OUTCOMES)}
      {select("status", "Any status", STATUSES)}
      {select("kind", "Everything", [
        ["call", "Calls"],
        ["admin", "Admin changes"],
      ])}
    </>
  );
}
