import { EyeOff } from "lucide-react";

import { useTools } from "~/api/hooks";
import type { Client } from "~/api/schema";
import { ToolList } from "~/pages/tools/ToolList";
import { Empty, Loaded } from "~/ui/states";

/** The tools that a client reaches, under the names that it knows, and what a call would meet. */
export function ClientView({ client: { name, settings } }: { client: Client }) {
  const isListed = (settings.mode ?? "static") === "static";
  return (
    <Loaded query={useTools({ client: name })}>
      {(tools) =>
        tools.length > 0 ? (
          <ToolList
            tools={tools}
            client={name}
            note={!isListed && `reached through ${settings.mode ?? ""} mode`}
          />
        ) : (
          <Empty icon={EyeOff} title={`${name} sees no tools`}>
            It is granted no toolset, or only ones that hold nothing yet.
          </Empty>
        )
      }
    </Loaded>
  );
}
