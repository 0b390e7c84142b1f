// Names what a change to a source affects, before it is made.

import type { ComponentProps } from "react";

import type { SourceClientImpact, SourceImpact } from "~/api/schema";
import type { Params } from "~/api/types";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { FormDialog } from "~/ui/Dialog";
import { Stack } from "~/ui/layout";
import { Loaded, Note } from "~/ui/states";

import { useImpact } from "./queries";

const MAX_NAMED_TOOLS = 8;

const list = new Intl.ListFormat("en-GB");

export const hasImpact = ({ clients, unasked, workflows }: SourceImpact) =>
  clients.length + unasked.length + workflows.length > 0;

/** `2 tools (look and peek) and its prompts` */
function describeTools(ids: string[]) {
  const names = ids.map((id) => id.slice(id.indexOf(".") + 1));
  const isStandIn = (name: string) => name === "@prompts" || name === "@resources";
  const tools = names.filter((name) => !isStandIn(name)).map(visible);
  const named =
    tools.slice(0, MAX_NAMED_TOOLS).join(", ") + (tools.length > MAX_NAMED_TOOLS ? ", …" : "");
  return list.format([
    ...(tools.length > 0 ? [`${count(tools.length, "tool")} (${named})`] : []),
    ...names.filter(isStandIn).map((name) => `its ${name.slice(1)}`),
  ]);
}

/** One sentence for all the clients that fare alike. */
function sentences(
  clients: SourceClientImpact[],
  key: "lost" | "gained" | "unasked",
  say: (tools: string) => string,
) {
  const affected = clients.filter((it) => it[key].length > 0);
  return [...Map.groupBy(affected, (it) => it[key].join("\n"))].map(([tools, alike]) => (
    <div key={tools} className="wrap">
      <strong>{list.format(alike.map(({ client }) => client))}</strong>{" "}
      {say(describeTools(tools.split("\n")))}
    </div>
  ));
}

export function Impact({ impact }: { impact: SourceImpact }) {
  const { clients, unasked, workflows } = impact;
  if (!hasImpact(impact)) return <p>No client or workflow can use its tools now.</p>;
  const losses = sentences(clients, "lost", (tools) => `will lose ${tools}.`);
  const gains = [
    ...sentences(clients, "unasked", (tools) => `can then use ${tools} without asking.`),
    ...sentences(clients, "gained", (tools) => `can then use ${tools}, with approval.`),
  ];
  return (
    <Stack gap={10}>
      {losses.length + workflows.length > 0 && (
        <Note tone="amber">
          <Stack gap={6}>
            {losses}
            {workflows.length > 0 && (
              <div className="wrap">
                {count(workflows.length, "workflow")} will stop working:{" "}
                <strong>{list.format(workflows.map(visible))}</strong>.
              </div>
            )}
          </Stack>
        </Note>
      )}
      {gains.length + unasked.length > 0 && (
        <Note tone="amber">
          <Stack gap={6}>
            {unasked.length > 0 && (
              <div className="wrap">
                {describeTools(unasked)} will run without asking, unless a rule says otherwise.
              </div>
            )}
            {gains.map((gain, index) => (
              <div key={index}>{gain}</div>
            ))}
          </Stack>
        </Note>
      )}
    </Stack>
  );
}

type DialogProps = ComponentProps<typeof FormDialog> & { change: Params<"source.impact"> };

/** A question that cannot be answered before it shows what `change` affects. */
export function ImpactDialog({ change, ...rest }: DialogProps) {
  const query = useImpact(change);
  return (
    <FormDialog danger disabled={!query.data} {...rest}>
      <Loaded query={query}>{(impact) => <Impact impact={impact} />}</Loaded>
    </FormDialog>
  );
}
