// Keeps what an operator has typed and not saved, through a reload, a link and signing in again.

import { useState } from "react";

import { parseJson } from "~/lib/json";
import { Store, useStore } from "~/lib/store";

import { session } from "./session";

export interface Keeping<T> {
  /** It can hold a credential, so it is kept for this tab only, and ends with it. */
  isPrivate?: boolean;
  /** Takes out what is never to be stored, such as a secret's value. A reload loses that. */
  redact?: (value: T) => T;
  /** Adds the keys that a draft from an earlier release lacks. */
  complete?: (value: T) => T;
}

/** Raising it would drop every stored draft. One that gains keys is given `complete` instead. */
const VERSION = 1;

const stores = new Map<string, Store<unknown>>();

/** A tab's own copy comes first. The browser's is for a new tab, such as a sign-in link opens. */
function storeAt(name: string): Store<unknown> {
  let store = stores.get(name);
  if (!store) {
    const text = sessionStorage.getItem(name) ?? localStorage.getItem(name);
    store = new Store(text === null ? undefined : parseJson(text));
    if (text !== null) write(sessionStorage, name, text);
    stores.set(name, store);
  }
  return store;
}

function write(storage: Storage, name: string, text: string) {
  try {
    storage.setItem(name, text);
  } catch {
    // It is too large. An older draft must not come back in its place.
    storage.removeItem(name);
  }
}

function keep<T>(name: string, value: T | undefined, { isPrivate, redact }: Keeping<T>) {
  if (value === undefined) {
    // Another tab may have a draft of its own there by now.
    if (localStorage.getItem(name) === sessionStorage.getItem(name)) localStorage.removeItem(name);
    sessionStorage.removeItem(name);
  } else {
    const text = JSON.stringify(redact ? redact(value) : value);
    write(sessionStorage, name, text);
    if (!isPrivate) write(localStorage, name, text);
  }
  storeAt(name).set(value);
}

const nameOf = (key: string, operator: unknown) =>
  `toolcrib.draft:${JSON.stringify([VERSION, location.pathname, operator, key])}`;

/** Moves what is kept under one key, if anything is, to another. Not for what is private. */
export function moveUnsaved(from: string, to: string) {
  const operator = session.get()?.operator;
  const [source, target] = [nameOf(from, operator), nameOf(to, operator)];
  // The stored text comes first, since it is the redacted one.
  const text = sessionStorage.getItem(source) ?? localStorage.getItem(source);
  if (text !== null) keep(target, parseJson(text), {});
  keep(source, undefined, {});
  localStorage.removeItem(source);
}

/** Like `useState`, for JSON that this operator gets back under `key`. `undefined` forgets it. */
export function useUnsaved<T>(key: string, keeping: Keeping<T> = {}) {
  const [operator] = useState(session.get()?.operator);
  const name = nameOf(key, operator);
  const stored = useStore(storeAt(name)) as T | undefined;
  const value = stored !== undefined && keeping.complete ? keeping.complete(stored) : stored;
  return [value, (next: T | undefined) => keep(name, next, keeping)] as const;
}
