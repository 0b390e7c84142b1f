import { CircleAlert, CircleCheck } from "lucide-react";

import { capitalize } from "~/lib/format";
import { Store, useStore } from "~/lib/store";
import { visible } from "~/lib/visible";

import { describeError } from "./errors";
import css from "./toast.module.css";

const MOST_TOASTS = 3;

interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

const toasts = new Store<Toast[]>([]);
let lastId = 0;

function show(text: string, isError: boolean) {
  const id = ++lastId;
  toasts.set([...toasts.get(), { id, text, isError }].slice(-MOST_TOASTS));
  setTimeout(() => toasts.set(toasts.get().filter((it) => it.id !== id)), isError ? 9000 : 3500);
}

/** Confirms what was just done. */
export const toast = (text: string) => show(text, false);

/** For a failure that has no form to be shown in. */
export const toastError = (error: unknown) => show(capitalize(describeError(error)), true);

export function Toasts() {
  return (
    <div className={css.toasts} aria-live="polite">
      {useStore(toasts).map(({ id, text, isError }) => (
        <p key={id}>
          {isError ? <CircleAlert color="var(--red)" /> : <CircleCheck color="var(--green)" />}
          {visible(text)}
        </p>
      ))}
    </div>
  );
}
