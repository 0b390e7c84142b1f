// A client as its form holds it, and how two people's changes to one are joined.

import type { ApprovalMode, Client, Grant, Mode } from "~/api/schema";
import { isEquivalent, merge, type Merged } from "~/lib/merge";

export const ALL = "ALL";

/** Toolset ids, `ALL`, and references that lead nowhere. */
export type Ids = Record<string, true>;

export const setOf = (ids: string[]): Ids => Object.fromEntries(ids.map((id) => [id, true]));

/** A grant as the gateway takes it, from the ids that are ticked. */
export const grantOf = (ids: string[]): Grant => (ids.includes(ALL) ? ALL : ids);

export interface ClientDraft {
  toolsets: Ids;
  mode: Mode;
  approval: ApprovalMode;
  /** `null` sets no limit, and an empty one offers nothing. */
  allowlist: Ids | null;
  denylist: Ids;
  /** As it is typed. Blank sets no limit. */
  max_active_toolsets: string;
}

export const LABELS: Record<keyof ClientDraft, string> = {
  toolsets: "Toolsets",
  mode: "Mode",
  approval: "Approvals",
  allowlist: "Offer only",
  denylist: "Never offer",
  max_active_toolsets: "Most active at once",
};

/** Without a client, it is that of one that has been removed. */
export function versionOf(client?: Client) {
  const {
    settings = {},
    toolsetIds = [],
    unknownToolsets = [],
    allowlistIds,
    denylistIds = [],
  } = client ?? {};
  const value: ClientDraft = {
    toolsets: setOf([...toolsetIds, ...unknownToolsets]),
    mode: settings.mode ?? "static",
    approval: settings.approval ?? "prompt",
    allowlist: allowlistIds ? setOf(allowlistIds) : null,
    denylist: setOf(denylistIds),
    max_active_toolsets: settings.max_active_toolsets?.toString() ?? "",
  };
  return { value, revision: client?.revision ?? "" };
}

export const limitError = ({ max_active_toolsets: text }: ClientDraft) =>
  !/^\d{0,6}$/.test(text.trim()) && "This must be a whole number, or blank for no limit.";

const limitOf = ({ max_active_toolsets: text }: ClientDraft) =>
  text.trim() ? Number(text) : Infinity;

/** Only what differs from `base`, so that the rest stays as it is written. */
export function patchOf(base: ClientDraft, draft: ClientDraft) {
  const denied = Object.keys(draft.denylist);
  const settings = {
    toolsets: grantOf(Object.keys(draft.toolsets)),
    mode: draft.mode,
    approval: draft.approval,
    allowlist: draft.allowlist && Object.keys(draft.allowlist),
    denylist: denied.length > 0 ? denied : null,
    max_active_toolsets: Number.isFinite(limitOf(draft)) ? limitOf(draft) : null,
  };
  const differs = (key: keyof ClientDraft) => !isEquivalent(base[key], draft[key]);
  return Object.fromEntries(
    Object.entries(settings).filter(([key]) => differs(key as keyof ClientDraft)),
  );
}

const common = (a: Ids, b: Ids) => setOf(Object.keys(a).filter((id) => b[id]));

const STRICTNESS: ApprovalMode[] = ["approve_all", "prompt", "reject_all"];

/** Where one side's change would undo what the other took away, the stricter stands. */
export function mergeDrafts(
  base: ClientDraft,
  mine: ClientDraft,
  theirs: ClientDraft,
): Merged<ClientDraft> {
  const { value, clashes } = merge(base, mine, theirs);
  const sides = [mine, theirs];
  const bothChanged = (key: keyof ClientDraft) =>
    sides.every((side) => !isEquivalent(side[key], base[key]));
  const stricter: Partial<ClientDraft> = {};

  const revokes = ({ toolsets }: ClientDraft) =>
    !toolsets[ALL] && Object.keys(base.toolsets).some((id) => !toolsets[id]);
  if (value.toolsets[ALL]) stricter.toolsets = sides.find(revokes)?.toolsets ?? setOf([ALL]);
  if (base.toolsets[ALL] && sides.every(revokes))
    stricter.toolsets = common(mine.toolsets, theirs.toolsets);
  if (bothChanged("approval")) {
    stricter.approval = STRICTNESS.findLast((mode) => sides.some((side) => side.approval === mode));
  }
  if (bothChanged("max_active_toolsets")) {
    stricter.max_active_toolsets = (
      limitOf(mine) < limitOf(theirs) ? mine : theirs
    ).max_active_toolsets;
  }
  if (bothChanged("allowlist") && !(base.allowlist && mine.allowlist && theirs.allowlist)) {
    const [own, other] = [mine.allowlist, theirs.allowlist];
    stricter.allowlist = own && other ? common(own, other) : (own ?? other);
  }
  return { value: { ...value, ...stricter }, clashes: clashes.filter(([key]) => key === "mode") };
}
