// Names the clients that a change affects, before it is made.

import { type ReactNode, useState } from "react";

import type { Access } from "~/api/schema";
import { formatNumber } from "~/lib/format";
import { visible } from "~/lib/visible";
import { describeTools, isStandIn, listed } from "~/pages/tools/standIns";
import type { Labels } from "~/ui/errors";
import { ErrorNote, Loading, Note } from "~/ui/states";

import css from "./clients.module.css";
import type { ImpactQuery } from "./queries";

/** Of tools and of clients. The rest come on request. */
const MAX_NAMED = 5;

export function Impact({ impact, labels }: { impact: ImpactQuery; labels?: Labels }) {
  if (impact.error) return <ErrorNote error={impact.error} labels={labels} />;
  if (!impact.changes) return <Loading />;
  if (impact.changes.length === 0) return <p>No client loses or gains a tool.</p>;
  return <Changes impact={impact} />;
}

/** For an editor, where it has nothing to say until someone is affected. */
export function ImpactOfSaving({ impact }: { impact: ImpactQuery }) {
  return !!impact.changes?.length && <Changes impact={impact} lead="Once saved, " />;
}

/** Stays in sight below an editor. */
export function Foot({ children }: { children: ReactNode }) {
  return (
    <div className={css.foot} role="region" aria-label="About saving" tabIndex={0}>
      {children}
    </div>
  );
}

function Changes({ impact: { changes = [] }, lead }: { impact: ImpactQuery; lead?: string }) {
  return (
    <Note tone="amber">
      <ul className={css.impact} aria-label="Clients affected">
        {changes.flatMap(({ clients, lost, gained }) =>
          Object.entries({ lose: lost, gain: gained })
            .filter(
              ([, { tools, toolsets, sources }]) => tools.length + toolsets.length > 0 || sources,
            )
            .map(([verb, access]) => (
              <li key={`${verb} ${clients.join()}`}>
                {lead}
                <strong>
                  <Names names={clients} />
                </strong>{" "}
                {clients.length === 1 ? `${verb}s` : verb} <What {...access} />
              </li>
            )),
        )}
      </ul>
    </Note>
  );
}

function What({ tools, toolsets, sources }: Access) {
  const later = sources && `tools that ${visible(sources.join(" or "))} may offer later`;
  const sets = `the toolset${toolsets.length === 1 ? "" : "s"} ${visible(listed(toolsets))}`;
  const withSets = toolsets.length > 0 ? `, with ${sets}` : "";
  if (tools.length === 0)
    return later ? `${later}${withSets}.` : `${sets}, but no tool that exists now.`;
  const named = tools.filter((id) => !isStandIn(id));
  return (
    <>
      {describeTools(tools)}
      {later && ` and ${later}`}
      {withSets}
      {named.length > 0 ? (
        <>
          :{" "}
          <code>
            <Names names={named} />
          </code>
        </>
      ) : (
        "."
      )}
    </>
  );
}

function Names({ names }: { names: string[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? names : names.slice(0, MAX_NAMED);
  return (
    <>
      {visible(shown.join(", "))}
      {shown.length < names.length && " "}
      {shown.length < names.length && (
        <button type="button" className="link" onClick={() => setShowsAll(true)}>
          and {formatNumber(names.length - shown.length)} more
        </button>
      )}
    </>
  );
}
