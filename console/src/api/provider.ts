// Signing in through the identity provider. The gateway keeps nothing in between: this tab holds
// the ticket, without which the provider's answer is worthless.

import { parseReply } from "~/lib/json";

import { gatewayUrl, keepSession } from "./session";

const KEY = `toolcrib.sign-in:${location.pathname}`;

interface Begun {
  ticket: string;
  /** The route that the person came for. */
  route: string;
}

async function send(path: string, init?: RequestInit): Promise<unknown> {
  const response = await fetch(gatewayUrl(path), init).catch(() => {
    throw new Error("the gateway cannot be reached");
  });
  if (response.ok) return response.json();
  const refusal = (await response.json().catch(() => ({}))) as { error?: { message?: string } };
  throw new Error(refusal.error?.message ?? `the gateway answered with HTTP ${response.status}`);
}

/** The provider's host, if operators can sign in there. */
export async function findProvider() {
  return ((await send("session/provider")) as { provider: string | null }).provider;
}

export async function leaveForProvider() {
  const answer = await send("session/provider", { method: "POST" });
  const { ticket, url } = answer as { ticket: string; url: string };
  const begun: Begun = { ticket, route: location.hash.slice(1) || "/" };
  sessionStorage.setItem(KEY, JSON.stringify(begun));
  location.assign(url);
}

/** `query` is the provider's answer. Gives the route to go on to, and why that failed if it did. */
export async function returnFromProvider(query: string) {
  const begun = parseReply(sessionStorage.getItem(KEY) ?? "null") as Begun | null;
  sessionStorage.removeItem(KEY);
  if (!begun) return { route: "/", failure: "this sign-in was not begun in this tab" };
  const headers = { Authorization: `Bearer ${begun.ticket}` };
  try {
    const session = await send(`session/callback${query}`, { method: "POST", headers });
    keepSession(JSON.stringify(session));
    return { route: begun.route };
  } catch (error) {
    return { route: begun.route, failure: (error as Error).message };
  }
}
