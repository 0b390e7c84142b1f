import { Minus, Plus, X } from "lucide-react";
import { useMemo, useState } from "react";

import { useReach } from "~/api/hooks";
import type { Tool, ToolsetEntry } from "~/api/schema";
import { count } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { visible } from "~/lib/visible";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Field, Form, Select, SuggestInput } from "~/ui/form";
import { Row, Section } from "~/ui/layout";

import css from "./toolsets.module.css";
import type { Selection } from "./useSelection";

const EFFECTS = [
  ["", "any effect"],
  ["read", "reads"],
  ["read,write", "reads, writes"],
  ["write", "writes"],
  ["execute", "executes"],
] as const;

interface Props {
  selection: Selection;
  catalog: Tool[];
  readOnly: boolean;
}

export function Patterns({
  selection: { patterns, unmatched, setPatterns },
  catalog,
  readOnly,
}: Props) {
  if (readOnly && patterns.length === 0) return null;
  return (
    <Section title="Patterns" hint="Globs and tags also cover tools that appear later.">
      {patterns.length > 0 && (
        <ul className={css.patterns} aria-label="Patterns">
          {patterns.map(({ toolId, enabled, permissions }, index) => (
            <li key={index}>
              {enabled ? (
                <Plus color="var(--green)" aria-label="Grants" />
              ) : (
                <Minus color="var(--red)" aria-label="Withholds" />
              )}
              <span className="grow wrap">
                <code>{visible(toolId)}</code>{" "}
                <span className="muted small">
                  {permissions && visible(permissions.join(", ") || "no effects")}
                </span>
              </span>
              {unmatched.has(toolId) && <Badge tone="amber">no match</Badge>}
              {!readOnly && (
                <IconButton
                  label={`Remove ${toolId}`}
                  icon={X}
                  onClick={() => setPatterns(patterns.toSpliced(index, 1))}
                />
              )}
            </li>
          ))}
        </ul>
      )}
      {!readOnly && (
        <NewPattern catalog={catalog} onAdd={(entry) => setPatterns([...patterns, entry])} />
      )}
    </Section>
  );
}

function NewPattern({ catalog, onAdd }: { catalog: Tool[]; onAdd: (entry: ToolsetEntry) => void }) {
  const [text, setText] = useState("");
  const [action, setAction] = useState<"Grant" | "Withhold">("Grant");
  const [effects, setEffects] = useState("");
  const offered = useMemo(
    () => [...new Set(catalog.flatMap(({ source, tags }) => [`${source}.*`, ...tags]))],
    [catalog],
  );
  const toolId = text.trim();
  const permissions = effects ? effects.split(",") : undefined;
  const settled = useDebounced(toolId);
  const matches = useReach(settled ? [{ toolId: settled, enabled: true, permissions }] : []).data;
  const add = () => {
    onAdd({ toolId, enabled: action === "Grant", permissions });
    setText("");
  };
  return (
    <Form className={css.newPattern} onSubmit={add}>
      <Field
        label="New pattern"
        hint={toolId && matches && `Matches ${count(matches.tools.length, "tool")}`}
      >
        <SuggestInput mono placeholder="git.*" options={offered} value={text} onValue={setText} />
      </Field>
      <Row>
        <Select
          aria-label="Grant or withhold"
          options={["Grant", "Withhold"]}
          value={action}
          onValue={setAction}
        />
        <Select aria-label="Effects" options={EFFECTS} value={effects} onValue={setEffects} />
        <span className="grow" />
        <Button type="submit" disabled={!toolId}>
          Add
        </Button>
      </Row>
    </Form>
  );
}
