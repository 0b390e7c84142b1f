import { Plus, X } from "lucide-react";

import { useClients } from "~/api/hooks";
import { Button, IconButton } from "~/ui/Button";
import { Row, Stack } from "~/ui/layout";
import { Menu, MenuItem, MenuLabel } from "~/ui/Menu";

import { type Bound, Fold, partOf, SwitchSetting } from "../form/controls";
import { type Draft, type OwnDraft, ownDraftOf } from "../form/draft";
import { LoginFields } from "../form/KindFold";
import { LABELS } from "../form/labels";
import { EnvironmentField, HeadersField } from "../form/PlaceFields";
import css from "../sources.module.css";

/** The values that single clients have in place of the source's. */
export function OwnSettings({ form }: { form: Bound }) {
  const clients = partOf(form, "clients");
  const names = Object.keys(clients.draft);
  const others = useClients().data?.filter(({ name }) => !names.includes(name)) ?? [];
  const { shared, per_client, per_session, kind } = form.draft;
  const remove = (client: string) =>
    clients.onDraft(
      Object.fromEntries(Object.entries(clients.draft).filter(([it]) => it !== client)),
    );
  return (
    <Fold
      title={LABELS.clients}
      form={form}
      keys={["clients"]}
      summary={[...names, !shared && "no others", per_client && !per_session && "callers apart"]
        .filter(Boolean)
        .join(", ")}
    >
      <p className="muted">
        A client’s own values replace those of the same names. It gets its own process or
        connection.
      </p>
      {names.map((client) => (
        <Stack key={client} gap={12} className={css.card} role="group" aria-label={client}>
          <Row>
            <strong className="grow wrap">{client}</strong>
            {!form.disabled && (
              <IconButton
                label={`Remove the values of ${client}`}
                icon={X}
                onClick={() => remove(client)}
              />
            )}
          </Row>
          <OwnFields kind={kind} form={partOf(clients, client)} />
        </Stack>
      ))}
      {!form.disabled && (
        <Row>
          <Menu align="start" trigger={<Button icon={Plus}>Give a client its own values</Button>}>
            {others.length === 0 && <MenuLabel>There is no other client</MenuLabel>}
            {others.map(({ name }) => (
              <MenuItem
                key={name}
                onSelect={() => clients.onDraft({ ...clients.draft, [name]: ownDraftOf({}) })}
              >
                <span className="truncate">{name}</span>
              </MenuItem>
            ))}
          </Menu>
        </Row>
      )}
      <SwitchSetting
        form={form}
        name="shared"
        hint="Off, it exists only for the clients with values of their own."
      />
      <SwitchSetting
        form={form}
        name="per_client"
        hint={
          per_session
            ? `No effect while “${LABELS.per_session}” is on, which keeps them apart already.`
            : "One process or connection for each client, subject and set of roots. For servers that hold state, such as a browser."
        }
      />
    </Fold>
  );
}

function OwnFields({ kind, form }: { kind: Draft["kind"]; form: Bound<OwnDraft> }) {
  if (kind === "stdio") return <EnvironmentField form={form} />;
  return (
    <>
      <HeadersField form={form} />
      <SwitchSetting
        form={form}
        name="hasLogin"
        hint="It then never uses the source’s. What you leave blank is taken from there."
      />
      {form.draft.hasLogin && <LoginFields form={partOf(form, "oauth")} />}
    </>
  );
}
