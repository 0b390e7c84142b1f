import { useToolsetReports, useToolsets } from "~/api/hooks";
import type { App, ImportedServer, ImportFate, SourceSettings } from "~/api/schema";
import { own } from "~/lib/records";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Field, Input, Select, Textarea } from "~/ui/form";
import { Row, Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";

import type { Mark } from "../form/marks";
import { SecretMarks } from "../form/SecretMarks";
import { whereIs } from "../parts";
import css from "../sources.module.css";
import type { Paste } from "./addition";
import { type Plan, settingsFor } from "./usePaste";

const EXAMPLE = `{
  "mcpServers": {
    "git": { "command": "uvx", "args": ["mcp-server-git"] }
  }
}`;

const APPS: [App | "", string][] = [
  ["", "Any app"],
  ["claude-desktop", "Claude Desktop"],
  ["claude-code", "Claude Code"],
  ["cursor", "Cursor"],
  ["vscode", "VS Code"],
  ["codex", "Codex"],
  ["gemini", "Gemini CLI"],
  ["windsurf", "Windsurf"],
  ["opencode", "OpenCode"],
  ["zed", "Zed"],
  ["copilot", "Copilot CLI"],
  ["antigravity", "Antigravity"],
];

interface Editing {
  paste: Paste;
  onPaste: (paste: Paste) => void;
}

export function PasteFields({
  plan,
  fault,
  ...editing
}: Editing & { plan?: Plan; fault: string | false }) {
  const { paste, onPaste } = editing;
  const servers = plan?.servers ?? [];
  const inputs = new Set([...Object.keys(paste.inputs), ...servers.flatMap((it) => it.inputs)]);
  const strays = Object.keys(paste.marks).filter(
    (name) => plan && !servers.some((it) => it.name === name),
  );
  return (
    <>
      <Field
        label="Another client’s MCP config"
        hint="All of it, a part, or one server from a README."
        error={fault}
      >
        <Textarea
          mono
          required
          rows={6}
          placeholder={EXAMPLE}
          value={paste.text}
          onValue={(text) => onPaste({ ...paste, text })}
        />
      </Field>
      <Field label="Written for" hint="Apps differ in how they write variables and timeouts.">
        <Select
          options={APPS}
          value={paste.app ?? ""}
          onValue={(app) => onPaste({ ...paste, app: app || undefined })}
        />
      </Field>
      {[...inputs].toSorted().map((id) => (
        <Field
          key={id}
          label={`Value for ${visible(id)}`}
          hint="The app would have asked you for it."
        >
          <Input
            mono
            value={own(paste.inputs, id) ?? ""}
            onValue={(value) => onPaste({ ...paste, inputs: { ...paste.inputs, [id]: value } })}
          />
        </Field>
      ))}
      {plan?.servers.map((server, index) => (
        <Server key={index} server={server} settings={settingsFor(plan, server)} {...editing} />
      ))}
      {strays.map((name) =>
        own(paste.marks, name)?.length ? (
          <Marks key={name} name={name} settings={{}} {...editing} />
        ) : null,
      )}
      {plan && servers.length > 0 && <Grants plan={plan} />}
    </>
  );
}

const FATES: Record<ImportFate, (source: string) => string> = {
  added: () => "new",
  merged: (source) => `the same as ${source}`,
  present: (source) => `already there as ${source}`,
  skipped: () => "skipped",
};

function Server({
  server,
  settings,
  ...editing
}: Editing & { server: ImportedServer; settings?: SourceSettings }) {
  const { name, fate, source, notes } = server;
  const { paste, onPaste } = editing;
  return (
    <Stack gap={8} className={css.card} role="group" aria-label={name}>
      <Row wrap>
        <strong className="grow wrap">{visible(name)}</strong>
        <Badge tone={fate === "added" ? "accent" : fate === "skipped" ? "amber" : "neutral"}>
          {FATES[fate](source ?? "")}
        </Badge>
      </Row>
      {settings && <code className="muted wrap">{whereIs({ settings })}</code>}
      {notes.map((note, index) => (
        <p key={index} className="wrap">
          <Message text={note} />
        </p>
      ))}
      {settings && (
        <>
          <Field label="Call it" hint={`Its tools will be ${source}.*`}>
            <Input
              placeholder={source ?? ""}
              value={own(paste.names, name) ?? ""}
              onValue={(next) => onPaste({ ...paste, names: { ...paste.names, [name]: next } })}
            />
          </Field>
          <Marks name={name} settings={settings} {...editing} />
        </>
      )}
    </Stack>
  );
}

function Marks({
  name,
  settings,
  paste,
  onPaste,
}: Editing & { name: string; settings: SourceSettings }) {
  const change = (marks: Mark[]) => onPaste({ ...paste, marks: { ...paste.marks, [name]: marks } });
  return <SecretMarks settings={settings} marks={own(paste.marks, name) ?? []} onMarks={change} />;
}

/** Who gets the new tools by the toolset that they go into. */
function Grants({ plan: { toolset, changesToolset, sources } }: { plan: Plan }) {
  const id = useToolsets().data?.find(({ name }) => name.toLowerCase() === toolset)?.id;
  const clients = useToolsetReports().get(id ?? "")?.clients ?? [];
  const hasNew = Object.keys(sources).length > 0;
  if (!hasNew && !changesToolset) return <p className="muted">There is nothing to add.</p>;
  return (
    <p className="muted wrap">
      The tools go into the toolset <strong>{toolset}</strong>
      {clients.length > 0 && `, which is granted to ${clients.join(", ")}`}.
      {hasNew && " Those of a new source that are off stay off, by a rule."}
    </p>
  );
}
