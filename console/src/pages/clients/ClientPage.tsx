import { Activity, Bot, KeyRound, Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate, useParams } from "react-router";

import { useAction, useCan } from "~/api/gateway";
import { useClients } from "~/api/hooks";
import type { Client } from "~/api/schema";
import { LinkButton } from "~/ui/Button";
import { FormDialog } from "~/ui/Dialog";
import { MenuItem, MoreMenu } from "~/ui/Menu";
import { Page, useViews } from "~/ui/Page";
import { Empty, Loaded } from "~/ui/states";
import { toast } from "~/ui/toast";
import { SAVED } from "~/ui/UnsavedGuard";

import { ClientSettings } from "./ClientSettings";
import { ClientView } from "./ClientView";
import { Suggestion } from "./Suggestion";
import { RotateDialog, takesIssuedToken, TokenState } from "./Token";

export default function ClientPage() {
  const { name } = useParams();
  return (
    <Loaded query={useClients()}>
      {(clients) => {
        const client = clients.find((it) => it.name === name);
        const back = <LinkButton to="/clients">See all clients</LinkButton>;
        return client ? (
          <Details key={name} client={client} />
        ) : (
          <Empty icon={Bot} title="There is no such client" action={back} />
        );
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
      {view === "suggestion" && <Suggestion client={name} />}
      {dialog === "rotate" && <RotateDialog client={name} onClose={close} />}
      {dialog === "remove" && <RemoveDialog name={name} onClose={close} />}
    </Page>
  );
}

function RemoveDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const remove = useAction("client.remove");
  const navigate = useNavigate();
  const submit = () =>
    remove.run({ name }, () => {
      toast(`Removed ${name}`);
      void navigate("/clients", { replace: true, state: SAVED });
    });
  return (
    <FormDialog
      title={`Remove ${name}?`}
      description="Its token and its approvals end at once. Its records in the log stay."
      verb="Remove"
      danger
      action={remove}
      onSubmit={submit}
      onClose={onClose}
    />
  );
}
