import { useDecidingKeys } from "~/lib/hotkeys";
import { toastError } from "~/ui/toast";

const onDropped = () =>
  toastError(
    "That key came with another press, so it decided nothing. To write a note, click its field.",
  );

/** Binds keys that decide a call. `keyed` gives the props of the button that does the same. */
export function useChoiceKeys<K extends string>(actions: Record<K, () => void>, disabled: boolean) {
  const pressed = useDecidingKeys(actions, { disabled, onDropped });
  const isIdle = !disabled && !pressed;
  const keyed = (key: K) => ({
    hotkey: key.toUpperCase(),
    disabled: !isIdle,
    "data-pressed": key === pressed || undefined,
    onClick: actions[key],
  });
  return { isIdle, keyed };
}
