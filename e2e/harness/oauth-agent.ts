// An agent that is given only the gateway's URL, and finds its own way in with the official SDK.

import assert from "node:assert/strict";
import {
  type OAuthClientProvider,
  UnauthorizedError,
} from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type {
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/sdk/shared/auth.js";
import type { Gateway } from "./gateway.js";
import type { Provider } from "./provider.js";

/** Nothing listens here: `Provider.authorize` stops before it. */
const REDIRECT = "http://127.0.0.1/callback";

/**
 * Is turned away, discovers the provider, registers unless it is `registered`, has `account` sign
 * in, and connects.
 */
export async function connectByOAuth(
  gateway: Gateway,
  provider: Pick<Provider, "authorize">,
  account: string,
  registered?: OAuthClientInformationMixed,
) {
  const kept: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens } = {
    client: registered,
  };
  let [verifier, code] = ["", ""];
  const authProvider: OAuthClientProvider = {
    redirectUrl: REDIRECT,
    clientMetadata: {
      redirect_uris: [REDIRECT],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => verifier,
    saveCodeVerifier: (value) => void (verifier = value),
    redirectToAuthorization: async (url) => {
      code = (await provider.authorize(url, account)).searchParams.get("code") ?? "";
    },
  };
  const transport = () =>
    new StreamableHTTPClientTransport(new URL("/mcp", gateway.url), { authProvider });
  const agent = () => new Client({ name: "e2e", version: "0" });

  const first = transport();
  await assert.rejects(agent().connect(first), UnauthorizedError);
  await first.finishAuth(code);
  const client = agent();
  gateway.onClose(() => client.close());
  await client.connect(transport());
  return { client, kept };
}
