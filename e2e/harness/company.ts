// A gateway that trusts a provider, at which a few people have accounts.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { Gateway } from "./gateway.js";
import { type Claims, Provider, RESOURCE_SCOPE } from "./provider.js";
import { fileSource } from "./servers.js";

export const ACCOUNTS = {
  ana: { groups: ["engineering", "approvers"] },
  bo: { groups: ["engineering", "approvers"] },
  cy: { groups: ["engineering", "contractors"] },
  di: { groups: ["sales"] },
};

/** Lines to add to the config's tables of these names, and at its end. */
export interface Extras {
  approvals?: string;
  identity?: string;
  engineers?: string;
  rest?: string;
}

export async function company(test: TestContext, extras: Extras = {}) {
  const [provider, gateway] = [await Provider.start(ACCOUNTS), new Gateway()];
  test.after(() => gateway.close().then(() => provider.close()));
  const config = ({ approvals = "", identity = "", engineers = "", rest = "" }: Extras) => `
    [approvals]
    hold_seconds = 0
    desktop_notifications = false
    ${approvals}
    [identity]
    issuer = "${provider.issuer}"
    required_scopes = ["${RESOURCE_SCOPE}"]
    ${identity}
    ${fileSource(gateway)}
    [clients.contractors]
    claims = { groups = "contractors" }
    toolsets = ["builtin-minimal"]
    [clients.engineers]
    claims = { groups = ["engineering", "sre"] }
    toolsets = ["builtin-standard"]
    ${engineers}
    ${rest}
  `;
  await gateway.start(config(extras));
  const claims = (sub: keyof typeof ACCOUNTS): Claims => ({
    ...ACCOUNTS[sub],
    sub,
    aud: `${gateway.url}/mcp`,
    scope: RESOURCE_SCOPE,
  });
  return {
    gateway,
    provider,
    claims,
    token: (sub: keyof typeof ACCOUNTS, changes: Claims = {}) =>
      provider.sign({ ...claims(sub), ...changes }),

    /** Edits the config by hand. It is in force on return, since an admin's change reads it. */
    reconfigure: async (next: Extras, edit = (text: string) => text) => {
      writeFileSync(join(gateway.home, "toolcrib.toml"), edit(config(next)));
      await gateway.rpc("operator.remove", { name: "nobody" });
    },

    /** One bare request of the 2025 revisions. */
    post: (token?: string, message: object = INITIALIZE, headers: Record<string, string> = {}) =>
      fetch(`${gateway.url}/mcp`, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
          ...(token && { authorization: `Bearer ${token}` }),
          ...headers,
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
      }),
  };
}

const INITIALIZE = {
  method: "initialize",
  params: {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "e2e", version: "0" },
  },
};
