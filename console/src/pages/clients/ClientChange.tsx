import type { Change } from "~/lib/merge";
import { isObject } from "~/lib/json";
import { ValueChange } from "~/ui/ConflictNote";

import { type ClientDraft, LABELS } from "./draft";
import { useToolsetName } from "./GrantPicker";
import { APPROVAL_MODES, MODES } from "./modes";

const CHOICES = new Map(Object.entries({ ...MODES, ...APPROVAL_MODES }));

/** One change to a client, in the words of its form. */
export function ClientChange({ path: [key, id], before, after }: Change) {
  const nameOf = useToolsetName();
  const label = LABELS[key as keyof ClientDraft];
  if (id !== undefined) return `${label}: ${after ? "added" : "removed"} ${nameOf(id)}`;
  const shown = (value: unknown) => {
    if (isObject(value)) return Object.keys(value).map(nameOf);
    return typeof value === "string" && value ? (CHOICES.get(value)?.label ?? value) : "no limit";
  };
  return <ValueChange label={label} before={shown(before)} after={shown(after)} />;
}
