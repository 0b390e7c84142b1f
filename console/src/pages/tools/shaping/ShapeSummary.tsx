import type { Source, Tool } from "~/api/schema";
import { own } from "~/lib/records";
import { visible } from "~/lib/visible";
import { Stack } from "~/ui/layout";

import { argumentsOf, ownNameOf } from "./arguments";
import { sharedWith } from "./draft";
import { ShapeFacts } from "./ShapeFacts";
import css from "./shaping.module.css";

/** How a tool is shaped, if it is. The tool must have been listed with its definitions. */
export function ShapeSummary({ source: { settings }, tool }: { source: Source; tool: Tool }) {
  const shape = own(settings.tools, ownNameOf(tool));
  const shared = sharedWith(
    settings,
    argumentsOf(tool).map(({ name }) => name),
  );
  if (!shape && Object.keys(shared).length === 0) return null;
  return (
    <Stack gap={8} className={css.summary} role="group" aria-label="Shape">
      <p>
        <strong>Shaped.</strong>{" "}
        {tool.advertisedName && (
          <span className="muted wrap">
            Agents call it <code>{visible(tool.advertisedName)}</code>.
          </span>
        )}
      </p>
      <ShapeFacts
        shape={{ ...shape, description: shape?.description && "The text above" }}
        shared={shared}
      />
    </Stack>
  );
}
