// What has been typed into the dialog that adds sources.

import { useDialogDraft } from "~/api/dialogDraft";
import type { App } from "~/api/schema";

import { complete, type Draft, draftOf } from "../form/draft";
import { forgetMarks, forgetting, type Mark } from "../form/marks";
import { redact } from "../form/redact";

export interface Paste {
  text: string;
  app?: App;
  inputs: Record<string, string>;
  /** By the servers' names in the text, as are `marks`. */
  names: Record<string, string>;
  marks: Record<string, Mark[]>;
}

interface Addition {
  name: string;
  draft: Draft;
  isPasting: boolean;
  paste: Paste;
}

const BLANK: Addition = {
  name: "",
  draft: draftOf({}),
  isPasting: false,
  paste: { text: "", inputs: {}, names: {}, marks: {} },
};

function redactPaste(paste: Paste): Paste {
  const marked = Object.values(paste.marks).flat();
  const forget = forgetting(marked);
  // Only the gateway reads the text, so a marked value that has changed since could be anywhere.
  const isKnown = marked.every((mark) => forgetting([mark])(paste.text) !== paste.text);
  const marks = Object.entries(paste.marks).map(([name, its]) => [name, forgetMarks(its)] as const);
  const inputs = Object.entries(paste.inputs).map(([id, value]) => [id, forget(value)] as const);
  return {
    ...paste,
    text: isKnown ? forget(paste.text) : "",
    inputs: Object.fromEntries(inputs),
    marks: Object.fromEntries(marks),
  };
}

export function useAddition() {
  const kept = useDialogDraft<Addition>("new source", {
    isPrivate: true,
    redact: (it) => ({ ...it, draft: redact(it.draft), paste: redactPaste(it.paste) }),
    complete: (it) => ({ ...it, draft: complete(it.draft) }),
  });
  return { ...kept, value: kept.value ?? BLANK };
}
