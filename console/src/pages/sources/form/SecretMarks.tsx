import { KeyRound, X } from "lucide-react";

import type { SourceSettings } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Button, IconButton } from "~/ui/Button";
import { Field, Input } from "~/ui/form";
import { Row, Stack } from "~/ui/layout";
import { Menu, MenuItem, MenuLabel } from "~/ui/Menu";

import { type Mark, markable } from "./marks";

const MOVES = "It moves to the secret store, and a reference stays.";
const LOST = "This is no longer in the settings. Unmark it, and mark what took its place.";

interface Props {
  settings: SourceSettings;
  marks: Mark[];
  onMarks: (marks: Mark[]) => void;
}

/** For secrets that the gateway would not recognise by itself. */
export function SecretMarks({ settings, marks, onMarks }: Props) {
  const values = new Map(markable(settings).map((value) => [value.label, value]));
  const unmarked = [...values].filter(([label]) => !marks.some((mark) => mark.label === label));
  if (marks.length + unmarked.length === 0) return null;
  return (
    <Stack gap={10}>
      {marks.map((mark, index) => (
        <Field
          key={index}
          label={<span className="wrap">Secret: {visible(mark.label)}</span>}
          hint={MOVES}
          error={!values.has(mark.label) && LOST}
        >
          <Row>
            <Input
              mono
              placeholder="All of it, or type the secret part"
              value={mark.part}
              onValue={(part) => onMarks(marks.with(index, { ...mark, part }))}
            />
            <IconButton
              label={`Unmark ${visible(mark.label)}`}
              icon={X}
              onClick={() => onMarks(marks.toSpliced(index, 1))}
            />
          </Row>
        </Field>
      ))}
      <Row>
        <Menu align="start" trigger={<Button icon={KeyRound}>Mark as secret</Button>}>
          {unmarked.length === 0 && <MenuLabel>Every value is marked</MenuLabel>}
          {unmarked.map(([label, { text, isArgument }]) => (
            <MenuItem
              key={label}
              onSelect={() => onMarks([...marks, { label, part: "", text, isArgument }])}
            >
              <span className="truncate">{visible(label)}</span>
            </MenuItem>
          ))}
        </Menu>
      </Row>
    </Stack>
  );
}
