import { Checkbox } from "~/ui/choices";
import { Field, Input, Textarea } from "~/ui/form";
import { Stack } from "~/ui/layout";

import { type Draft, pairsFault, type Toggle } from "./draft";

export interface DraftProps {
  draft: Draft;
  disabled?: boolean;
  onDraft: (draft: Draft) => void;
}

const ARGUMENTS =
  'One to a line. Only an empty one, or spaces at the ends, need quotes: "" or " ".';
const SECRETS = "Keys and tokens are moved to the secret store.";

/** Where a source of the draft's kind is found. */
export function PlaceFields({ draft, disabled, onDraft }: DraftProps) {
  const bind = (key: "command" | "args" | "env" | "url" | "headers" | "root") => ({
    mono: true,
    disabled,
    value: draft[key],
    onValue: (text: string) => onDraft({ ...draft, [key]: text }),
  });
  switch (draft.kind) {
    case "stdio":
      return (
        <>
          <Field label="Program">
            <Input required placeholder="uvx" {...bind("command")} />
          </Field>
          <Field label="Arguments" optional hint={ARGUMENTS}>
            <Textarea rows={2} placeholder="mcp-server-git" {...bind("args")} />
          </Field>
          <Field label="Environment" optional hint={SECRETS} error={pairsFault(draft.env, "=")}>
            <Textarea rows={2} placeholder="API_KEY=…" {...bind("env")} />
          </Field>
        </>
      );
    case "http":
      return (
        <>
          <Field label="URL">
            <Input
              required
              inputMode="url"
              placeholder="https://example.com/mcp"
              {...bind("url")}
            />
          </Field>
          <Field label="Headers" optional hint={SECRETS} error={pairsFault(draft.headers, ":")}>
            <Textarea rows={2} placeholder="Authorization: Bearer …" {...bind("headers")} />
          </Field>
        </>
      );
    case "files":
      return (
        <Field label="Folder" hint="On the gateway’s machine. Agents reach nothing outside it.">
          <Input required placeholder="~/project" {...bind("root")} />
        </Field>
      );
  }
}

const TOGGLES: Record<Toggle, [label: string, hint: string]> = {
  enabled: ["Enabled", "Off, it does not start and offers no tools."],
  read_only: [
    "Read-only",
    "Hides and blocks every tool that is not a read. No rule overrides this.",
  ],
  write_approval: ["Writes need approval", "Unless a rule says otherwise."],
  read_approval: ["Reads need approval", "Unless a rule says otherwise."],
  trust_hints: ["Trust its hints", "Believes what the server says of its tools’ effects."],
  pin: [
    "Review changed definitions",
    "Changed tools, prompts and instructions are withheld until you accept them.",
  ],
};

export function Toggles({ keys, draft, disabled, onDraft }: DraftProps & { keys: Toggle[] }) {
  return (
    <Stack gap={10}>
      {keys.map((key) => (
        <Checkbox
          key={key}
          hint={TOGGLES[key][1]}
          checked={draft[key]}
          disabled={disabled}
          onChange={(on) => onDraft({ ...draft, [key]: on })}
        >
          {TOGGLES[key][0]}
        </Checkbox>
      ))}
    </Stack>
  );
}
