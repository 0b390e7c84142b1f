import { History } from "lucide-react";
import { useState } from "react";

import { useAction, useCan } from "~/api/gateway";
import type { HistoryEntry } from "~/api/schema";
import { formatMoment } from "~/lib/format";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { JsonView } from "~/ui/code";
import { Dialog } from "~/ui/Dialog";
import { Field, Select } from "~/ui/form";
import { Facts } from "~/ui/layout";
import { Empty, ErrorNote, Loaded, Note } from "~/ui/states";
import { toast } from "~/ui/toast";

import { Breakage } from "./Breakage";
import css from "./dialogs.module.css";
import { changesBetween } from "./model/changes";
import type { Definition } from "./model/definition";
import { useBreaks, useVersion, useVersions } from "./queries";
import type { Draft } from "./useDraft";

interface Props {
  id: string;
  /** Present in the editor. */
  draft?: Draft;
  /** Of what is saved, unless it was deleted. */
  revision?: string;
  onClose: () => void;
}

export function HistoryDialog({ id, draft, revision, onClose }: Props) {
  const can = useCan();
  const versions = useVersions(id);
  const restoring = useAction("workflow.restore");
  const [chosen, choose] = useState<number>();
  const version = chosen ?? versions.data?.[0]?.version;
  const breaks = useBreaks(id, useVersion(id, version).data);

  const restore = (version: number) =>
    restoring.run({ id, version, revision }, () => {
      draft?.discard();
      toast(`Restored version ${version}`);
      onClose();
    });
  const action = version !== undefined && can("workflow.restore") && (
    <Button
      variant="primary"
      busy={restoring.isPending}
      disabled={!breaks.data}
      onClick={() => restore(version)}
    >
      Restore version {version}
    </Button>
  );
  return (
    <Dialog
      title="History"
      description="The last 20 versions that were replaced or deleted. Restoring one is a save like any other."
      wide
      actions={action}
      onClose={onClose}
    >
      <Loaded query={versions}>
        {(entries) =>
          version === undefined ? (
            <Empty icon={History} title="No earlier versions" />
          ) : (
            <>
              <Field label="Version">
                <Select
                  value={`${version}`}
                  options={entries.map((entry) => [`${entry.version}`, describe(entry)] as const)}
                  onValue={(value) => choose(Number(value))}
                />
              </Field>
              <Breakage breaks={breaks.data ?? {}} />
              <Preview id={id} version={version} current={draft?.definition} />
              {draft?.isDirty && (
                <Note tone="amber">
                  Restoring replaces your unsaved changes. Undo brings them back.
                </Note>
              )}
            </>
          )
        }
      </Loaded>
      <ErrorNote error={restoring.error ?? breaks.error} />
    </Dialog>
  );
}

function describe({ version, name, lastModified }: HistoryEntry) {
  const savedMs = Date.parse(lastModified ?? "");
  return [version, name, savedMs && formatMoment(savedMs)].filter(Boolean).join(" · ");
}

function Preview({ id, version, current }: { id: string; version: number; current?: Definition }) {
  return (
    <Loaded query={useVersion(id, version)}>
      {(definition) => (
        <>
          {current && <Changes from={current} to={definition} />}
          <div className={css.preview} tabIndex={0}>
            <JsonView label={`Version ${version}`} value={definition} />
          </div>
        </>
      )}
    </Loaded>
  );
}

function Changes({ from, to }: { from: Definition; to: Definition }) {
  const { added, removed, changed } = changesBetween(from, to);
  const list = (names: string[]) => visible(names.join(", "));
  if (added.length + removed.length + changed.length === 0) {
    return <p className="muted">Its graph and settings are the same as those in the editor.</p>;
  }
  return (
    <Facts facts={{ "Brings back": list(added), Removes: list(removed), Changes: list(changed) }} />
  );
}
