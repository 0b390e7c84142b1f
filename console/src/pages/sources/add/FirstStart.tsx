import { useEffect, useEffectEvent } from "react";

import { useSources } from "~/api/hooks";
import type { ImportedServer, Source } from "~/api/schema";
import { count } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button, LinkButton } from "~/ui/Button";
import { Dialog } from "~/ui/Dialog";
import { Row, Stack } from "~/ui/layout";
import { Message } from "~/ui/Message";
import { Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { Failures } from "../Failures";
import { Logins, useLogIn } from "../Logins";
import { Health } from "../parts";

export interface Started {
  /** Of the sources that were added. */
  names: string[];
  /** Those that were to be added too. */
  refused: ImportedServer[];
  /** The name of the toolset that got their tools, or those of sources that were there already. */
  toolset?: string;
}

interface Props extends Started {
  onAdded?: (name: string) => void;
  onClose: () => void;
}

/** Stays until the new sources run, and else says why they do not. */
export function FirstStart({ names, refused, toolset, onAdded, onClose }: Props) {
  const sources = useSources().data?.filter(({ name }) => names.includes(name)) ?? [];
  const [only] = names.length === 1 ? names : [];
  const subject = only ?? count(names.length, "source");
  const hasFailed = refused.length > 0 || sources.some(({ state }) => state === "failed");
  const isStarting = sources.length < names.length || sources.some((it) => it.state === "starting");

  const finish = useEffectEvent(() => {
    if (names.length > 0) toast(`Added ${subject}`);
    else toast(toolset ? `Added to the toolset ${toolset}` : "They were there already");
    onClose();
    if (only) onAdded?.(only);
  });
  const hasSucceeded = !hasFailed && !isStarting;
  useEffect(() => {
    if (hasSucceeded) finish();
  }, [hasSucceeded]);

  return (
    <Dialog
      title={
        hasFailed
          ? `${only && !refused.length ? `${only} is not` : "Not all are"} running`
          : `Starting ${subject}…`
      }
      description={
        hasFailed
          ? "A source that has not started stays in the list, until you mend or remove it."
          : "A first start can take a while. It goes on if you close this."
      }
      wide
      actions={<Button onClick={onClose}>Done</Button>}
      onClose={onClose}
    >
      {sources.map((source) => (
        <NewSource key={source.name} source={source} />
      ))}
      {refused.map(({ name, notes }, index) => (
        <Note key={index} tone="red">
          <strong>{visible(name)}</strong> was not added. <Message text={notes.join(" ")} />
        </Note>
      ))}
    </Dialog>
  );
}

function NewSource({ source }: { source: Source }) {
  const { name, state } = source;
  const login = useLogIn(name);
  return (
    <Stack gap={8} role="group" aria-label={name}>
      <Row wrap gap={12}>
        <strong className="wrap">{name}</strong>
        <span className="grow">
          <Health source={source} />
        </span>
        {state === "failed" && (
          <LinkButton to={`/sources/${name}?view=settings`}>Settings</LinkButton>
        )}
      </Row>
      <Logins source={source} action={login} />
      <Failures source={source} />
    </Stack>
  );
}
