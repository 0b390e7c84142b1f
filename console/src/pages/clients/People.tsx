import type { Client } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Facts, Section } from "~/ui/layout";

/** Whether the gateway knows who makes this client's calls. */
export const hasSubjects = ({ settings }: Client) => Boolean(settings.claims ?? settings.owner);

export function People({ client: { settings } }: { client: Client }) {
  const claims = Object.entries(settings.claims ?? {}).map(([name, values]) => (
    <p key={name}>
      <code>{visible(name)}</code> has {visible([values].flat().join(" or "))}
    </p>
  ));
  return (
    <Section title="Who uses it" hint="As toolcrib.toml has it.">
      <Facts
        facts={{ "Anyone whose": claims.length > 0 && claims, "Token’s owner": settings.owner }}
      />
    </Section>
  );
}
