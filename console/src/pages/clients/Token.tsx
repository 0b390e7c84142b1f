import { useState } from "react";

import { useAction } from "~/api/gateway";
import type { Client } from "~/api/schema";
import { gatewayUrl } from "~/api/session";
import { prettyJson } from "~/lib/json";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { Snippet } from "~/ui/code";
import { Dialog, FormDialog } from "~/ui/Dialog";
import { Section } from "~/ui/layout";
import { Note } from "~/ui/states";
import { Time } from "~/ui/Time";

/** The client that serves requests without credentials. */
const ANONYMOUS = "anonymous";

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

export function TokenDialog(props: { client: string; token: string; onClose: () => void }) {
  const { client, token, onClose } = props;
  const [form, setForm] = useState<keyof typeof FORMS>("http");
  const url = gatewayUrl("mcp").href;
  const toolcrib =
    form === "http"
      ? { type: "http", url, headers: { Authorization: `Bearer ${token}` } }
      : { command: "toolcrib", args: ["stdio", "--url", url], env: { TOOLCRIB_TOKEN: token } };
  const done = (
    <Button type="submit" variant="primary">
      Done
    </Button>
  );
  return (
    <Dialog title={`Connect ${client}`} wide actions={done} onSubmit={onClose} onClose={onClose}>
      <Note tone="amber">This token is shown only once. The gateway keeps just its hash.</Note>
      <Snippet label="Token" text={token} />
      <Section
        title="For the agent’s MCP config"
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
    return <TokenDialog client={client} token={rotate.data.token} onClose={onClose} />;
  return (
    <FormDialog
      title={`Issue a new token for ${client}?`}
      description="Any token that it has now stops working at once."
      verb="Issue a new token"
      action={rotate}
      onSubmit={() => rotate.run({ name: client })}
      onClose={onClose}
    />
  );
}
