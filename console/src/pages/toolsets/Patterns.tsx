import { Minus, Plus, X } from "lucide-react";
import { useMemo } from "react";

import { useReach } from "~/api/hooks";
import type { Tool, ToolsetEntry, ToolsetPreview } from "~/api/schema";
import { count } from "~/lib/format";
import { useDebounced } from "~/lib/hooks";
import { visible } from "~/lib/visible";
import { describeTools, isStandIn } from "~/pages/tools/standIns";
import { Badge } from "~/ui/Badge";
import { Button, IconButton } from "~/ui/Button";
import { Field, Form, Select, SuggestInput } from "~/ui/form";
import { Row, Section } from "~/ui/layout";

import { namesOneOf } from "./switches";
import css from "./toolsets.module.css";
import type { Typed, TypedPattern } from "./useTypedPattern";

const EFFECTS: [permissions: string, label: string][] = [
  ["", "any effect"],
  ["read", "reads"],
  ["read,write", "reads, writes"],
  ["write", "writes"],
  ["execute", "executes"],
];

const EVERYTHING: ToolsetEntry = { toolId: "*", enabled: true };

/** Beyond this many, the switches show the exceptions better than a list. */
const MAX_NAMED = 3;

interface Props {
  entries: ToolsetEntry[];
  preview?: ToolsetPreview;
  pattern: TypedPattern;
  catalog: Tool[];
  readOnly: boolean;
  onChange: (entries: ToolsetEntry[]) => void;
}

export function Patterns({ entries, preview, pattern, catalog, readOnly, onChange }: Props) {
  // Like a glob, a stand-in covers what appears later.
  const isSingle = namesOneOf(preview?.switches.filter(({ id }) => !isStandIn(id)) ?? []);
  const patterns = entries.filter((entry) => !isSingle(entry) && entry !== pattern.entry);
  const place = entries.findLastIndex((entry) => !isSingle(entry)) + 1;
  if (readOnly && patterns.length === 0) return null;
  return (
    <Section title="Patterns" hint="Globs and tags also cover tools that appear later.">
      {patterns.length > 0 && (
        <ul className={css.patterns} aria-label="Patterns">
          {patterns.map((entry, index) => (
            <li key={index}>
              <Pattern {...entry} />
              {preview?.unmatched.includes(entry.toolId) && <Badge tone="amber">no match</Badge>}
              {!readOnly && (
                <IconButton
                  label={`Remove ${entry.toolId}`}
                  icon={X}
                  onClick={() => onChange(entries.filter((other) => other !== entry))}
                />
              )}
            </li>
          ))}
        </ul>
      )}
      {!readOnly && (
        <NewPattern
          catalog={catalog}
          pattern={pattern}
          onType={(change) => onChange(pattern.type(change, place))}
        />
      )}
    </Section>
  );
}

function Pattern({ toolId, enabled, permissions, except = [] }: ToolsetEntry) {
  const exceptions = except.length > MAX_NAMED ? count(except.length, "tool") : except.join(", ");
  return (
    <>
      {enabled ? (
        <Plus color="var(--green)" aria-label="Grants" />
      ) : (
        <Minus color="var(--red)" aria-label="Withholds" />
      )}
      <span className="grow wrap">
        <code>{visible(toolId)}</code>{" "}
        <span className="muted small">
          {permissions && visible(permissions.join(", ") || "no effects")}
          {exceptions && visible(` except ${exceptions}`)}
        </span>
      </span>
    </>
  );
}

interface NewPatternProps extends Pick<Props, "catalog" | "pattern"> {
  onType: (change: Partial<Typed>) => void;
}

function NewPattern({ catalog, pattern: { typed, entry, finish }, onType }: NewPatternProps) {
  const offered = useMemo(
    () => [...new Set(catalog.flatMap(({ source, tags }) => [`${source}.*`, ...tags]))],
    [catalog],
  );
  // What withholds is read more widely than what grants, so it is tried against a grant of all.
  const trial = useDebounced(!entry ? [] : entry.enabled ? [entry] : [EVERYTHING, entry]);
  const reach = useReach(trial);
  const isGrant = trial.length === 1;
  const switches = entry && !reach.isPlaceholderData ? reach.data?.switches : undefined;
  const matched = switches?.filter(({ isOn }) => isOn === isGrant).map(({ id }) => id);
  const meant = catalog.find(({ advertisedName }) => advertisedName === entry?.toolId);
  const hint =
    matched?.length === 0 && meant
      ? `Matches nothing. Did you mean ${visible(meant.id)}?`
      : trial.length > 0 && matched && `Matches ${describeTools(matched)}`;
  return (
    <Form className={css.newPattern} onSubmit={finish}>
      <Field label="New pattern" hint={entry && (hint || "…")}>
        <SuggestInput
          mono
          maxLength={300}
          placeholder="git.*"
          options={offered}
          value={typed.text}
          onValue={(text) => onType({ text })}
        />
      </Field>
      <Row wrap>
        <Select
          aria-label="Grant or withhold"
          options={["Grant", "Withhold"]}
          value={typed.action}
          onValue={(action) => onType({ action })}
        />
        <Select
          aria-label="Effects"
          options={EFFECTS}
          value={typed.effects}
          onValue={(effects) => onType({ effects })}
        />
        <span className="grow" />
        <Button type="submit" disabled={!entry}>
          Add
        </Button>
      </Row>
    </Form>
  );
}
