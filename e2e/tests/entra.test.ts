// A stand-in for Entra as the identity provider, set up as docs/reference/identity.md says.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { API, API_SCOPE, Entra } from "../harness/entra.js";
import { Gateway, Hosted, Provider } from "../harness/index.js";
import { connectByOAuth } from "../harness/oauth-agent.js";
import { fileSource } from "../harness/servers.js";

const ADVERTISED = `advertised_scopes = ["${API_SCOPE}", "offline_access"]`;

async function tenant(test: TestContext, identity = ADVERTISED) {
  const entra = await Entra.start();
  const gateway = new Gateway();
  test.after(() => gateway.close().then(() => entra.close()));
  entra.accounts.set("ana", { roles: ["Gateway.Admin"] });
  const config = (lines: string) => `
    [identity]
    issuer = "${entra.issuer}"
    audience = "${API}"
    subject_claim = "oid"
    console = { client_id = "console", client_secret = "a~secret.of-the_console" }
    operators = [{ claims = { roles = "Gateway.Admin" }, scopes = ["operator.admin"] }]
    ${lines}
    ${fileSource(gateway)}
    [clients.contractors]
    claims = { scp = "mcp.use", groups = "contractors" }
    toolsets = []
    [clients.people]
    claims = { scp = "mcp.use" }
    toolsets = ["builtin-standard"]
    [clients.jobs]
    claims = { roles = "Tools.Call", azp = "nightly" }
    toolsets = ["builtin-minimal"]
  `;
  await gateway.start(config(identity));
  return {
    entra,
    gateway,
    /** It is in force on return, since an admin's change reads the config. */
    reconfigure: async (lines: string, edit = (text: string) => text) => {
      writeFileSync(join(gateway.home, "toolcrib.toml"), edit(config(lines)));
      await gateway.rpc("operator.remove", { name: "nobody" });
    },
    /** The status and the body of the answer to a first request. */
    post: async (token: string) => {
      const clientInfo = { name: "e2e", version: "0" };
      const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
      const response = await fetch(`${gateway.url}/mcp`, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
          authorization: `Bearer ${token}`,
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
      });
      return `${String(response.status)} ${await response.text()}`;
    },
    signIn: async (oid: string) => {
      const begun = await fetch(`${gateway.url}/session/provider`, { method: "POST" });
      const { ticket, url } = (await begun.json()) as { ticket: string; url: string };
      const headers = { authorization: `Bearer ${ticket}` };
      return fetch(await entra.authorize(url, oid), { method: "POST", headers });
    },
  };
}

describe("Entra as the identity provider", { concurrency: 2 }, () => {
  it("is asked for one scope by the official SDK, and checked for another", async (test) => {
    const { entra, gateway, post, reconfigure } = await tenant(
      test,
      `required_scopes = ["${API_SCOPE}"]`,
    );
    const token = entra.token("bo", { scp: "mcp.use" });
    assert.match(await post(token), /^403 .*`identity.advertised_scopes`/);

    await reconfigure(`${ADVERTISED}\nrequired_scopes = ["mcp.use"]`);
    const { client } = await connectByOAuth(gateway, entra, "bo", { client_id: "agent" });
    assert.ok(!(await client.callTool({ name: "files__list_files", arguments: {} })).isError);
    assert.match(await gateway.cli("log", "--subject", "bo"), /bo via people/);
    assert.match(await post(entra.token("bo", { scp: "other" })), /^403 .*lacks a scope/);
  });

  it("has its tokens of version 1 accepted once their names are listed", async (test) => {
    const { entra, post, reconfigure } = await tenant(test);
    const v1 = { iss: entra.v1Issuer, aud: `api://${API}`, scp: "mcp.use", appid: "agent" };
    const token = entra.token("bo", v1);
    assert.match(await post(token), /^401 .*`identity.extra_issuers`/);
    const issuers = `extra_issuers = ["${entra.v1Issuer}"]`;
    await reconfigure(issuers);
    assert.match(await post(token), /^401 .*`identity.extra_audiences`/);
    await reconfigure(`${issuers}\nextra_audiences = ["api://${API}"]`);
    assert.match(await post(token), /^200 /);
    assert.match(await post(entra.token("bo", { scp: "mcp.use" })), /^200 /);

    // All tenants' tokens are signed with the same keys.
    const foreign = entra.token("bo", { ...v1, iss: "https://sts.example.com/other/" });
    assert.match(await post(foreign), /^401 .*another issuer/);
    await reconfigure("");
    assert.match(await post(token), /^401 /);
  });

  it("admits a machine by its role, and nobody whose groups are left out", async (test) => {
    const { entra, post } = await tenant(test);
    const roles = ["Tools.Call"];
    const overage = { _claim_names: { groups: "src1" } };
    assert.match(await post(entra.token("job", { roles, azp: "nightly", ...overage })), /^200 /);
    assert.match(await post(entra.token("job", { roles, azp: "other" })), /^403 .*no client/);
    const crowded = entra.token("cy", { scp: "mcp.use", ...overage });
    assert.match(await post(crowded), /^403 .*left `groups` out/);
  });

  it("must be named by its tenant", async (test) => {
    const { entra, gateway, reconfigure } = await tenant(test);
    await reconfigure("", (text) =>
      text.replace(entra.issuer, `${entra.origin}/organizations/v2.0`),
    );
    await assert.rejects(gateway.cli("check"), /put your tenant's ID in `issuer`/);
  });

  it("signs operators in, who finish no login after they have lost their role", async (test) => {
    const { gateway, signIn, reconfigure } = await tenant(test);
    assert.equal((await signIn("bo")).status, 403);
    const { token } = (await (await signIn("ana")).json()) as { token: string };

    const provider = await Provider.start({ ana: {} });
    const hosted = await Hosted.start(provider);
    test.after(() => {
      hosted.close();
      return provider.close();
    });
    const source = `[sources.up]\nurl = "${hosted.url}"`;
    await reconfigure(source);
    const { url } = await gateway.rpc<{ url: string }>("source.login", { name: "up" }, token);
    const back = await provider.authorize(url, "ana");
    await reconfigure(source, (text) => text.replace("operator.admin", "operator.read"));
    assert.match(await (await fetch(back)).text(), /missing scope/);
    await reconfigure(source, (text) => text.replace("Gateway.Admin", "Other"));
    assert.match(await (await fetch(back)).text(), /has been removed/);
    assert.deepEqual(provider.grants, []);
    await reconfigure(source);
    assert.equal((await fetch(back)).status, 200);
  });
});
