// What a workflow's code may reach: tools, hosts and secrets.

import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";

import { visible } from "~/lib/visible";
import { Badge, EffectBadge } from "~/ui/Badge";
import { IconButton } from "~/ui/Button";
import { Select } from "~/ui/form";
import { Row } from "~/ui/layout";

import { useEditor } from "../context";
import type { Host } from "../model/definition";
import { set } from "../model/edits";
import { useCatalog, useSecretNames } from "../queries";
import { ToolPicker } from "../ToolPicker";
import { AddByName, Group, RemoveButton } from "./parts";

function Declared(props: { name: string; onRemove: () => void; children?: ReactNode }) {
  return (
    <Row gap={4}>
      <code className="grow wrap">{visible(props.name)}</code>
      {props.children}
      <RemoveButton what={props.name} onClick={props.onRemove} />
    </Row>
  );
}

export function Tools() {
  const { definition, edit } = useEditor();
  const catalog = useCatalog().data;
  const [isPicking, setPicking] = useState(false);
  const tools = definition.tools ?? [];
  return (
    <Group
      title="Tools"
      hint="What code may reach with tools.call, besides the tools of its nodes. Granting the workflow grants these calls."
      action={<IconButton label="Declare a tool" icon={Plus} onClick={() => setPicking(true)} />}
    >
      {tools.map((id, index) => {
        const tool = catalog?.find((it) => it.id === id);
        return (
          <Declared
            key={index}
            name={id}
            onRemove={() => edit(set({ tools: tools.toSpliced(index, 1) }))}
          >
            {tool && <EffectBadge effect={tool.effect} />}
          </Declared>
        );
      })}
      {isPicking && (
        <ToolPicker
          onPick={({ id }) => edit(set({ tools: [...new Set([...tools, id])] }))}
          onClose={() => setPicking(false)}
        />
      )}
    </Group>
  );
}

const NETWORKS = ["private", "loopback", "link-local"];

export function Hosts() {
  const { definition, edit } = useEditor();
  const hosts = definition.hosts ?? [];
  const change = (next: Host[]) => edit(set({ hosts: next }));
  return (
    <Group
      title="Hosts"
      hint="What fetch may reach. A name must resolve to a public address, unless you choose another network."
    >
      {hosts.map((written, index) => {
        const entry = typeof written === "string" ? { host: written } : written;
        const network = entry.network ?? "";
        const place = (chosen: string) =>
          change(hosts.with(index, { ...entry, network: chosen || undefined }));
        return (
          <Declared
            key={index}
            name={entry.host}
            onRemove={() => change(hosts.toSpliced(index, 1))}
          >
            <Select
              aria-label={`Network of ${entry.host}`}
              value={network}
              options={[["", "default"], ...new Set([...NETWORKS, network].filter(Boolean))]}
              onValue={place}
            />
          </Declared>
        );
      })}
      <AddByName
        what="host"
        placeholder="api.example.com"
        onAdd={(host) => change([...hosts, host])}
      />
    </Group>
  );
}

export function Secrets() {
  const { definition, edit } = useEditor();
  const stored = useSecretNames().data;
  const secrets = definition.secrets ?? [];
  const change = (next: string[]) => edit(set({ secrets: [...new Set(next)] }));
  return (
    <Group
      title="Secrets"
      hint='Code reads one as secrets["NAME"]. Its value is never in the workflow.'
    >
      {secrets.map((name, index) => (
        <Declared key={index} name={name} onRemove={() => change(secrets.toSpliced(index, 1))}>
          {stored?.includes(name) === false && (
            <Badge tone="amber" title="Every call fails until this secret is given a value">
              no value
            </Badge>
          )}
        </Declared>
      ))}
      <AddByName
        what="secret"
        placeholder="TRACKER_TOKEN"
        options={stored?.filter((name) => !secrets.includes(name))}
        onAdd={(name) => change([...secrets, name])}
      />
    </Group>
  );
}
