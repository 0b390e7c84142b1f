import { useState } from "react";

import { useAction } from "~/api/gateway";
import type { Client } from "~/api/schema";
import { gatewayUrl } from "~/api/session";
import { useSeen } from "~/lib/hooks";
import { prettyJson } from "~/lib/json";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { Snippet } from "~/ui/code";
import { Dialog, FormDialog } from "~/ui/Dialog";
import { Section } from "~/ui/layout";
import { Note } from "~/ui/states";
import { Time } from "~/ui/Time";

/** The client that serves requests without credentials. */
export const ANONYMOUS = "anonymous";

export function AnonymousNote() {
  return (
    <Note tone="amber">
      <strong>anonymous</strong> needs no token: any program or user on the gateway’s machine can
      use its tools. That holds while the gateway listens only there, and has no public address.
    </Note>
  );
}

export const takesIssuedToken = ({ name, settings }: Client) =>
  name !== ANONYMOUS && !settings.token;

export function TokenState({ client }: { client: Client }) {
  if (client.name === ANONYMOUS) return "None needed";
  if (client.settings.token) return "Set in the config";
  if (!client.tokenIssuedAtMs)
    return client.settings.claims ? "From the provider" : "Not issued yet";
  return (
    <>
      Issued <Time ms={client.tokenIssuedAtMs} />
    </>
  );
}

const FORMS = { http: "Over HTTP", stdio: "As a command" };

interface ConnectProps {
  client: string;
  /** Absent for the client that needs none. */
  token?: string | null;
  onClose: () => void;
}

/** With a token, only Done closes it, and not by a press that was meant for the dialog before. */
export function ConnectDialog({ client, token, onClose }: ConnectProps) {
  const [form, setForm] = useState<keyof typeof FORMS>("http");
  const [isHeld, setHeld] = useState(false);
  const url = gatewayUrl("mcp").href;
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const env = token ? { TOOLCRIB_TOKEN: token } : undefined;
  const toolcrib =
    form === "http"
      ? { type: "http", url, headers }
      : { command: "toolcrib", args: ["stdio", "--url", url], env };
  const done = (
    <Button variant="primary" disabled={!useSeen()} onClick={onClose}>
      Done
    </Button>
  );
  return (
    <Dialog
      title={`Connect ${client}`}
      wide
      actions={done}
      onClose={token ? () => setHeld(true) : onClose}
    >
      {token ? (
        <>
          <Note tone="amber">
            This token is shown only once. The gateway keeps just its hash.{" "}
            <strong role="status">
              {isHeld && "Copy the token first, then press Done below."}
            </strong>
          </Note>
          <Snippet label="Token" text={token} />
        </>
      ) : (
        <AnonymousNote />
      )}
      <Section
        title="MCP config"
        actions={<Segmented label="Form" options={FORMS} value={form} onValue={setForm} />}
      >
        <Snippet label="Config" text={prettyJson({ mcpServers: { toolcrib } })} />
      </Section>
    </Dialog>
  );
}

export function RotateDialog({ client, onClose }: { client: string; onClose: () => void }) {
  const rotate = useAction("client.rotate");
  if (rotate.data?.token)
    return <ConnectDialog client={client} token={rotate.data.token} onClose={onClose} />;
  return (
    <FormDialog
      title={`Issue a new token for ${client}?`}
      description="Any token that it has now stops working at once."
      verb="Issue a new token"
      action={rotate}
      onSubmit={() => rotate.run({ name: client })}
      // The old token has ended by the time that the new one is here.
      onClose={() => rotate.isPending || onClose()}
    />
  );
}
