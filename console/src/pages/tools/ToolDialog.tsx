import { Play, SlidersHorizontal } from "lucide-react";
import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import { useClients, usePendingApprovals, useSources, useTools } from "~/api/hooks";
import type { Source, Tool } from "~/api/schema";
import { useUnsaved } from "~/api/unsaved";
import { isObject, parseObject, prettyJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { SESSION_FOLDER } from "~/pages/sources/form/draft";
import { Badge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { Segmented } from "~/ui/choices";
import { JsonView, PlainText } from "~/ui/code";
import { Dialog } from "~/ui/Dialog";
import { FolderField } from "~/ui/FolderField";
import { Field, Select, Textarea } from "~/ui/form";
import { Row, Section } from "~/ui/layout";
import { ErrorNote, Loaded, Note } from "~/ui/states";

import { ToolBadges } from "./parts";
import { argumentsOf, fieldsOf, SchemaForm } from "./SchemaForm";
import { ShapeDialog } from "./shaping/ShapeDialog";
import { ShapeSummary } from "./shaping/ShapeSummary";
import { isStandIn, kindsAmong } from "./standIns";
import css from "./tools.module.css";

const VIEWS = { form: "Form", json: "JSON", definition: "Definition" };

interface Typed {
  texts: [name: string, text: string][];
  /** Once the JSON is edited, it is what is sent, until the form is edited again. */
  json?: string;
}

interface Props {
  tool: Tool;
  /** Whom to call it as, at first. */
  client?: string;
  onClose: () => void;
}

export function ToolDialog(props: Props) {
  const { tool, onClose } = props;
  if (!isStandIn(tool.id)) return <CallDialog {...props} />;
  return (
    <Dialog title={visible(tool.id)} onClose={onClose}>
      <p>
        This is no tool to run. It stands for all the {kindsAmong([tool.id])} of {tool.source}:
        toolsets grant them, and rules judge them, under this name.
      </p>
    </Dialog>
  );
}

/** A tool's description and definition, and a form to call it with. */
function CallDialog({ tool: opened, client: preferred, onClose }: Props) {
  const can = useCan();
  const mayCall = can("tool.call");
  const call = useAction("tool.call");
  const clients = useClients().data?.map(({ name }) => name);
  const [chosen, setChosen] = useState(preferred);
  const client = chosen ?? clients?.[0];
  const siblings = useTools({ source: opened.source, definitions: true });
  // Shaping changes it while this is open.
  const defined = siblings.data?.find(({ id }) => id === opened.id);
  const tool = defined ?? opened;
  const { definition } = tool;
  const fields = fieldsOf(isObject(definition) ? definition.inputSchema : null);

  const [view, setView] = useState<keyof typeof VIEWS>(mayCall ? "form" : "definition");
  const [typed, keep] = useUnsaved<Typed>(`try:${tool.id}`, { isPrivate: true });
  const [texts, json] = [new Map(typed?.texts), typed?.json];
  const fromForm = argumentsOf(fields, texts);
  const parsed = json === undefined ? fromForm : parseObject(json);
  // A form that has not loaded looks like one that needs no arguments.
  const given = siblings.data && parsed.value;
  // One for all tools, since a person tries several in the same project.
  const [folder = "", keepFolder] = useUnsaved<string>("folder to try in", { isPrivate: true });
  const source = useSources().data?.find(({ name }) => name === tool.source);
  const [isShaping, setShaping] = useState(false);
  // A workflow has no source, and so no shape.
  const shapeable = source && defined && { source, tool: defined };
  const run = () => {
    if (!client || !given) return;
    call.run({ client, tool: tool.id, arguments: given, folder: folder.trim() || undefined });
  };

  if (shapeable && isShaping)
    return <ShapeDialog {...shapeable} onClose={() => setShaping(false)} />;

  const actions = mayCall && (
    <>
      {client ? (
        <Select
          aria-label="Call as"
          options={(clients ?? [client]).map((it) => [it, `As ${it}`] as const)}
          value={client}
          onValue={setChosen}
        />
      ) : (
        <p className="muted grow">{clients && "Calls are made as a client, so add one first."}</p>
      )}
      <Button
        type="submit"
        variant="primary"
        icon={Play}
        busy={call.isPending}
        disabled={!client || !given}
      >
        Run
      </Button>
    </>
  );
  return (
    <Dialog title={visible(tool.id)} wide actions={actions} onSubmit={run} onClose={onClose}>
      {tool.description && (
        <p className={css.description} tabIndex={0}>
          {visible(tool.description)}
        </p>
      )}
      <Row wrap gap={6}>
        <ToolBadges tool={tool} />
        {tool.tags.map((tag) => (
          <Badge key={tag}>#{visible(tag)}</Badge>
        ))}
        <span className="grow" />
        {shapeable && can("source.update") && (
          <Button icon={SlidersHorizontal} onClick={() => setShaping(true)}>
            Shape
          </Button>
        )}
        {mayCall && <Segmented label="View" options={VIEWS} value={view} onValue={setView} />}
      </Row>
      {shapeable && <ShapeSummary {...shapeable} />}
      <Loaded query={siblings}>
        {() => (
          <>
            {view === "form" && json !== undefined && (
              <Note>The JSON is what is sent, until you edit a field here.</Note>
            )}
            {view === "form" && (
              <SchemaForm
                fields={fields}
                texts={texts}
                onTexts={(next) => keep({ texts: [...next] })}
              />
            )}
            {view === "json" && (
              <Field label="Arguments" error={parsed.error}>
                <Textarea
                  mono
                  rows={6}
                  value={json ?? prettyJson(fromForm.value ?? {})}
                  onValue={(next) => keep({ texts: [...texts], json: next })}
                />
              </Field>
            )}
            {view === "definition" ? (
              <JsonView label="Definition" value={definition} />
            ) : (
              <FolderField
                value={folder}
                isExpected={Boolean(source && needsFolder(source))}
                onValue={keepFolder}
              />
            )}
          </>
        )}
      </Loaded>
      {(call.isPending || call.data?.pendingApproval) && <Held client={client} tool={tool.id} />}
      <ErrorNote error={call.error} />
      {call.data && <CallResult result={call.data.result} />}
    </Dialog>
  );
}

const needsFolder = ({ perSession, settings: { fixed, tools } }: Source) =>
  perSession || JSON.stringify([fixed, tools]).includes(SESSION_FOLDER);

/** A trial goes through the gate like any call, so it can be held too. */
function Held({ client, tool }: { client?: string; tool: string }) {
  const held = usePendingApprovals().data?.findLast(
    (it) => it.client === client && it.tool === tool,
  );
  return (
    held && (
      <Note tone="amber">
        This call waits for approval.{" "}
        <a className="link" href={`#/approvals/${held.id}`} target="_blank">
          Decide in a new tab
        </a>
      </Note>
    )
  );
}

function CallResult({ result }: { result: unknown }) {
  const { content, isError } = isObject(result) ? result : {};
  const [view, setView] = useState<"text" | "json">("text");
  const blocks: unknown[] = Array.isArray(content) ? content : [];
  const text = blocks
    .flatMap((it) => (isObject(it) && typeof it.text === "string" ? [it.text] : []))
    .join("\n");
  return (
    <Section
      title={
        <Row>
          Result{" "}
          {isError === true ? <Badge tone="red">error</Badge> : <Badge tone="green">ok</Badge>}
        </Row>
      }
      actions={
        text && (
          <Segmented
            label="Result as"
            options={{ text: "Text", json: "JSON" }}
            value={view}
            onValue={setView}
          />
        )
      }
    >
      {text && view === "text" ? (
        <PlainText label="Result" text={text} />
      ) : (
        <JsonView label="Result" value={result} />
      )}
    </Section>
  );
}
