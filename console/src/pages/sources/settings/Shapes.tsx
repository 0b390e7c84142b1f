import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";

import { without } from "~/lib/records";
import { visible } from "~/lib/visible";
import { ShapeFacts } from "~/pages/tools/shaping/ShapeFacts";
import { IconButton } from "~/ui/Button";
import { Row, Section, Stack } from "~/ui/layout";

import type { Bound } from "../form/controls";
import { LABELS } from "../form/labels";
import css from "../sources.module.css";

/** What is shaped, also of tools that the source no longer lists. Here it can only be undone. */
export function Shapes({ form: { draft, disabled, onDraft } }: { form: Bound }) {
  const card = (title: ReactNode, undo: string, onUndo: () => void, facts: ReactNode) => (
    <Stack key={undo} gap={6} className={css.card}>
      <Row>
        <strong className="grow wrap">{title}</strong>
        {!disabled && <IconButton label={undo} icon={Undo2} onClick={onUndo} />}
      </Row>
      {facts}
    </Stack>
  );
  return (
    <Section
      title={LABELS.tools}
      hint="To rename a tool, describe it otherwise or fix its arguments, open it under Tools."
    >
      {Object.entries(draft.fixed).map(([name, value]) =>
        card(
          "Every tool that has this argument",
          `Free ${visible(name)} for every tool`,
          () => onDraft({ ...draft, fixed: without(draft.fixed, name) }),
          <ShapeFacts shape={{ fixed: { [name]: value } }} />,
        ),
      )}
      {Object.entries(draft.tools).map(([tool, shape]) =>
        card(
          <code>{visible(tool)}</code>,
          `Undo the shape of ${visible(tool)}`,
          () => onDraft({ ...draft, tools: without(draft.tools, tool) }),
          <ShapeFacts shape={shape} />,
        ),
      )}
    </Section>
  );
}
