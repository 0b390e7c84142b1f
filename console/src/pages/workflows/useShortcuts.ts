import { useEffect, useEffectEvent } from "react";
import { flushSync } from "react-dom";

/** Fields whose text is not, or not yet, in the graph. There the browser's own undo is the right one. */
const NOT_THE_GRAPH = "[data-own-undo]";

/** Keys pressed with Control or ⌘, as `s` or `shift+z`. They also work in fields, but not in dialogs. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>) {
  const act = useEffectEvent((name: string) => actions[name]?.());
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!(event.metaKey || event.ctrlKey) || event.altKey) return;
    const key = event.key.toLowerCase();
    const resting = ["z", "y"].includes(key) ? `[role=dialog], ${NOT_THE_GRAPH}` : "[role=dialog]";
    if (event.target instanceof Element && event.target.closest(resting)) return;
    const name = event.shiftKey ? `shift+${key}` : key;
    if (!actions[name]) return;
    event.preventDefault();
    event.stopPropagation();
    handOverTyped(event.target);
    act(name);
  });
  useEffect(() => {
    // On the way down, so that the code editor does not act on them too.
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);
}

/** Some fields edit the graph only when they are left, and a save or a run must include that. */
function handOverTyped(field: EventTarget | null) {
  if (!(field instanceof HTMLInputElement && field.closest(NOT_THE_GRAPH))) return;
  flushSync(() => field.blur());
  field.focus();
}

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl+";
