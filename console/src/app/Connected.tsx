import { QueryClientProvider } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { Connection } from "~/api/connection";
import { ConnectionContext } from "~/api/gateway";
import { createCache, keepFresh } from "~/api/live";
import { forgetSession, type Session, session } from "~/api/session";
import { useStore } from "~/lib/store";

import { Doorway } from "./Doorway";
import { Shell } from "./Shell";
import { SignIn, signInNotice } from "./SignIn";
import { useWantedRoute } from "./wanted";

/** Whatever the route, a stranger gets the sign-in form, and then the page that they asked for. */
export function Connected() {
  const current = useStore(session);
  useWantedRoute(current !== null);
  return current ? <SignedIn key={current.token} {...current} /> : <SignIn />;
}

/** The socket and the cache last as long as one session. */
function SignedIn({ token, operator }: Session) {
  const [connection] = useState(() => new Connection(token));
  const [cache] = useState(createCache);
  const { status, scopes } = useStore(connection.link);

  useEffect(() => {
    signInNotice.set(null);
    const stop = keepFresh(cache, connection);
    connection.open();
    return () => {
      stop();
      connection.close();
    };
  }, [cache, connection]);

  useEffect(() => {
    if (status !== "refused") return;
    signInNotice.set("Your session has ended.");
    forgetSession();
  }, [status]);

  if (!scopes) {
    return status === "offline" ? (
      <Doorway title="The gateway cannot be reached">
        <p className="muted">This page goes on by itself once it is back.</p>
      </Doorway>
    ) : null;
  }
  return (
    <ConnectionContext value={connection}>
      <QueryClientProvider client={cache}>
        <Shell operator={operator} />
      </QueryClientProvider>
    </ConnectionContext>
  );
}
