// Signing in and out. The session is kept in this origin's storage, since a cookie would also go to
// every other port of localhost. An operator's own token is never kept.

import { isObject, parseReply } from "~/lib/json";
import { Store } from "~/lib/store";

import { ApiError } from "./types";

export interface Session {
  token: string;
  operator: string;
}

/** The gateway's URL for `path`, as this browser reaches it. */
export const gatewayUrl = (path: string) => new URL(path, location.href);

// Several gateways can share an origin, each under a path of its own.
const KEY = `toolcrib.session:${location.pathname}`;

function read(text: string | null): Session | null {
  try {
    const stored = parseReply(text ?? "null");
    const { token, operator } = isObject(stored) ? stored : {};
    return typeof token === "string" && typeof operator === "string" ? { token, operator } : null;
  } catch {
    return null;
  }
}

export const session = new Store(read(localStorage.getItem(KEY)));

// Other tabs sign in and out too.
addEventListener("storage", (event) => {
  if (event.key === KEY) session.set(read(event.newValue));
});

async function send(method: "POST" | "DELETE", credential: string): Promise<string> {
  const refused = new ApiError("FORBIDDEN", "That is not an operator's token.");
  if (!/^[ -~]+$/.test(credential)) throw refused;
  const headers = { Authorization: `Bearer ${credential}` };
  const response = await fetch(gatewayUrl("session"), { method, headers }).catch(() => {
    throw new ApiError("OFFLINE", "The gateway cannot be reached.");
  });
  if (response.ok) return response.text();
  if (response.status === 401) throw refused;
  throw new ApiError("UNAVAILABLE", `The gateway answered with HTTP ${response.status}.`);
}

/** Trades a sign-in link's code, or an operator's token, for a session. */
export async function signIn(credential: string) {
  keepSession(await send("POST", credential.trim()));
}

/** `text` is the gateway's answer to a sign-in. */
export function keepSession(text: string) {
  localStorage.setItem(KEY, text);
  session.set(read(text));
}

export async function signOut() {
  const current = session.get();
  if (current) await send("DELETE", current.token);
  forgetSession();
}

export function forgetSession() {
  localStorage.removeItem(KEY);
  session.set(null);
}
