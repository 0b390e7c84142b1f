import { KeyRound } from "lucide-react";
import { useState } from "react";

import { useCan } from "~/api/gateway";
import type { Source } from "~/api/schema";
import { visible } from "~/lib/visible";
import { SetDialog } from "~/pages/secrets/dialogs";
import { useSecrets } from "~/pages/secrets/queries";
import { Button } from "~/ui/Button";
import { Row } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";

import { causesOf } from "./parts";

/** Why a source does not run, with a way to set the secrets that it lacks. */
export function Failures({ source }: { source: Source }) {
  const causes = causesOf(source);
  const maySet = useCan()("secret.set");
  return (
    <>
      {causes.map((cause, index) => (
        <Note key={index} tone="red">
          <Message text={cause} />
        </Note>
      ))}
      {causes.length > 0 && maySet && <MissingSecrets source={source.name} />}
    </>
  );
}

function MissingSecrets({ source }: { source: string }) {
  const secrets = useSecrets().data ?? [];
  const [opened, setOpened] = useState<string>();
  const missing = secrets.filter(
    ({ isStored, uses }) =>
      !isStored && uses.some((it) => it.kind === "source" && it.name === source),
  );
  return (
    <>
      {missing.length > 0 && (
        <Row wrap>
          {missing.map(({ name }) => (
            <Button key={name} icon={KeyRound} onClick={() => setOpened(name)}>
              Set {visible(name)}
            </Button>
          ))}
        </Row>
      )}
      {opened && <SetDialog name={opened} secrets={secrets} onClose={() => setOpened(undefined)} />}
    </>
  );
}
