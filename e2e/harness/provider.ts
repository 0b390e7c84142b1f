// A real OpenID provider on a loopback port. It registers clients, honours resource indicators with
// JWT access tokens, rotates refresh tokens, and has client credentials. People have no passwords.

import assert from "node:assert/strict";
import { generateKeyPairSync, type KeyObject, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Adapter, AdapterPayload, ClientMetadata, Provider as Oidc } from "oidc-provider";

export type Claims = Record<string, unknown>;

export interface Registered {
  client_id: string;
  client_secret?: string;
}

/** What every resource understands. */
export const RESOURCE_SCOPE = "mcp";

const HOUR = 3600;
const LOGIN_PAGE = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label> <button>Continue</button></form>`;

export class Provider {
  /** The claims of each account, by its `sub`. They go into ID tokens and access tokens. */
  readonly accounts = new Map<string, Claims>();
  /** The path of each request so far. */
  readonly requests: string[] = [];
  /** The `grant_type` of each token request that was granted. */
  readonly grants: string[] = [];
  /** For the access tokens that are issued from now on. */
  accessTokenSeconds = HOUR;
  /** Public keys to publish in place of its own, for tests that do their own signing. */
  readonly otherKeys: KeyObject[] = [];
  /** While set, every request gets a 503. */
  isDown = false;
  issuer = "";
  #key = newKey();
  #oidc?: Promise<Oidc>;
  readonly #stored = new Map<string, AdapterPayload>();
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch((error: unknown) => {
      response.writeHead(500).end(String(error));
    });
  });

  static async start(accounts: Record<string, Claims> = {}): Promise<Provider> {
    const provider = new Provider();
    for (const [name, claims] of Object.entries(accounts)) provider.accounts.set(name, claims);
    await once(provider.#server.listen(0, "127.0.0.1"), "listening");
    provider.issuer = `http://127.0.0.1:${String((provider.#server.address() as AddressInfo).port)}`;
    return provider;
  }

  async close(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  /** Signs with a new key from now on, and withdraws the old one. Clients and grants stay. */
  rotateKey(): void {
    this.#key = newKey();
    this.#oidc = undefined;
  }

  /** Ends every refresh token, as an administrator of the provider would. */
  revokeRefreshTokens(): void {
    for (const key of this.#stored.keys()) {
      if (key.startsWith("RefreshToken:")) this.#stored.delete(key);
    }
  }

  async register(metadata: Partial<ClientMetadata>): Promise<Registered> {
    const response = await fetch(`${this.issuer}/reg`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(metadata),
    });
    assert.equal(response.status, 201, await response.clone().text());
    return (await response.json()) as Registered;
  }

  /** A client for client credentials. Its `client_id` is its tokens' `sub`. */
  registerMachine(): Promise<Registered> {
    const grant_types = ["client_credentials"];
    return this.register({ grant_types, response_types: [], redirect_uris: [] });
  }

  /**
   * Does what a browser would with an authorization URL, as `account`. Gives the URL that it is
   * then sent back to, without going there.
   */
  async authorize(url: string | URL, account: string): Promise<URL> {
    const cookies = new Map<string, string>();
    let next = new URL(url);
    while (next.origin === this.issuer) {
      const isLogin = next.pathname.startsWith("/interaction/");
      const response = await fetch(next, {
        redirect: "manual",
        headers: { cookie: [...cookies.values()].join("; ") },
        ...(isLogin && { method: "POST", body: new URLSearchParams({ account }) }),
      });
      for (const [pair = ""] of response.headers.getSetCookie().map((it) => it.split(";"))) {
        cookies.set(pair.slice(0, pair.indexOf("=")), pair);
      }
      const location = response.headers.get("location");
      assert.ok(location, `the provider stopped at ${next.pathname}: ${await response.text()}`);
      next = new URL(location, next);
    }
    return next;
  }

  /** A token under the provider's key, with claims and a header that it might never issue. */
  sign(claims: Claims, header: Claims = {}): string {
    const signed = [
      { alg: "RS256", typ: "at+jwt", kid: this.#key.kid, ...header },
      { iss: this.issuer, exp: Math.floor(Date.now() / 1000) + HOUR, ...claims },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${sign("sha256", Buffer.from(signed), this.#key.secret).toString("base64url")}`;
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = new URL(request.url ?? "", this.issuer).pathname;
    this.requests.push(path);
    const oidc = await (this.#oidc ??= this.#configure());
    const keys = this.otherKeys.map((key) => key.export({ format: "jwk" }));
    if (this.isDown) response.writeHead(503).end();
    else if (path === "/jwks" && keys.length > 0) response.end(JSON.stringify({ keys }));
    else if (!path.startsWith("/interaction/")) await oidc.callback()(request, response);
    else if (request.method === "POST") await this.#logIn(oidc, request, response);
    else response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
  }

  /** A known account consents to all that is asked. Any other is denied. */
  async #logIn(oidc: Oidc, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const accountId = new URLSearchParams(await text(request)).get("account") ?? "";
    if (!this.accounts.has(accountId)) {
      await oidc.interactionFinished(request, response, { error: "access_denied" });
      return;
    }
    const { params } = await oidc.interactionDetails(request, response);
    const asked = params as { client_id: string; scope?: string; resource?: string };
    const grant = new oidc.Grant({ accountId, clientId: asked.client_id });
    grant.addOIDCScope(asked.scope ?? "");
    if (asked.resource) grant.addResourceScope(asked.resource, RESOURCE_SCOPE);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await oidc.interactionFinished(request, response, result);
  }

  async #configure(): Promise<Oidc> {
    // Only now, since most tests need no provider and it is slow to load.
    const { Provider: Oidc } = await import("oidc-provider");
    const { kid, secret } = this.#key;
    const accessTokenSeconds = () => this.accessTokenSeconds;
    const oidc = new Oidc(this.issuer, {
      adapter: (model) => adapter(model, this.#stored),
      jwks: { keys: [{ ...secret.export({ format: "jwk" }), kid }] },
      cookies: { keys: ["only for tests"] },
      scopes: ["openid", "offline_access", RESOURCE_SCOPE],
      claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name", "groups"] },
      conformIdTokenClaims: false,
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ ...this.accounts.get(sub), sub }),
      }),
      extraTokenClaims: (_, token) =>
        "accountId" in token ? this.accounts.get(token.accountId) : undefined,
      issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
      rotateRefreshToken: true,
      expiresWithSession: () => false,
      clientBasedCORS: () => false,
      renderError: (context, error) => {
        context.body = error;
      },
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        clientCredentials: { enabled: true },
        revocation: { enabled: true },
        resourceIndicators: {
          enabled: true,
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: RESOURCE_SCOPE, accessTokenFormat: "jwt" }),
        },
      },
      ttl: {
        AccessToken: accessTokenSeconds,
        ClientCredentials: accessTokenSeconds,
        Grant: HOUR,
        IdToken: HOUR,
        Interaction: HOUR,
        RefreshToken: HOUR,
        Session: HOUR,
      },
    });
    oidc.on("grant.success", (context) => {
      this.grants.push(String(context.oidc.params?.grant_type));
    });
    return oidc;
  }
}

function newKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { kid: randomUUID(), secret: privateKey };
}

/** Keeps one kind of the provider's records in `stored`, which outlasts a change of keys. */
function adapter(model: string, stored: Map<string, AdapterPayload>): Adapter {
  const key = (id: string) => `${model}:${id}`;
  const own = () => [...stored].filter(([name]) => name.startsWith(key("")));
  const done = (work: unknown) => Promise.resolve(work).then(() => undefined);
  return {
    upsert: (id, payload) => done(stored.set(key(id), payload)),
    find: (id) => Promise.resolve(stored.get(key(id))),
    findByUid: (uid) => Promise.resolve(own().find(([, it]) => it.uid === uid)?.[1]),
    findByUserCode: () => Promise.resolve(undefined),
    consume: (id) => done(stored.set(key(id), { ...stored.get(key(id)), consumed: Date.now() })),
    destroy: (id) => done(stored.delete(key(id))),
    revokeByGrantId: (grantId) =>
      done(own().map(([name, it]) => it.grantId === grantId && stored.delete(name))),
  };
}
