import { Undo2 } from "lucide-react";
import { useEffect, useState } from "react";

import { useDraft } from "~/api/draft";
import { useAction } from "~/api/gateway";
import type { Source, Tool } from "~/api/schema";
import { isObject } from "~/lib/json";
import { type Change, isEquivalent } from "~/lib/merge";
import { own } from "~/lib/records";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";
import { ConflictNote, ValueChange } from "~/ui/ConflictNote";
import { FormDialog } from "~/ui/Dialog";
import { Field, Input, Textarea } from "~/ui/form";
import { Row } from "~/ui/layout";
import { toast } from "~/ui/toast";

import { argumentsOf, ownNameOf } from "./arguments";
import { draftOf, LABELS, mergeDrafts, nameFault, obstacleOf, patchOf, sharedWith } from "./draft";
import { FixedArguments } from "./FixedArguments";

interface Props {
  source: Source;
  /** With its definitions. */
  tool: Tool;
  onClose: () => void;
}

/** Gives a tool another name or description, or fixes its arguments. */
export function ShapeDialog({ source: { name, settings, revision }, tool, onClose }: Props) {
  const [ownName, known] = [ownNameOf(tool), argumentsOf(tool)];
  const shared = sharedWith(
    settings,
    known.map((it) => it.name),
  );
  const update = useAction("source.update");
  const edit = useDraft(
    `shape:${tool.id}`,
    { value: draftOf(own(settings.tools, ownName), shared), revision },
    { isSaving: update.isPending, isPrivate: true, merge: mergeDrafts },
  );
  const { value: draft, base, conflict } = edit;
  const [hasTried, setTried] = useState(false);
  const obstacle = obstacleOf(draft);
  const { error, reset } = update;
  const hasConflict = Boolean(conflict);
  useEffect(() => {
    // The conflict says it better, and once it is answered the refusal no longer holds.
    if (hasConflict && error) reset();
  }, [hasConflict, error, reset]);

  const save = () => {
    setTried(Boolean(obstacle));
    if (obstacle || conflict) return;
    const patch = patchOf(settings, ownName, base.value, draft);
    edit.markSent();
    update.run({ name, patch, revision: base.revision }, () => {
      toast(`Saved the shape of ${tool.id}`);
      edit.discard();
      onClose();
    });
  };
  const original = tool.unshaped ?? tool.definition;
  const ownDescription = isObject(original) && original.description;
  const unshaped = draftOf({}, shared);
  return (
    <FormDialog
      title={`Shape ${visible(tool.id)}`}
      description="This changes what agents see and can send. Its id and its results stay as they are."
      verb="Save"
      wide
      action={{ isPending: update.isPending, error: (hasTried ? obstacle : null) ?? error }}
      labels={LABELS}
      disabled={hasConflict || !edit.isDirty}
      draft={{ putAside: () => undefined, discard: edit.discard }}
      onSubmit={save}
      onClose={onClose}
    >
      <Field
        label={LABELS.name}
        optional
        error={nameFault(draft.name)}
        hint="Takes the place of its own name in the one that agents see."
      >
        <Input
          mono
          autoFocus
          placeholder={visible(ownName)}
          value={draft.name}
          onValue={(next) => edit.change({ ...draft, name: next })}
        />
      </Field>
      <Field label={LABELS.description} optional>
        <Textarea
          placeholder={
            typeof ownDescription === "string" ? visible(ownDescription.slice(0, 300)) : ""
          }
          value={draft.description}
          onValue={(description) => edit.change({ ...draft, description })}
        />
      </Field>
      <FixedArguments
        known={known}
        saved={base.value.fixed}
        fixed={draft.fixed}
        shared={shared}
        onFixed={(fixed) => edit.change({ ...draft, fixed })}
      />
      {!isEquivalent(draft, unshaped) && (
        <Row>
          <Button icon={Undo2} onClick={() => edit.change(unshaped)}>
            Reset this tool
          </Button>
        </Row>
      )}
      {conflict && <ConflictNote what="tool" conflict={conflict} describe={describeChange} />}
    </FormDialog>
  );
}

function describeChange({ path: [key, argument = "", part], before, after }: Change) {
  if (key !== "fixed")
    return <ValueChange label={LABELS[key as keyof typeof LABELS]} before={before} after={after} />;
  const aspect = part === "isShared" ? ", for every tool" : part === "isJson" ? ", as JSON" : "";
  const shown = (it: unknown) => (isObject(it) ? it.text : (it ?? "free"));
  return <ValueChange label={argument + aspect} before={shown(before)} after={shown(after)} />;
}
