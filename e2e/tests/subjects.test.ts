// People who share a client share nothing else.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { company, type Extras } from "../harness/company.js";
import {
  type Agent,
  connectOperator,
  failure,
  Gateway,
  pythonSdk,
  sdks,
  success,
  typescriptSdk,
} from "../harness/index.js";

const NOTE = { path: "notes.md", content: "Mine.\n" };
const write = (agent: Agent) => agent.call("files__write_file", NOTE);

/** The approval that the agent's write is told to wait for. */
async function held(agent: Agent): Promise<string> {
  const id = /#\/approvals\/(\w+)/.exec(failure(await write(agent)))?.[1];
  assert.ok(id);
  return id;
}

const allow = (gateway: Gateway, id: string, token?: string) =>
  gateway.rpc("approval.resolve", { id, decision: "allow-once" }, token);

/** A company whose approvers can sign in to the console, as its page would have them. */
async function withConsole(test: TestContext, extras: Extras = {}) {
  const scene = await company(test);
  const { gateway, provider } = scene;
  const { client_id } = await provider.register({
    redirect_uris: [`${gateway.url}/session/callback`],
    token_endpoint_auth_method: "none",
  });
  const identity = `console = { client_id = "${client_id}" }
    operators = [{ claims = { groups = "approvers" }, scopes = ["operator.admin"] }]`;
  await scene.reconfigure({ ...extras, identity });

  const begin = async () => {
    const response = await fetch(`${gateway.url}/session/provider`, { method: "POST" });
    const { ticket, url } = (await response.json()) as { ticket: string; url: string };
    return { ticket, url: new URL(url) };
  };
  const finish = (answer: URL, ticket: string) =>
    fetch(answer, { method: "POST", headers: { authorization: `Bearer ${ticket}` } });
  const signIn = async (account: string) => {
    const { ticket, url } = await begin();
    const response = await finish(await provider.authorize(url, account), ticket);
    return ((await response.json()) as { token: string }).token;
  };
  return { ...scene, identity, begin, finish, signIn };
}

describe("two people behind one client", { concurrency: 2 }, () => {
  for (const sdk of sdks) {
    it(`have their own approvals and results, with ${sdk.name}`, async (test) => {
      const { gateway, token } = await company(test);
      const ana = await sdk.connect(gateway, token("ana"));
      const bo = await sdk.connect(gateway, token("bo"));
      const id = await held(ana);
      assert.match(await gateway.cli("approvals"), /ana via engineers/);
      await gateway.cli("approvals", "allow", id, "--for", "1h");
      assert.match(await gateway.cli("approvals", "standing"), /ana via engineers/);
      assert.notEqual(await held(bo), id);
      success(await write(ana));
      success(await write(ana));
      await held(bo);
    });
  }

  it("have their own sessions, sealed state and enabled toolsets", async (test) => {
    const { gateway, post, token, reconfigure } = await company(test);
    const session = {
      "mcp-session-id": (await post(token("ana"))).headers.get("mcp-session-id") ?? "",
    };
    assert.equal((await post(token("ana"), { method: "ping" }, session)).status, 200);
    assert.equal((await post(token("bo"), { method: "ping" }, session)).status, 404);

    const round = async (who: "ana" | "bo", requestState?: string) => {
      const name = "files__write_file";
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const response = await post(
        token(who),
        { method: "tools/call", params: { name, arguments: NOTE, requestState, _meta } },
        { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name },
      );
      return response.text();
    };
    const state = /"requestState":"(.*?)"/.exec(await round("ana"))?.[1];
    assert.match(await round("ana", state), /input_required/);
    assert.match(await round("bo", state), /is not this call's/);

    await reconfigure({ engineers: 'mode = "dynamic"' });
    const ana = await pythonSdk.connect(gateway, token("ana"));
    const bo = await pythonSdk.connect(gateway, token("bo"));
    success(await ana.call("enable_toolset", { name: "builtin-standard" }));
    assert.match(success(await ana.call("list_tools")), /write_file/);
    assert.doesNotMatch(success(await bo.call("list_tools")), /write_file/);
  });

  it("are told apart by rules and rate limits, whatever the entrance", async (test) => {
    const rest = `[[rules]]
      tools = ["files.write_file"]
      when = 'subject == "bo"'
      then = "block"
      [[limits]]
      tools = ["files.list_files"]
      calls = 1
      seconds = 86400`;
    const { gateway, token, reconfigure } = await company(test, { rest });
    const ana = await typescriptSdk.connect(gateway, token("ana"));
    const bo = await typescriptSdk.connect(gateway, token("bo"), "stdio");
    await held(ana);
    assert.match(failure(await write(bo)), /rule 1 says block/);
    const explain = ["explain", "files.write_file", JSON.stringify(NOTE), "--as", "engineers"];
    assert.match(await gateway.cli(...explain), /^ask/);
    assert.match(await gateway.cli(...explain, "--subject", "bo"), /^block/);

    const refusal = /limit 1 allows 1 call in 86400 s\. Try again in 86\d{3} s/;
    for (const agent of [ana, bo]) success(await agent.call("files__list_files"));
    await reconfigure({ rest });
    for (const agent of [ana, bo])
      assert.match(failure(await agent.call("files__list_files")), refusal);
    await gateway.cli("call", "files.list_files", "--as", "engineers");
    await assert.rejects(gateway.cli("call", "files.list_files", "--as", "engineers"), refusal);
    assert.match(await gateway.cli("log", "--subject", "ana", "--outcome", "block"), refusal);
  });

  it("stop waiting when their claims no longer make them that client", async (test) => {
    const { gateway, token, reconfigure } = await company(test);
    const patient = (text: string) => text.replace("hold_seconds = 0", "hold_seconds = 50");
    await reconfigure({}, patient);
    const { events } = await connectOperator(gateway);
    const refused = assert.rejects(
      write(await typescriptSdk.connect(gateway, token("ana"))),
      /Unknown tool/,
    );
    await events.find("approval", ({ event }) => event === "approval.requested");
    await reconfigure({}, (text) => patient(text).replace('"engineering", ', ""));
    await refused;
    assert.match(await gateway.cli("approvals", "--all"), /withdrawn/);
  });
});

describe("an operator from the provider", { concurrency: 2 }, () => {
  it("signs in only with the ticket, state, issuer and nonce of that sign-in", async (test) => {
    const { provider, begin, finish } = await withConsole(test);
    const [mine, other] = [await begin(), await begin()];
    const changed = (url: URL, key: string, value: string | null) => {
      const next = new URL(url);
      if (value) next.searchParams.set(key, value);
      else next.searchParams.delete(key);
      return next;
    };
    const refusal = async (answer: URL, ticket = mine.ticket) =>
      (await finish(answer, ticket)).text();
    const authorize = (url = mine.url) => provider.authorize(url, "ana");

    const answer = await authorize();
    assert.match(await refusal(answer, other.ticket), /not begun in this tab/);
    assert.match(await refusal(changed(answer, "iss", "https://example.com")), /not from the/);
    assert.match(await refusal(changed(answer, "iss", null)), /not from the/);
    const borrowed = changed(await authorize(), "state", other.url.searchParams.get("state"));
    assert.match(await refusal(borrowed, other.ticket), /invalid_grant/);
    assert.match(
      await refusal(await authorize(changed(mine.url, "nonce", "x"))),
      /another sign-in/,
    );
    assert.equal((await finish(answer, mine.ticket)).status, 200);
    assert.match(await refusal(answer), /invalid_grant/);
  });

  it("can come back from the provider to a node that never saw them leave", async (test) => {
    const { gateway, provider, begin, finish } = await withConsole(test);
    const other = new Gateway();
    test.after(() => other.close());
    const config = readFileSync(join(gateway.home, "toolcrib.toml"), "utf8");
    await other.start(`${config}\n[server]\npublic_url = "${gateway.url}"`);
    const { ticket, url } = await begin();
    const { pathname, search } = await provider.authorize(url, "ana");
    const response = await finish(new URL(pathname + search, other.url), ticket);
    assert.equal(((await response.json()) as { operator: string }).operator, "ana");
  });

  it("has the scopes that the config gives now, and is no agent", async (test) => {
    const { gateway, post, signIn, reconfigure, identity } = await withConsole(test);
    const session = await signIn("ana");
    assert.equal((await post(session)).status, 401);
    const admin = await connectOperator(gateway, session);
    await admin.request("rule.list");

    await reconfigure({ identity: identity.replace("operator.admin", "operator.read") });
    await assert.rejects(admin.request("operator.list"));
    const reader = await connectOperator(gateway, session, ["operator.admin", "operator.read"]);
    assert.deepEqual(reader.hello.auth.scopes, ["operator.read"]);
    await reconfigure({ identity: identity.replace("approvers", "others") });
    await assert.rejects(connectOperator(gateway, session), /unauthorized/);
  });

  it("can be kept from allowing their own calls, by any way", async (test) => {
    const { gateway, token, signIn } = await withConsole(test, {
      approvals: "self_approval = false",
    });
    const ana = await connectOperator(gateway, await signIn("ana"));
    const bo = await connectOperator(gateway, await signIn("bo"));
    const anasToken = await gateway.addOperator("ana", ["operator.approvals"]);
    const laptop = await gateway.addClient("laptop", { toolsets: "ALL", owner: "ana" });
    const agent = await typescriptSdk.connect(gateway, token("ana"));
    const call = { client: "contractors", tool: "files.write_file", arguments: NOTE };
    await gateway.rpc("client.update", { name: "contractors", patch: { toolsets: "ALL" } });
    const ids = [
      await held(agent),
      await held(await typescriptSdk.connect(gateway, laptop)),
      (await ana.request<{ pendingApproval: string }>("tool.call", call)).pendingApproval,
    ];
    for (const id of ids) {
      await assert.rejects(
        ana.request("approval.resolve", { id, decision: "allow-always" }),
        /your own/,
      );
      await assert.rejects(allow(gateway, id, anasToken), /your own/);
      await assert.rejects(gateway.cli("approvals", "allow", id), /does not say who holds it/);
      await bo.request("approval.resolve", { id, decision: "allow-once" });
    }
    success(await write(agent));
    assert.match(await gateway.cli("log", "--subject", "ana", "--status", "ok"), /approved by bo/);
  });
});
