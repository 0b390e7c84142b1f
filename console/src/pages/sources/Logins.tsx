// Logging a source in with OAuth. The browser leaves for the authorization server, and the gateway
// sends it back to the source's page.

import { LogIn, LogOut } from "lucide-react";

import { useAction, useCan } from "~/api/gateway";
import type { Source, SourceLogin } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { Stack } from "~/ui/layout";
import { ErrorNote, Note } from "~/ui/states";
import { Time } from "~/ui/Time";
import { toast } from "~/ui/toast";

import css from "./sources.module.css";

export function useLogIn(name: string) {
  const action = useAction("source.login");
  const logIn = (client?: string | null) =>
    action.run({ name, client, fromConsole: true }, ({ url }) => location.assign(url));
  return { ...action, logIn };
}

interface Props {
  source: Source;
  action: ReturnType<typeof useLogIn>;
}

export function Logins({ source, action }: Props) {
  const shown = source.logins.filter(
    ({ state, failure }) => state === "needed" || state === "active" || failure,
  );
  if (shown.length === 0 && !action.error) return null;
  return (
    <div className={css.cause}>
      <Stack>
        <ErrorNote error={action.error} />
        {shown.map((login) => (
          <Login key={login.client ?? ""} source={source} action={action} login={login} />
        ))}
      </Stack>
    </div>
  );
}

function Login({ source: { name }, action, login }: Props & { login: SourceLogin }) {
  const { client, state, issuer, sinceMs, failure } = login;
  const can = useCan();
  const logout = useAction("source.logout");
  const whose = client ? ` for ${client}` : "";
  const users = client ? "That client" : "Every client without a login of its own";
  const hint = logout.error?.message ?? (failure && `The last login failed: ${failure}`);
  if (state !== "active") {
    const logIn = can("source.login") && (
      <Button icon={LogIn} busy={action.isPending} onClick={() => action.logIn(client)}>
        Log in{whose}
      </Button>
    );
    return (
      <Note tone="amber" hint={hint} action={logIn}>
        {state === "needed" ? "This server needs a login" : "Not logged in"}
        {whose}. {users} will act with the account that you choose.
      </Note>
    );
  }
  const logOut = can("source.logout") && (
    <Button
      icon={LogOut}
      busy={logout.isPending}
      onClick={() => logout.run({ name, client }, () => toast(`Logged out of ${name}${whose}`))}
    >
      Log out{whose}
    </Button>
  );
  return (
    <Note
      tone={hint ? "amber" : "green"}
      hint={hint ?? `${users} acts with this account.`}
      action={logOut}
    >
      Logged in{whose} at {visible(issuer ?? "")}, <Time ms={sinceMs ?? 0} />.
    </Note>
  );
}
