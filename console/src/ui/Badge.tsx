import clsx from "clsx";
import type { ReactNode } from "react";

import type { CallStatus, Effect, Outcome } from "~/api/schema";
import { capitalize } from "~/lib/format";

import css from "./Badge.module.css";
import tones from "./tones.module.css";

export type Tone = "neutral" | "accent" | "green" | "amber" | "red" | "violet";

interface Props {
  tone?: Tone;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", ...rest }: Props) {
  return <span className={clsx(css.badge, tones[tone])} {...rest} />;
}

/** A coloured dot and a word: quieter than a badge, for a column of states. */
export function Status({ tone = "neutral", ...rest }: Props) {
  return <span className={clsx(css.status, tones[tone])} {...rest} />;
}

const EFFECTS: Record<Effect, [Tone, string]> = {
  read: ["neutral", "Changes nothing"],
  write: ["accent", "Changes something, within known bounds"],
  execute: ["violet", "Runs code or reaches anywhere"],
  unknown: ["violet", "Nobody has said what it does, so it counts as execute"],
};

export function EffectBadge({ effect }: { effect: Effect }) {
  const [tone, title] = EFFECTS[effect];
  return (
    <Badge tone={tone} title={title}>
      {effect}
    </Badge>
  );
}

export const OUTCOME_TONES: Record<Outcome, Tone> = { allow: "green", ask: "amber", block: "red" };

export function OutcomeBadge({ outcome }: { outcome: Outcome }) {
  return <Badge tone={OUTCOME_TONES[outcome]}>{outcome}</Badge>;
}

/** What can happen to a call. Several depend on its arguments, and none means "not granted". */
export function Outcomes({ outcomes }: { outcomes: Outcome[] }) {
  if (outcomes.length === 0) {
    return (
      <span className={css.none} role="img" aria-label="not granted">
        –
      </span>
    );
  }
  return (
    <span className={css.joined}>
      {outcomes.map((outcome) => (
        <OutcomeBadge key={outcome} outcome={outcome} />
      ))}
    </span>
  );
}

const STATUS_TONES: Record<CallStatus, Tone> = {
  pending: "amber",
  running: "accent",
  ok: "green",
  error: "violet",
  refused: "red",
  denied: "red",
  incomplete: "neutral",
  cancelled: "neutral",
  unknown: "neutral",
};

export function CallStatusMark({ status }: { status: CallStatus }) {
  return <Status tone={STATUS_TONES[status]}>{status === "ok" ? "OK" : capitalize(status)}</Status>;
}
