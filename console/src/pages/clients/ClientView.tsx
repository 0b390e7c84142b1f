import { EyeOff } from "lucide-react";

import type { Client } from "~/api/schema";
import { ToolList } from "~/pages/tools/ToolList";
import { LinkButton } from "~/ui/Button";
import { Empty, Loaded } from "~/ui/states";

import { useClientTools } from "./queries";
import { useWhyNothing } from "./useWhyNothing";

/** The tools that a client reaches, under the names that it knows, and what a call would meet. */
export function ClientView({ client }: { client: Client }) {
  const { name, settings } = client;
  const isListed = (settings.mode ?? "static") === "static";
  const why = useWhyNothing(client);
  const toSettings = <LinkButton to="?view=settings">See its access</LinkButton>;
  return (
    <Loaded query={useClientTools(name)}>
      {(tools) =>
        tools.length > 0 ? (
          <ToolList
            tools={tools}
            client={name}
            note={!isListed && `reached through ${settings.mode ?? ""} mode`}
          />
        ) : (
          <Empty icon={EyeOff} title={`${name} sees no tools`} action={toSettings}>
            {why ?? "Its toolsets hold none, or only ones that are hidden or whose source is off."}
          </Empty>
        )
      }
    </Loaded>
  );
}
