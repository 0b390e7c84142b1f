// A stand-in for one tenant of Microsoft Entra ID, written from its documentation. Its keys have no
// `alg` and sign both versions of tokens, and it writes scopes without their prefix.

import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Claims } from "./provider.js";

/** The application that stands for the gateway. */
export const API = "6e74172b-be56-4843-9ff4-e66a39bb12e3";
export const API_SCOPE = `api://${API}/mcp.use`;

const TENANT = "fa15d692-e9c7-4460-a743-29f2956fd429";
const HOUR = 3600;

export class Entra {
  /** The claims of each account, by its `oid`. */
  readonly accounts = new Map<string, Claims>();
  origin = "";
  readonly #keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
  readonly #codes = new Map<string, { asked: URLSearchParams; oid: string }>();
  readonly #server = createServer((request, response) => {
    void this.#answer(request).then(([status, body]) => {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  });

  static async start(): Promise<Entra> {
    const entra = new Entra();
    await once(entra.#server.listen(0, "127.0.0.1"), "listening");
    entra.origin = `http://127.0.0.1:${String((entra.#server.address() as AddressInfo).port)}`;
    return entra;
  }

  async close(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  get issuer(): string {
    return `${this.origin}/${TENANT}/v2.0`;
  }

  get v1Issuer(): string {
    return `https://sts.example.com/${TENANT}/`;
  }

  /** Gives the URL that the browser of the account `oid` is sent back to. */
  authorize(url: string | URL, oid: string): Promise<URL> {
    const asked = new URL(url).searchParams;
    const back = new URL(asked.get("redirect_uri") ?? "");
    back.searchParams.set("state", asked.get("state") ?? "");
    const scopes = asked.get("scope")?.split(" ") ?? [];
    if (scopes.includes("openid") || scopes.includes(API_SCOPE)) {
      const code = randomUUID();
      this.#codes.set(code, { asked, oid });
      back.searchParams.set("code", code);
    } else back.searchParams.set("error", "invalid_target");
    return Promise.resolve(back);
  }

  /** A token of version 2 for the gateway, but for `claims`. Each audience has its own `sub`. */
  token(oid: string, claims: Claims = {}): string {
    const exp = Math.floor(Date.now() / 1000) + HOUR;
    const usual = { iss: this.issuer, aud: API, exp, oid, sub: randomUUID(), tid: TENANT };
    const signed = [
      { typ: "JWT", alg: "RS256", x5t: "key", kid: "key" },
      { ...usual, ...this.accounts.get(oid), ...claims },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = sign("sha256", Buffer.from(signed), this.#keys.privateKey);
    return `${signed}.${signature.toString("base64url")}`;
  }

  async #answer(request: IncomingMessage): Promise<[number, object]> {
    switch (request.url) {
      case `/${TENANT}/v2.0/.well-known/openid-configuration`:
        return [200, this.#metadata(this.issuer)];
      case "/organizations/v2.0/.well-known/openid-configuration":
        return [200, this.#metadata(`${this.origin}/{tenantid}/v2.0`)];
      case "/keys": {
        const key = this.#keys.publicKey.export({ format: "jwk" });
        const names = { kid: "key", x5t: "key", x5c: ["MIIC"], issuer: this.issuer };
        return [200, { keys: [{ ...key, ...names, use: "sig" }] }];
      }
      case "/token":
        return this.#redeem(new URLSearchParams(await text(request)));
      default:
        return [404, {}];
    }
  }

  #metadata(issuer: string) {
    return {
      issuer,
      authorization_endpoint: `${this.origin}/authorize`,
      token_endpoint: `${this.origin}/token`,
      jwks_uri: `${this.origin}/keys`,
      token_endpoint_auth_methods_supported: ["client_secret_post", "client_secret_basic"],
      response_types_supported: ["code", "id_token"],
      subject_types_supported: ["pairwise"],
      id_token_signing_alg_values_supported: ["RS256"],
      scopes_supported: ["openid", "profile", "email", "offline_access"],
      tenant_region_scope: null,
    };
  }

  #redeem(form: URLSearchParams): [number, object] {
    const grant = this.#codes.get(form.get("code") ?? "");
    const hash = createHash("sha256").update(form.get("code_verifier") ?? "");
    if (grant?.asked.get("code_challenge") !== hash.digest("base64url")) {
      return [400, { error: "invalid_grant" }];
    }
    const { asked, oid } = grant;
    const client = asked.get("client_id");
    const tokens = asked.has("nonce")
      ? {
          access_token: "for-graph",
          id_token: this.token(oid, { aud: client, nonce: asked.get("nonce") }),
        }
      : { access_token: this.token(oid, { scp: "mcp.use", azp: client }) };
    return [200, { ...tokens, token_type: "Bearer", expires_in: "3599", ext_expires_in: "3599" }];
  }
}
