// Agents get in with the tokens of a real OpenID provider, and with no others.

import assert from "node:assert/strict";
import { constants, createHmac, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { describe, it } from "node:test";
import { company } from "../harness/company.js";
import { connectOperator, RESOURCE_SCOPE, sdks, success } from "../harness/index.js";
import { connectByOAuth } from "../harness/oauth-agent.js";

const encoded = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
const inSeconds = (seconds: number) => Date.now() / 1000 + seconds;

async function assertRefused(sent: Promise<Response>, status: number, why: RegExp) {
  const response = await sent;
  assert.match(await response.text(), why);
  assert.equal(response.status, status);
  return response.headers;
}

describe("an agent with OAuth", { concurrency: 2 }, () => {
  it("gets in through the SDK's own flow, and renews its token by itself", async (test) => {
    const { gateway, provider, token } = await company(test);
    const { client, kept } = await connectByOAuth(gateway, provider, "ana");
    const list = () => client.callTool({ name: "files__list_files", arguments: {} });
    assert.ok(!(await list()).isError);

    assert.ok(kept.tokens);
    kept.tokens.access_token = token("ana", { exp: inSeconds(-1) });
    assert.ok(!(await list()).isError);
    assert.ok(provider.grants.includes("refresh_token"));
    assert.match(await gateway.cli("log", "--subject", "ana"), /^(.*ana via engineers.*\n){2}$/);
    assert.equal(await gateway.cli("log", "--subject", "bo"), "");
  });

  it("is told where to sign in, by the gateway's public URL", async (test) => {
    const base = "https://tools.example.com/crib";
    const { gateway, provider, post, token } = await company(test, {
      rest: `[server]\npublic_url = "${base}/"`,
    });
    const headers = await assertRefused(post(), 401, /sign in at/);
    assert.equal(
      headers.get("www-authenticate"),
      `Bearer resource_metadata="${base}/.well-known/oauth-protected-resource/mcp", scope="mcp"`,
    );
    for (const path of ["", "/mcp", "/crib/mcp"]) {
      const response = await fetch(`${gateway.url}/.well-known/oauth-protected-resource${path}`);
      assert.deepEqual(await response.json(), {
        resource: `${base}/mcp`,
        resource_name: "toolcrib",
        authorization_servers: [provider.issuer],
        bearer_methods_supported: ["header"],
        scopes_supported: [RESOURCE_SCOPE],
      });
    }
    await assertRefused(post(token("ana")), 401, /not meant for/);
    assert.equal((await post(token("ana", { aud: ["other", `${base}/mcp`] }))).status, 200);
  });

  it("is refused with a token that is wrong in any one way", async (test) => {
    const { gateway, provider, post, token, claims } = await company(test);
    const good = token("ana");
    assert.equal((await post(good)).status, 200);
    const [header = "", body = "", signature = ""] = good.split(".");
    const shared = `${encoded({ alg: "HS256" })}.${body}`;
    const publicKeys = await (await fetch(`${provider.issuer}/jwks`)).text();
    const wrong: [string, RegExp][] = [
      [token("ana", { exp: inSeconds(-1) }), /has expired/],
      [token("ana", { exp: undefined }), /lacks the claim `exp`/],
      [token("ana", { nbf: inSeconds(600) }), /not valid yet/],
      [token("ana", { aud: "https://other.example.com/mcp" }), /not meant for/],
      [token("ana", { aud: undefined }), /lacks the claim `aud`/],
      [token("ana", { iss: "https://other.example.com" }), /another issuer/],
      [token("ana", { cnf: { jkt: "key" } }), /bound to a key/],
      [`${encoded({ alg: "none" })}.${body}.`, /nor a signed JWT/],
      [`${header}.${body}.`, /not signed with/],
      [`${header}.${token("bo").split(".")[1] ?? ""}.${signature}`, /not signed with/],
      [
        `${shared}.${createHmac("sha256", publicKeys).update(shared).digest("base64url")}`,
        /algorithm/,
      ],
      [provider.sign(claims("ana"), { alg: "ES256" }), /not signed with/],
      [provider.sign(claims("ana"), { crit: ["new"], new: 1 }), /malformed/],
      [provider.sign(claims("ana"), { typ: "logout+jwt" }), /not that of an access token/],
      [token("ana", { iss: [provider.issuer] }), /another issuer/],
      [gateway.adminToken, /neither one that this gateway issued/],
    ];
    for (const [sent, why] of wrong) {
      const headers = await assertRefused(post(sent), 401, why);
      assert.match(
        headers.get("www-authenticate") ?? "",
        /^Bearer error="invalid_token", resource_m/,
      );
    }
    assert.equal((await fetch(`${gateway.url}/mcp?access_token=${good}`)).status, 401);

    const lacking = await assertRefused(post(token("ana", { scope: "mcp2" })), 403, /scope/);
    assert.match(lacking.get("www-authenticate") ?? "", /"insufficient_scope".*scope="mcp"/);
    await assertRefused(post(token("ana", { sub: "a\u202eb" })), 403, /the claim `sub`/);
  });

  it("may be signed with any public-key algorithm that the config allows", async (test) => {
    const { provider, post, claims, reconfigure } = await company(test);
    const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const curve = (namedCurve: string) => generateKeyPairSync("ec", { namedCurve });
    const pairs: Record<string, { publicKey: KeyObject; privateKey: KeyObject }> = {
      ...{ RS256: rsa, RS384: rsa, RS512: rsa, PS256: rsa, PS384: rsa, PS512: rsa },
      ...{ ES256: curve("P-256"), ES384: curve("P-384"), EdDSA: generateKeyPairSync("ed25519") },
    };
    provider.otherKeys.push(...Object.values(pairs).map((it) => it.publicKey));
    const tokens = Object.entries(pairs).map(([alg, { privateKey: key }]) => {
      const body = { ...claims("ana"), iss: provider.issuer, exp: inSeconds(3600) };
      const signed = `${encoded({ alg })}.${encoded(body)}`;
      const signature = sign(alg === "EdDSA" ? null : `sha${alg.slice(2)}`, Buffer.from(signed), {
        key,
        dsaEncoding: "ieee-p1363",
        ...(alg.startsWith("PS") && {
          padding: constants.RSA_PKCS1_PSS_PADDING,
          saltLength: constants.RSA_PSS_SALTLEN_DIGEST,
        }),
      });
      return [alg, `${signed}.${signature.toString("base64url")}`] as const;
    });
    for (const [alg, token] of tokens) assert.equal((await post(token)).status, 200, alg);
    await reconfigure({ identity: 'algorithms = ["ES256", "EdDSA"]' });
    for (const [alg, token] of tokens) {
      assert.equal((await post(token)).ok, alg === "ES256" || alg === "EdDSA", alg);
    }
  });

  it("loses its streams and its way in when its token expires", async (test) => {
    const { gateway, post, token } = await company(test);
    const session = (await post(token("ana"))).headers.get("mcp-session-id") ?? "";
    const brief = token("ana", { exp: inSeconds(6) });
    const stream = await fetch(`${gateway.url}/mcp`, {
      headers: { authorization: `Bearer ${brief}`, "mcp-session-id": session },
    });
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const method = "subscriptions/listen";
    const listening = await post(
      brief,
      { method, params: { notifications: { toolsListChanged: true }, _meta } },
      { "mcp-protocol-version": "2026-07-28", "mcp-method": method },
    );
    assert.equal(stream.status, 200);
    await stream.text();
    assert.match(await listening.text(), /acknowledged/);
    await assertRefused(post(brief), 401, /has expired/);
  });

  it("follows a change of keys, and cannot make the gateway fetch them at will", async (test) => {
    const { provider, post, token, claims } = await company(test);
    const fetches = () => provider.requests.filter((path) => path === "/jwks").length;
    const old = token("ana");
    const first = await Promise.all([old, old, token("bo")].map((it) => post(it)));
    assert.deepEqual([first.map((it) => it.status), fetches()], [[200, 200, 200], 1]);

    provider.rotateKey();
    assert.equal((await post(token("ana"))).status, 200);
    await assertRefused(post(old), 401, /not signed with/);
    for (let kid = 0; kid < 50; kid++) {
      await assertRefused(post(provider.sign(claims("ana"), { kid: String(kid) })), 401, /signed/);
    }
    assert.ok(fetches() < 15, String(fetches()));
  });

  it("goes on with known keys while the provider is down, and is else asked to wait", async (test) => {
    const { gateway, provider, post, token, reconfigure } = await company(test);
    const issued = await gateway.addClient("ci", { toolsets: "ALL" });
    provider.isDown = true;
    const headers = await assertRefused(post(token("ana")), 503, /cannot be reached/);
    assert.equal(headers.get("retry-after"), "10");
    assert.equal((await post(issued)).status, 200);
    assert.match(
      JSON.stringify(await gateway.rpc("gateway.status")),
      /provider cannot be read.*503/,
    );

    provider.isDown = false;
    assert.equal((await post(token("ana"))).status, 200);
    provider.isDown = true;
    await reconfigure({});
    assert.equal((await post(token("bo"))).status, 200);
    provider.rotateKey();
    await assertRefused(post(token("bo")), 503, /cannot be reached/);
    await assert.rejects(gateway.cli("check"), /provider cannot be read/);
  });

  for (const sdk of sdks) {
    it(`is the first client that its claims match, or none, with ${sdk.name}`, async (test) => {
      const { gateway, post, token, reconfigure } = await company(test);
      const [anas, write] = [token("ana"), "files__write_file"];
      const ana = await sdk.connect(gateway, anas);
      assert.ok((await ana.tools()).includes(write));
      const cy = await sdk.connect(gateway, token("cy"));
      success(await cy.call("files__list_files"));
      assert.ok(!(await cy.tools()).includes(write));
      await assertRefused(post(token("di")), 403, /`di` is signed in, but matches .* no client/);

      await gateway.rpc("client.update", { name: "contractors", patch: { mode: "static" } });
      assert.ok(!(await cy.tools()).includes(write));

      await ana.listen();
      await gateway.rpc("client.update", { name: "engineers", patch: { toolsets: [] } });
      await ana.events.find("list change", (event) => event.type === "toolsChanged");
      await reconfigure({}, (text) => text.replace('"engineering", ', ""));
      await assertRefused(post(anas), 403, /no client/);
    });
  }

  it("can be a machine with client credentials", async (test) => {
    const { gateway, provider, post } = await company(test);
    const { client_id, client_secret = "" } = await provider.registerMachine();
    const settings = { toolsets: "ALL", claims: { client_id } };
    assert.equal(await gateway.addClient("nightly", settings), null);
    const resource = `${gateway.url}/mcp`;
    const response = await fetch(`${provider.issuer}/token`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}` },
      body: new URLSearchParams({ grant_type: "client_credentials", scope: "mcp", resource }),
    });
    const { access_token } = (await response.json()) as { access_token: string };
    assert.equal((await post(access_token)).status, 200);
  });

  it("opens no route of the operators, though its holder is one", async (test) => {
    const { gateway, token } = await company(test, {
      identity: `console = { client_id = "console" }
        operators = [{ claims = { sub = "*" }, scopes = ["operator.admin"] }]`,
    });
    for (const sent of [token("ana"), token("ana", { aud: "console" })]) {
      for (const path of [
        "rpc",
        "session",
        "session/link",
        "session/callback",
        "api/tools/create",
      ]) {
        const headers = { authorization: `Bearer ${sent}` };
        const response = await fetch(`${gateway.url}/${path}`, { method: "POST", headers });
        assert.equal(response.status, 401, path);
      }
      await assert.rejects(connectOperator(gateway, sent), /unauthorized/);
    }
  });
});
