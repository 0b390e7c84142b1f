import type { ToolShape } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Facts } from "~/ui/layout";

import css from "./shaping.module.css";

interface Props {
  shape: ToolShape;
  /** The arguments that it gets from its source, unless it fixes them itself. */
  shared?: Record<string, unknown>;
}

/** What the config makes of a tool. */
export function ShapeFacts({ shape: { name, description, fixed = {} }, shared }: Props) {
  const lines = Object.entries({ ...shared, ...fixed }).map(([argument, value]) => (
    <p key={argument}>
      <code className={css.exact}>{visible(`${argument} = ${JSON.stringify(value)}`)}</code>
      {!Object.hasOwn(fixed, argument) && <span className="muted"> for every tool</span>}
    </p>
  ));
  return (
    <Facts
      facts={{
        "Renamed to": name && <code>{visible(name)}</code>,
        "Described as": description && <span className={css.exact}>{visible(description)}</span>,
        Fixed: lines.length > 0 && lines,
      }}
    />
  );
}
