import { Box, Folder, Globe, type LucideIcon, SquareTerminal } from "lucide-react";

import type { Source, SourceKind, SourceState } from "~/api/schema";
import { capitalize } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Status, type Tone } from "~/ui/Badge";

import css from "./sources.module.css";

const ICONS: Partial<Record<SourceKind, LucideIcon>> = {
  stdio: SquareTerminal,
  http: Globe,
  files: Folder,
};

export function KindIcon({ kind }: { kind: SourceKind }) {
  const Icon = ICONS[kind] ?? Box;
  return (
    <span className={css.kind}>
      <Icon aria-label={kind} />
    </span>
  );
}

const TONES: Record<SourceState, Tone> = {
  ready: "green",
  starting: "accent",
  failed: "red",
  disabled: "neutral",
  idle: "neutral",
};

export function Health({ state }: { state: SourceState }) {
  return <Status tone={TONES[state]}>{capitalize(state)}</Status>;
}

/** Its URL, its folder or its command line. */
export const whereIs = ({ settings: { url, root, command, args } }: Pick<Source, "settings">) =>
  visible(url ?? root ?? [command, ...(args ?? [])].join(" "));
