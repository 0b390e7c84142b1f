import { Copy, Layers } from "lucide-react";
import { useState } from "react";
import { useNavigate, useParams } from "react-router";

import { useAction, useCan } from "~/api/gateway";
import { useDefaultToolset, useTools, useToolsets } from "~/api/hooks";
import type { Toolset, ToolsetEntry } from "~/api/schema";
import { sameJson } from "~/lib/json";
import { visible } from "~/lib/visible";
import { Button, LinkButton } from "~/ui/Button";
import { Field, Form, Input, Textarea } from "~/ui/form";
import { Locked } from "~/ui/Locked";
import { Page, WithPanel } from "~/ui/Page";
import { Empty, ErrorNote, Loaded, Loading, Note } from "~/ui/states";
import { toast } from "~/ui/toast";
import { SAVED, UnsavedGuard } from "~/ui/UnsavedGuard";

import { Patterns } from "./Patterns";
import { ToolSwitches } from "./ToolSwitches";
import { ToolsetBadges, ToolsetMenu, useDuplicate } from "./ToolsetMenu";
import { Totals } from "./Totals";
import { useSelection } from "./useSelection";

interface Draft {
  name: string;
  description: string;
  tools: ToolsetEntry[];
}

const NO_ENTRIES: ToolsetEntry[] = [];

const draftOf = (toolset?: Toolset): Draft => ({
  name: toolset?.name ?? "",
  description: toolset?.description ?? "",
  tools: toolset?.tools ?? NO_ENTRIES,
});

export default function ToolsetPage() {
  const { id } = useParams();
  return (
    <Loaded query={useToolsets()}>
      {(toolsets) => (
        <Editor key={id} isNew={id === "new"} saved={toolsets.find((it) => it.id === id)} />
      )}
    </Loaded>
  );
}

/** Follows the saved toolset until the person changes something, and from then on keeps their draft. */
function useDraft(saved?: Toolset) {
  const [edit, setEdit] = useState<{ base?: Toolset; draft: Draft }>();
  const { base, draft } = edit ?? { base: saved, draft: draftOf(saved) };
  const change = (patch: Partial<Draft>) => {
    const next = { ...draft, ...patch };
    setEdit(sameJson(next, draftOf(base)) ? undefined : { base, draft: next });
  };
  return { base, draft, change, isDirty: !!edit, discard: () => setEdit(undefined) };
}

function Editor({ isNew, saved }: { isNew: boolean; saved?: Toolset }) {
  const can = useCan();
  const navigate = useNavigate();
  const duplicate = useDuplicate();
  const create = useAction("toolset.create");
  const update = useAction("toolset.update");
  const isDefault = useDefaultToolset().data === saved?.id && !!saved;
  const catalog = useTools();
  const { base, draft, change, isDirty, discard } = useDraft(saved);
  const selection = useSelection(catalog.data, draft.tools, (tools) => change({ tools }));
  const readOnly = !can("toolset.update") || !!saved?.isBuiltIn;
  const saving = saved ? update : create;
  const isOvertaken = base?.updatedAtMs !== saved?.updatedAtMs && !update.isPending;

  const save = (over = base) => {
    if (saved) {
      update.run({ id: saved.id, patch: draft, ifUpdatedAtMs: over?.updatedAtMs }, () => {
        toast(`Saved ${draft.name}`);
        discard();
      });
    } else {
      create.run(draft, ({ toolset }) => {
        toast(`Created ${toolset.name}`);
        void navigate(`/toolsets/${toolset.id}`, { replace: true, state: SAVED });
      });
    }
  };
  const revert = () => {
    discard();
    saving.reset();
  };

  if (!saved && !isNew && !isDirty) {
    const back = <LinkButton to="/toolsets">See all toolsets</LinkButton>;
    return <Empty icon={Layers} title="There is no such toolset" action={back} />;
  }
  const actions = (
    <>
      {saved && isDirty && (
        <Button variant="ghost" onClick={revert}>
          Discard
        </Button>
      )}
      {saved && <ToolsetMenu toolset={saved} isDefault={isDefault} />}
      {saved?.isBuiltIn && can("toolset.duplicate") && (
        <Button variant="primary" icon={Copy} onClick={() => duplicate(saved.id)}>
          Duplicate to edit
        </Button>
      )}
      {!readOnly && (
        <Button
          variant="primary"
          type="submit"
          form="toolset"
          busy={saving.isPending}
          disabled={!isDirty}
        >
          {saved ? "Save" : "Create"}
        </Button>
      )}
    </>
  );
  const panel = (
    <>
      <Totals id={saved?.id} entries={draft.tools} catalog={catalog.data} />
      <Form id="toolset" onSubmit={() => save()}>
        {isOvertaken ? (
          <Note
            tone="amber"
            action={saved && <Button onClick={() => save(saved)}>Overwrite</Button>}
          >
            Someone else has {saved ? "changed" : "deleted"} this toolset meanwhile.
          </Note>
        ) : (
          <ErrorNote error={saving.error} />
        )}
        <Field label="Name">
          <Input
            required
            autoFocus={isNew}
            disabled={readOnly}
            value={draft.name}
            onValue={(name) => change({ name })}
          />
        </Field>
        <Field label="Description" optional={!readOnly}>
          <Textarea
            rows={2}
            disabled={readOnly}
            value={draft.description}
            onValue={(description) => change({ description })}
          />
        </Field>
      </Form>
      {catalog.data && (
        <Patterns selection={selection} catalog={catalog.data} readOnly={readOnly} />
      )}
    </>
  );
  return (
    <Page
      title={saved ? visible(saved.name) : "New toolset"}
      parent={{ label: "Toolsets", to: "/toolsets" }}
      badges={saved && <ToolsetBadges toolset={saved} isDefault={isDefault} />}
      actions={actions}
    >
      <Locked when={saving.isPending}>
        <WithPanel label="Details" panel={panel}>
          <Loaded query={catalog}>
            {(tools) =>
              selection.isLoading ? (
                <Loading />
              ) : (
                <ToolSwitches catalog={tools} selection={selection} readOnly={readOnly} />
              )
            }
          </Loaded>
        </WithPanel>
      </Locked>
      <UnsavedGuard when={isDirty} />
    </Page>
  );
}
