// Logging a source in with OAuth. The browser leaves for the authorization server, and the gateway
// sends it back to the source's page.

import { LogIn, LogOut } from "lucide-react";
import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { Source, SourceLogin } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { ErrorNote, Note } from "~/ui/states";
import { Time } from "~/ui/Time";
import { toast } from "~/ui/toast";

import { ImpactDialog } from "./Impact";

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
  return (
    <>
      <ErrorNote error={action.error} />
      {shown.map((login) => (
        <Login key={login.client ?? ""} source={source} action={action} login={login} />
      ))}
    </>
  );
}

function Login({ source: { name }, action, login }: Props & { login: SourceLogin }) {
  const { client, state, issuer, sinceMs, failure } = login;
  const can = useCan();
  const [isLeaving, setLeaving] = useState(false);
  const whose = client ? ` for ${client}` : "";
  const users = client ? "That client" : "Every client without a login of its own";
  const hint = failure && `The last login failed: ${failure}`;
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
    <Button icon={LogOut} onClick={() => setLeaving(true)}>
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
      {isLeaving && <LogoutDialog name={name} client={client} onClose={() => setLeaving(false)} />}
    </Note>
  );
}

interface LogoutProps extends Pick<SourceLogin, "client"> {
  name: string;
  onClose: () => void;
}

function LogoutDialog({ name, client, onClose }: LogoutProps) {
  const logout = useAction("source.logout");
  const subject = client ? `${name} for ${client}` : name;
  const submit = () =>
    logout.run({ name, client }, () => {
      toast(`Logged out of ${subject}`);
      onClose();
    });
  return (
    <ImpactDialog
      title={`Log out of ${subject}?`}
      description="This holds until someone logs in again. Approvals given for this account end."
      verb="Log out"
      change={{ name, logout: { client } }}
      action={logout}
      onSubmit={submit}
      onClose={onClose}
    />
  );
}
