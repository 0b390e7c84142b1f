import { useMethod } from "~/api/gateway";
import { useToolsets } from "~/api/hooks";
import { LinkButton } from "~/ui/Button";
import { Note } from "~/ui/states";

/** Says so if apps are connected and none of them has `tools`, which is an id or a glob. */
export function NoAppNote({ tools }: { tools: string }) {
  const apps = useMethod("client.apps", { tools }).data?.apps ?? [];
  const toolsets = useToolsets().data ?? [];
  if (apps.length === 0 || apps.some((app) => app.hasTools)) return null;
  const only = apps.length === 1 && toolsets.find(({ name }) => name === apps[0]?.toolset);
  const action = only ? (
    <LinkButton to={`/toolsets/${encodeURIComponent(only.id)}`}>Open toolset</LinkButton>
  ) : (
    <LinkButton to="/toolsets">See toolsets</LinkButton>
  );
  const places = apps.map(({ client, toolset }) => toolset ?? `a toolset of ${client}`);
  return (
    <Note action={action}>
      No connected app has this yet. To give it to one, switch it on in {places.join(" or ")}.
    </Note>
  );
}
