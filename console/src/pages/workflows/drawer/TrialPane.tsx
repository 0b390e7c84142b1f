import { CircleAlert, CircleCheck, FlaskConical, Play, Square, TriangleAlert } from "lucide-react";
import { useEffect, useRef } from "react";

import type { Fault, NodeTrace, Trace } from "~/api/schema";
import { count, formatDuration } from "~/lib/format";
import { isObject } from "~/lib/json";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { JsonView, PlainText } from "~/ui/code";
import { FolderField } from "~/ui/FolderField";
import { Field, Form } from "~/ui/form";
import { Row, Section, Stack } from "~/ui/layout";
import { Empty, ErrorNote, Note } from "~/ui/states";

import { NOTHING, only, useEditor } from "../context";
import { hasRun, markText, RunStatus } from "../marks";
import { member, nameOf, titleAt } from "../model/definition";
import { withMember } from "../model/edits";
import { argumentSchema } from "../model/nodes";
import { useCatalog } from "../queries";
import { MODIFIER } from "../useShortcuts";
import type { Trial } from "../useTrial";
import { shapeHint, ValueInput } from "../ValueInput";
import css from "./drawer.module.css";

export function TrialPane({ trial, faults }: { trial: Trial; faults: Fault[] }) {
  const { selection } = useEditor();
  const { trace } = trial;
  const shown = trace?.nodes.find(({ node }) => node === selection.nodes[0]);
  return (
    <div className={css.trial}>
      <div className={css.side}>
        <Arguments trial={trial} faults={faults} />
        {trace && <Steps trace={trace} shown={shown} />}
      </div>
      <div className={css.detail} role="group" aria-label="Outcome" tabIndex={0}>
        <ErrorNote error={trial.refusal} labels={{ definition: "The workflow" }} />
        {trace && !trial.isCurrent && <Note>The graph has changed since this run.</Note>}
        {trace?.whyEmpty && <Note tone="amber">{visible(trace.whyEmpty)}</Note>}
        {trace && (shown ? <Step trace={trace} run={shown} /> : <Result trace={trace} />)}
        {trial.state === "running" && <Note>Running…</Note>}
        {trial.state === "stopped" && (
          <Note tone="amber">You stopped the run. The calls that it had made are not undone.</Note>
        )}
        {!trial.state && (
          <Empty icon={FlaskConical} title="Try it before you save">
            Its calls are real and are logged. A block still holds, and you approve what asks by
            running it, unless nobody here may approve their own calls.
          </Empty>
        )}
      </div>
    </div>
  );
}

function Arguments({ trial, faults }: { trial: Trial; faults: Fault[] }) {
  const { parameters, values, setValues } = trial;
  const { definition } = useEditor();
  const catalog = useCatalog().data ?? [];
  const isRunning = trial.state === "running";
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("textarea, button")?.focus(), []);
  return (
    <Form
      ref={form}
      className={css.arguments}
      aria-label="Test arguments"
      data-own-undo
      onSubmit={trial.run}
    >
      {parameters.map((field) => {
        const name = nameOf(field);
        return (
          <Field
            key={name}
            label={<code>{visible(name)}</code>}
            optional={Boolean(field.optional)}
            hint={shapeHint(field, argumentSchema(definition, catalog, name))}
          >
            <ValueInput
              title={visible(field.description ?? "")}
              field={field}
              value={member(values, name)}
              onValue={(value, text) =>
                setValues(withMember(values, name, text === "" ? undefined : value))
              }
            />
          </Field>
        );
      })}
      <Row>
        <Button type="submit" icon={Play} busy={isRunning} disabled={faults.length > 0}>
          Run
        </Button>
        {isRunning && (
          <Button icon={Square} onClick={trial.stop}>
            Stop
          </Button>
        )}
        <span className="muted small">
          {faults.length > 0 ? (
            `Mend ${count(faults.length, "fault")} first.`
          ) : (
            <span className="wide-only">{MODIFIER}Enter</span>
          )}
        </span>
      </Row>
      <FolderField value={trial.folder} onValue={trial.setFolder} />
    </Form>
  );
}

function Steps({ trace, shown }: { trace: Trace; shown: NodeTrace | undefined }) {
  const { definition, select } = useEditor();
  return (
    <ol className={css.steps} aria-label="Steps">
      <li>
        <button className={css.row} aria-current={!shown} onClick={() => select(NOTHING)}>
          <Verdict trace={trace} />
          <span className="muted numeric">{formatDuration(trace.durationMs)}</span>
        </button>
      </li>
      {trace.nodes.map((run) => (
        <li key={run.node}>
          <button
            className={css.row}
            aria-current={run === shown}
            onClick={() => select(only(run))}
          >
            <span className="grow truncate">{visible(titleAt(definition, run.node))}</span>
            <RunStatus run={run} />
          </button>
        </li>
      ))}
    </ol>
  );
}

function Verdict({ trace: { error, whyEmpty } }: { trace: Trace }) {
  const [Icon, color, word] = error
    ? [CircleAlert, "red", "Failed"]
    : whyEmpty
      ? [TriangleAlert, "amber", "No result"]
      : [CircleCheck, "green", "Result"];
  return (
    <>
      <Icon color={`var(--${color})`} />
      <strong className="grow">{word}</strong>
    </>
  );
}

function Result({ trace: { error, output, whyEmpty } }: { trace: Trace }) {
  const { definition, select } = useEditor();
  if (whyEmpty) return null;
  if (!error) return <Value title="Result" value={output} />;
  const show = error.node && <Button onClick={() => select(only(error))}>Show</Button>;
  return (
    <Note tone="red" action={show}>
      {error.node && <strong>{visible(titleAt(definition, error.node))}. </strong>}
      {markText(error)}
    </Note>
  );
}

function Step({ trace: { error }, run }: { trace: Trace; run: NodeTrace }) {
  const lines = run.logs.map(({ level, text }) => (level === "log" ? text : `[${level}] ${text}`));
  return (
    <>
      {error?.node === run.node && <Note tone="red">{markText(error)}</Note>}
      {!hasRun(run) && (
        <Note>
          {run.status === "skipped"
            ? "An edge that it needs was closed."
            : "The run ended before its turn."}
        </Note>
      )}
      {run.truncated && <Note tone="amber">Some values or lines were too large to keep.</Note>}
      <div className={css.values}>
        <Value title="Inputs" value={run.inputs} />
        <Value title="Outputs" value={run.outputs} />
      </div>
      {lines.length > 0 && (
        <Section title="Logs">
          <PlainText label="Logs" text={lines.join("\n")} />
        </Section>
      )}
    </>
  );
}

const isProse = (entry: [string, unknown]): entry is [string, string] =>
  typeof entry[1] === "string" && entry[1].includes("\n");

/** As JSON, except that a member with several lines of text is set out as those lines. */
function Value({ title, value }: { title: string; value: unknown }) {
  if (value === undefined) return null;
  const members = isObject(value) ? Object.entries(value) : [];
  const prose = members.filter(isProse);
  const rest = members.filter((entry) => !isProse(entry));
  return (
    <Section title={title}>
      {prose.length === 0 && <JsonView label={title} value={value} />}
      {prose.length > 0 && rest.length > 0 && (
        <JsonView label={title} value={Object.fromEntries(rest)} />
      )}
      {prose.map(([name, text]) => (
        <Stack key={name} gap={4}>
          <code className="muted wrap">{visible(name)}</code>
          <PlainText label={name} text={text} />
        </Stack>
      ))}
    </Section>
  );
}
