import { Copy, Layers } from "lucide-react";
import { useNavigate, useParams } from "react-router";

import { useDraft } from "~/api/draft";
import { useAction, useCan } from "~/api/gateway";
import { useDefaultToolset, useReach, useTools, useToolsets } from "~/api/hooks";
import type { Toolset } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Foot, ImpactOfSaving } from "~/pages/clients/Impact";
import { useImpact, useImpactOfNew } from "~/pages/clients/queries";
import { Button, LinkButton } from "~/ui/Button";
import { Field, Form, Input, Textarea } from "~/ui/form";
import { Locked } from "~/ui/Locked";
import { Page, WithPanel } from "~/ui/Page";
import { Empty, ErrorNote, Loaded, Note } from "~/ui/states";
import { toast } from "~/ui/toast";
import { SAVED, UnsavedGuard } from "~/ui/UnsavedGuard";

import { mergeDrafts, timeOf, type ToolsetDraft, versionOf } from "./draft";
import { Patterns } from "./Patterns";
import { ToolsetConflict } from "./ToolsetConflict";
import { ToolsetBadges, ToolsetMenu } from "./ToolsetMenu";
import { ToolSwitches } from "./ToolSwitches";
import { Totals } from "./Totals";
import { useDuplicate } from "./useDuplicate";
import { useFlips } from "./useFlips";
import { useTypedPattern } from "./useTypedPattern";

const LABELS = { name: "Name", description: "Description", tools: "Patterns" };

export default function ToolsetPage() {
  const { id = "new" } = useParams();
  return (
    <Loaded query={useToolsets()}>
      {(toolsets) => <Editor key={id} id={id} saved={toolsets.find((it) => it.id === id)} />}
    </Loaded>
  );
}

function Editor({ id, saved }: { id: string; saved?: Toolset }) {
  const can = useCan();
  const navigate = useNavigate();
  const duplicate = useDuplicate(id);
  const create = useAction("toolset.create");
  const update = useAction("toolset.update");
  const saving = saved ? update : create;
  const isDefault = useDefaultToolset().data === id;
  const readOnly = !can("toolset.update") || !!saved?.isBuiltIn;
  const isDeleted = !saved && id !== "new";

  const version = versionOf(saved);
  const draft = useDraft(`toolset:${id}`, version, {
    isSaving: update.isPending,
    merge: mergeDrafts,
  });
  const { value, isDirty } = draft;
  const { tools } = value;
  const conflict = saved && draft.conflict;
  const pattern = useTypedPattern(`toolset:${id}`, tools);
  const catalog = useTools();
  const preview = useReach(tools);
  const updating = useImpact("toolset.update", saved && isDirty ? { id, patch: { tools } } : null);
  const creating = useImpactOfNew(saved ? [] : tools);
  const impact = saved ? updating : creating;

  const change = (patch: Partial<ToolsetDraft>) => draft.change({ ...value, ...patch });
  const answer = preview.isPlaceholderData ? undefined : preview.data;
  const flips = useFlips(answer && { entries: tools, preview: answer }, (tools) => {
    pattern.finish();
    change({ tools });
  });
  const discard = () => {
    flips.clear();
    draft.discard();
    pattern.forget();
    saving.reset();
  };
  const save = () => {
    pattern.finish();
    if (saved) {
      draft.markSent();
      update.run({ id, patch: value, ifUpdatedAtMs: timeOf(draft.base.revision) }, () => {
        toast(`Saved ${value.name}`);
        discard();
      });
    } else {
      create.run(value, ({ toolset }) => {
        toast(`Created ${toolset.name}`);
        discard();
        return navigate(`/toolsets/${toolset.id}`, { replace: true, state: SAVED });
      });
    }
  };

  if (isDeleted && !isDirty) {
    const back = <LinkButton to="/toolsets">See all toolsets</LinkButton>;
    return <Empty icon={Layers} title="There is no such toolset" action={back} />;
  }
  const actions = (
    <>
      {/* Always there, or on a phone the first flip would move the switches down. */}
      {!readOnly && (
        <Button variant="ghost" disabled={!isDirty} onClick={discard}>
          Discard
        </Button>
      )}
      {saved && <ToolsetMenu toolset={saved} isDefault={isDefault} onDeleted={discard} />}
      {saved?.isBuiltIn && can("toolset.duplicate") && (
        <Button variant="primary" icon={Copy} onClick={duplicate.start}>
          Duplicate to edit
        </Button>
      )}
      {!readOnly && (
        <Button
          variant="primary"
          type="submit"
          form="toolset"
          busy={saving.isPending}
          disabled={!isDirty || !!conflict || !impact.isSettled || flips.pending.length > 0}
        >
          {saved ? "Save" : "Create"}
        </Button>
      )}
    </>
  );
  const panel = (
    <>
      <Totals id={saved?.id} reach={preview.data} catalog={catalog.data} />
      <Form id="toolset" onSubmit={save}>
        <Field label="Name">
          <Input
            required
            autoFocus={id === "new"}
            disabled={readOnly}
            value={value.name}
            onValue={(name) => change({ name })}
          />
        </Field>
        <Field label="Description" optional={!readOnly}>
          <Textarea
            rows={2}
            disabled={readOnly}
            value={value.description}
            onValue={(description) => change({ description })}
          />
        </Field>
      </Form>
      {catalog.data && !preview.isPending && (
        <Patterns
          entries={tools}
          preview={preview.data}
          pattern={pattern}
          catalog={catalog.data}
          readOnly={readOnly}
          onChange={(tools) => change({ tools })}
        />
      )}
    </>
  );
  const switches = (
    <Loaded query={catalog}>
      {(catalog) => (
        <Loaded query={preview}>
          {(shown) => (
            <ToolSwitches catalog={catalog} preview={shown} flips={flips} readOnly={readOnly} />
          )}
        </Loaded>
      )}
    </Loaded>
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
          {switches}
        </WithPanel>
      </Locked>
      <Foot>
        {isDeleted && (
          <Note tone="amber">
            Someone else has deleted this toolset meanwhile. Create makes a new one of your draft.
          </Note>
        )}
        {conflict ? (
          <ToolsetConflict
            draft={draft}
            conflict={conflict}
            theirs={version.value}
            onAnswer={() => {
              pattern.finish();
              update.reset();
            }}
          />
        ) : (
          <>
            <ErrorNote error={saving.error} labels={LABELS} />
            <ImpactOfSaving impact={impact} />
          </>
        )}
      </Foot>
      {duplicate.dialog}
      <UnsavedGuard when={isDirty} onDiscard={discard} />
    </Page>
  );
}
