import { Folder } from "lucide-react";
import { useState } from "react";

import { Button } from "./Button";
import { Field, Input } from "./form";
import { Row } from "./layout";

const ABSOLUTE = /^([/\\]|[a-z]:)/i;

interface Props {
  value: string;
  /** Shows the field from the start. */
  isExpected?: boolean;
  onValue: (folder: string) => void;
}

/** The folder of the session that a trial is made as. Few need one, so it starts as a button. */
export function FolderField({ value, isExpected, onValue }: Props) {
  const [isAsked, setAsked] = useState(false);
  // It must not vanish when a person empties it.
  const type = (folder: string) => {
    setAsked(true);
    onValue(folder);
  };
  if (!isAsked && !isExpected && !value) {
    return (
      <Row>
        <Button variant="ghost" icon={Folder} onClick={() => setAsked(true)}>
          Set a folder
        </Button>
      </Row>
    );
  }
  const isRelative = value.trim() !== "" && !ABSOLUTE.test(value.trim());
  return (
    <Field
      label="Folder"
      optional
      hint="As if the agent had this project open, on the gateway’s machine."
      warning={isRelative ? "Give its full path. Anything else counts as no folder." : undefined}
    >
      <Input mono autoFocus={isAsked} value={value} onValue={type} />
    </Field>
  );
}
