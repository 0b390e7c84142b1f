import { useEffect, useEffectEvent } from "react";

/** Where the browser's own undo is the right one. */
const NOT_THE_GRAPH = "[data-own-undo]";

/** Keys pressed with Control or ⌘, as `s` or `shift+z`. They also work in fields, but not in dialogs. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!(event.metaKey || event.ctrlKey) || event.altKey) return;
    const key = event.key.toLowerCase();
    const resting = ["z", "y"].includes(key) ? `[role=dialog], ${NOT_THE_GRAPH}` : "[role=dialog]";
    if (event.target instanceof Element && event.target.closest(resting)) return;
    const action = actions[event.shiftKey ? `shift+${key}` : key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
  useEffect(() => {
    // On the way down, so that the code editor does not act on them too.
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);
}

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl+";
