import { useState } from "react";

import type { SupposedTool } from "~/api/schema";
import { count } from "~/lib/format";
import { search } from "~/lib/search";
import { visible } from "~/lib/visible";
import { EffectBadge } from "~/ui/Badge";
import { Button } from "~/ui/Button";
import { SearchInput, Select } from "~/ui/form";
import { Row, Section } from "~/ui/layout";

import type { Bound } from "../form/controls";
import { EFFECTS } from "../form/draft";
import { readPairs, withPair } from "../form/lines";
import css from "../sources.module.css";

const SHOWN_AT_ONCE = 15;

interface Props {
  form: Bound;
  /** As the gateway would judge them under the draft. */
  tools: SupposedTool[];
}

/** Each choice is one line of the draft's effects, which can also be edited as text. */
export function Effects({ form: { draft, disabled, onDraft }, tools }: Props) {
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(SHOWN_AT_ONCE);
  const chosen = new Map(readPairs(draft.effects, "="));
  const found = search(tools, query, (tool) => tool.name);
  const teller = draft.profile ? "The profile" : "The source";
  const row = ({ name, pattern, effect, claimed }: SupposedTool) => {
    const key = chosen.has(name) ? name : pattern;
    // A tool that writes files cannot pass for a read.
    const effects = EFFECTS.filter(
      (it) => it !== "read" || draft.kind !== "files" || claimed === it,
    );
    return (
      <li key={name} aria-label={name}>
        <div className="grow wrap">
          <code>{visible(name)}</code>
          <p className="muted small">
            {claimed === "unknown" ? `${teller} does not say` : `${teller} says ${claimed}`}
          </p>
        </div>
        <EffectBadge effect={effect} />
        <Select
          aria-label={`Effect of ${visible(name)}`}
          options={[["", "Not set"], ...effects]}
          disabled={disabled}
          value={chosen.get(key) ?? ""}
          onValue={(choice) =>
            onDraft({ ...draft, effects: withPair(draft.effects, " = ", [key, choice]) })
          }
        />
      </li>
    );
  };
  return (
    <Section
      title="Effects"
      hint={`A tool’s effect decides whether it asks, and which toolsets have it. What you set overrides what ${teller.toLowerCase()} says.`}
    >
      {tools.length === 0 && <p className="muted">Its tools appear here once it runs.</p>}
      {tools.length > SHOWN_AT_ONCE && (
        <Row>
          <SearchInput label="Search tools" value={query} onValue={setQuery} />
        </Row>
      )}
      {found.length > 0 && (
        <ul className={css.effects} aria-label="Effects">
          {found.slice(0, limit).map(row)}
        </ul>
      )}
      {found.length > limit && (
        <Row>
          <Button data-repeats onClick={() => setLimit(limit * 4)}>
            Show more
          </Button>
          <span className="muted">{count(found.length - limit, "more tool")}</span>
        </Row>
      )}
    </Section>
  );
}
