import type { ApprovalMode, Mode } from "~/api/schema";
import type { Explained } from "~/ui/choices";

export const MODES: Record<Mode, Explained> = {
  static: { label: "Static", hint: "Every granted tool is listed." },
  dynamic: { label: "Dynamic", hint: "The agent turns toolsets on as it needs them." },
  search: { label: "Search", hint: "The agent finds tools by searching. The smallest prompt." },
};

export const APPROVAL_MODES: Record<ApprovalMode, Explained> = {
  prompt: { label: "Ask a person", hint: "The call is held until someone decides." },
  approve_all: { label: "Approve all", hint: "It runs unasked. What is blocked stays blocked." },
  reject_all: { label: "Reject all", hint: "It is refused. For agents that nobody watches." },
};
