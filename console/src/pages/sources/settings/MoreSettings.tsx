import { count } from "~/lib/format";
import { FieldRow } from "~/ui/form";
import { Section } from "~/ui/layout";

import { type Bound, Fold, SwitchSetting, TextSetting } from "../form/controls";
import { type Amount, AMOUNTS } from "../form/draft";
import { KindFold } from "../form/KindFold";
import { LABELS } from "../form/labels";
import { readPairs } from "../form/lines";
import { OwnSettings } from "./OwnSettings";

export function MoreSettings({ form }: { form: Bound }) {
  const { draft } = form;
  const isServer = draft.kind !== "files";
  const tags = new Set(readPairs(draft.tags, "=").map(([tag]) => tag));
  const effects = readPairs(draft.effects, "=").length;
  const amount = (name: Amount, usual: string, hint: string) => (
    <TextSetting form={form} name={name} inputMode="decimal" placeholder={usual} hint={hint} />
  );
  return (
    <Section title="More">
      <div>
        <KindFold form={form} />
        <Fold
          title="Time and load"
          form={form}
          keys={[...AMOUNTS]}
          summary={[...AMOUNTS, "lazy" as const]
            .filter((key) => draft[key])
            .map((key) => LABELS[key])
            .join(", ")}
        >
          <FieldRow>
            {amount(
              "timeout_seconds",
              "300",
              "Seconds that one call may run. A task has a day, unless this is set.",
            )}
            {amount(
              "start_timeout_seconds",
              draft.kind === "stdio" ? "180" : "30",
              "Seconds to start and list its tools.",
            )}
          </FieldRow>
          {isServer && (
            <>
              <SwitchSetting
                form={form}
                name="lazy"
                hint="It stops when it is idle, and loses whatever it held in memory."
              />
              <FieldRow>
                {amount(
                  "idle_seconds",
                  (draft.per_client || draft.per_session) && !draft.lazy ? "3600" : "300",
                  draft.per_session && !draft.lazy
                    ? "Seconds from a session’s last call until its own stops. If blank, never while its toolcrib stdio runs."
                    : "Seconds from its last call until it stops, if it is started when needed or for each caller.",
                )}
                {amount("max_concurrent_calls", "256", "Further calls wait for a place.")}
              </FieldRow>
            </>
          )}
        </Fold>
        <Fold
          title="Names, tags and patterns"
          form={form}
          keys={["tags", "effects"]}
          summary={[
            tags.size && count(tags.size, "tag"),
            effects && count(effects, "effect"),
            !draft.prefix && "No prefix",
          ]
            .filter(Boolean)
            .join(", ")}
        >
          <SwitchSetting
            form={form}
            name="prefix"
            hint="In the names that agents see. Toolsets and rules are not affected."
          />
          <TextSetting
            form={form}
            name="tags"
            lines
            placeholder="web-search = search_*"
            hint="A tag, “=” and a tool’s name or a pattern, one to a line. Toolsets and rules can select by tag."
          />
          <TextSetting
            form={form}
            name="effects"
            lines
            placeholder="get_* = read"
            hint="A tool’s name or a pattern, “=” and an effect, one to a line. A name beats a pattern, and a pattern also covers later tools."
          />
        </Fold>
        {isServer && <OwnSettings form={form} />}
      </div>
    </Section>
  );
}
