import type { Scope } from "~/api/schema";

export const SCOPE_WORDS: Record<Scope, { label: string; hint: string }> = {
  "operator.approvals": { label: "Approve", hint: "See and decide approvals, and nothing else." },
  "operator.read": { label: "Read", hint: "See settings, health and the log." },
  "operator.write": { label: "Read and restart", hint: "That, and restart sources." },
  "operator.admin": {
    label: "Admin",
    hint: "Everything, which includes running any program on the gateway’s machine.",
  },
};

export const describeScopes = (scopes: Scope[]) =>
  scopes.map((scope) => SCOPE_WORDS[scope].label).join(", ");
