// The page that a person came for, so that a sign-in link takes them there and not to another.

import { useEffect } from "react";
import { useLocation } from "react-router";

import { HOUR } from "~/lib/format";
import { parseReply } from "~/lib/json";

const KEY = `toolcrib.wanted:${location.pathname}`;

interface Wanted {
  route: string;
  atMs: number;
}

/** Where this tab last was, for a link that is opened in it. */
let lastRoute: string | undefined;

/** While signed out, it goes to the browser's storage too: a link from a terminal opens a new tab. */
export function useWantedRoute(isSignedIn: boolean) {
  const { pathname, search } = useLocation();
  const route = pathname + search;
  useEffect(() => {
    lastRoute = route === "/" ? undefined : route;
    const wanted: Wanted = { route, atMs: Date.now() };
    if (isSignedIn) localStorage.removeItem(KEY);
    else if (lastRoute) localStorage.setItem(KEY, JSON.stringify(wanted));
  }, [route, isSignedIn]);
}

export function wantedRoute(): string {
  const wanted = parseReply(localStorage.getItem(KEY) ?? "null") as Wanted | null;
  return lastRoute ?? (wanted && Date.now() - wanted.atMs < HOUR ? wanted.route : "/");
}
