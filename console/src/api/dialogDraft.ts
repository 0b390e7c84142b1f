import { type Keeping, useUnsaved } from "./unsaved";

/**
 * What is typed into a dialog. `wasOpen` tells the page to open that again after a reload.
 * Once it is put aside, it waits until the person opens the dialog.
 */
export function useDialogDraft<T>(key: string, keeping: Keeping<T> = {}) {
  const [open, keepOpen] = useUnsaved<T>(key, keeping);
  const [aside, keepAside] = useUnsaved<T>(`${key}:aside`, keeping);
  const change = (next: T | undefined) => {
    keepOpen(next);
    keepAside(undefined);
  };
  return {
    value: open ?? aside,
    wasOpen: open !== undefined,
    change,
    discard: () => change(undefined),
    putAside: () => {
      keepAside(open ?? aside);
      keepOpen(undefined);
    },
  };
}
