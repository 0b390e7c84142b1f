import { Activity, Bot, KeyRound, Trash2 } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";

import { useCan } from "~/api/gateway";
import { useClients } from "~/api/hooks";
import type { Client } from "~/api/schema";
import { changesBetween } from "~/lib/merge";
import { Button, LinkButton } from "~/ui/Button";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Body, Page, useViews } from "~/ui/Page";
import { Empty, Loaded, Note } from "~/ui/states";

import { ClientChange } from "./ClientChange";
import { ClientSettings, useClientDraft } from "./ClientSettings";
import { ClientView } from "./ClientView";
import { RemoveDialog } from "./RemoveDialog";
import { Suggestion } from "./Suggestion";
import { RotateDialog, takesIssuedToken, TokenState } from "./Token";

export default function ClientPage() {
  const { name = "" } = useParams();
  return (
    <Loaded query={useClients()}>
      {(clients) => {
        const client = clients.find((it) => it.name === name);
        return client ? <Details key={name} client={client} /> : <Missing key={name} name={name} />;
      }}
    </Loaded>
  );
}

function Details({ client }: { client: Client }) {
  const { name } = client;
  const can = useCan();
  const [dialog, setDialog] = useState<"rotate" | "remove">();
  const close = () => setDialog(undefined);
  const { view, tabs } = useViews({
    settings: { label: "Access" },
    tools: { label: "View as this client" },
    suggestion: { label: "Suggested toolset" },
  });
  const actions = (
    <>
      <LinkButton icon={Activity} to={`/activity?client=${encodeURIComponent(name)}`}>
        Activity
      </LinkButton>
      {can("client.remove") && (
        <MoreMenu label={`Actions for ${name}`}>
          {takesIssuedToken(client) && (
            <MenuItem icon={KeyRound} onSelect={() => setDialog("rotate")}>
              Issue a new token
            </MenuItem>
          )}
          <MenuItem icon={Trash2} danger onSelect={() => setDialog("remove")}>
            Remove
          </MenuItem>
        </MoreMenu>
      )}
    </>
  );
  return (
    <Page
      title={name}
      parent={{ label: "Clients", to: "/clients" }}
      description={
        <>
          Token · <TokenState client={client} />
        </>
      }
      actions={actions}
      tabs={tabs}
    >
      {view === "settings" && <ClientSettings client={client} />}
      {view === "tools" && <ClientView client={client} />}
      {view === "suggestion" && <Suggestion client={client} />}
      {dialog === "rotate" && <RotateDialog client={name} onClose={close} />}
      {dialog === "remove" && <RemoveDialog name={name} onClose={close} />}
    </Page>
  );
}

/** A draft outlasts its client, so that it does not vanish unseen. */
function Missing({ name }: { name: string }) {
  const { base, value, isDirty, discard } = useClientDraft(name);
  if (!isDirty) {
    const back = <LinkButton to="/clients">See all clients</LinkButton>;
    return <Empty icon={Bot} title="There is no such client" action={back} />;
  }
  return (
    <Page title={name} parent={{ label: "Clients", to: "/clients" }}>
      <Body narrow>
        <Note tone="amber" action={<Button onClick={discard}>Discard</Button>}>
          Someone else has removed this client. Your unsaved changes wait here in case it is added
          again.
        </Note>
        <ul aria-label="Your changes">
          {changesBetween(base.value, value).map((change, index) => (
            <li key={index}>
              <ClientChange {...change} />
            </li>
          ))}
        </ul>
      </Body>
    </Page>
  );
}
