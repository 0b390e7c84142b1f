// An edit of something that is saved, and that someone else may change meanwhile.

import { useEffect } from "react";

import { type Change, changesBetween, isEquivalent, merge, type Merged } from "~/lib/merge";

import { type Keeping, useUnsaved } from "./unsaved";

/** A saved value, as its form holds it, and what the gateway's revision check knows it by. */
export interface Version<T, R> {
  value: T;
  revision: R;
}

interface Edit<T, R> {
  base: Version<T, R>;
  value: T;
  /** What was last sent to be saved. If the reply is lost, this tells whose the change is. */
  sent?: T;
}

export interface Conflict {
  /** What the other person changed. */
  changes: Change[];
  clashes: Merged<unknown>["clashes"];
  /** Puts the draft on top of their change. It is then still to be saved. */
  keepBoth: () => void;
  takeTheirs: () => void;
}

interface Options<T> extends Keeping<T> {
  /** While its own save is under way, a change is no conflict. */
  isSaving?: boolean;
  merge?: (base: T, mine: T, theirs: T) => Merged<T>;
}

export type Draft<T, R> = ReturnType<typeof useDraft<T, R>>;

/** Follows `saved` until the person changes something, and from then on keeps their draft. */
export function useDraft<T, R>(key: string, saved: Version<T, R>, options: Options<T> = {}) {
  const { isPrivate, redact, complete } = options;
  const [kept, keep] = useUnsaved<Edit<T, R>>(key, {
    isPrivate,
    redact:
      redact &&
      (({ base, value, sent }) => ({ base, value: redact(value), sent: sent && redact(sent) })),
    complete:
      complete &&
      (({ base, value, sent }) => ({
        base: { ...base, value: complete(base.value) },
        value: complete(value),
        sent: sent && complete(sent),
      })),
  });
  const edit = kept && catchUp(kept, saved);
  useEffect(() => {
    if (edit !== kept) keep(edit);
  });
  const { base, value } = edit ?? { base: saved, value: saved.value };
  const discard = () => keep(undefined);
  const rebase = (next: T) => keep({ base: saved, value: next });

  let conflict: Conflict | undefined;
  if (base.revision !== saved.revision && !options.isSaving) {
    const merged = (options.merge ?? merge)(base.value, value, saved.value);
    conflict = {
      changes: changesBetween(base.value, saved.value),
      clashes: merged.clashes,
      keepBoth: () => rebase(merged.value),
      takeTheirs: discard,
    };
  }
  return {
    value,
    /** What the edit started from. Its revision goes with the save. */
    base,
    isDirty: edit !== undefined,
    conflict,
    change: (next: T) => keep({ ...edit, base, value: next }),
    /** Like `keepBoth`, for a page that has worked the merged value out itself. */
    rebase,
    /** To be called with each save. After one that succeeds, `discard`. */
    markSent: () => keep({ base, value, sent: value }),
    discard,
  };
}

/** Moves an edit on to `saved` where that loses nobody's change, and ends one that is none. */
function catchUp<T, R>(edit: Edit<T, R>, saved: Version<T, R>): Edit<T, R> | undefined {
  const { base, value, sent } = edit;
  if (isEquivalent(value, saved.value) || (!sent && isEquivalent(value, base.value))) return;
  const isKnown = [base.value, sent].some((known) => isEquivalent(known, saved.value));
  return base.revision !== saved.revision && isKnown ? { base: saved, value } : edit;
}
