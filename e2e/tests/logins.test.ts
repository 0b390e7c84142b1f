// An upstream that wants OAuth, and a real provider that issues its tokens.

import assert from "node:assert/strict";
import { it, type TestContext } from "node:test";
import { Child } from "../harness/child.js";
import {
  failure,
  Gateway,
  Hosted,
  Provider,
  sdks,
  success,
  typescriptSdk,
} from "../harness/index.js";
import { toolcrib } from "../harness/paths.js";

async function scene(test: TestContext) {
  const provider = await Provider.start({ ada: {}, grace: {} });
  const [hosted, gateway] = [await Hosted.start(provider), new Gateway()];
  test.after(async () => {
    await gateway.close();
    hosted.close();
    await provider.close();
  });
  await gateway.start("");
  const add = (oauth?: object) =>
    gateway.rpc("source.add", { name: "hosted", settings: { url: hosted.url, oauth } });
  const agent = async (name: string, sdk = typescriptSdk) =>
    sdk.connect(gateway, await gateway.addClient(name, { toolsets: "ALL" }));

  /** Runs `toolcrib source login`, with `account` at the browser. */
  const logIn = async (account: string, ...options: string[]) => {
    const args = ["source", "login", "hosted", ...options];
    const command = new Child({ command: toolcrib, args }, { env: gateway.env });
    gateway.onClose(() => command.stop());
    const page = await fetch(await provider.authorize(await command.lines.find("http"), account));
    await command.stop("input");
    await gateway.sources();
    return { page: await page.text(), said: command.stderr };
  };
  return { provider, hosted, gateway, add, agent, logIn };
}

it("logs a person in, refreshes once for all calls, and logs out", async (test) => {
  const { provider, hosted, gateway, add, agent, logIn } = await scene(test);
  await add();
  assert.match((await gateway.sources())[0]?.cause ?? "", /toolcrib source login hosted/);
  assert.match((await logIn("a stranger")).said, /access_denied/);
  assert.match((await logIn("ada")).page, /Logged in/);

  const agents = await Promise.all(sdks.map((sdk, index) => agent(`agent-${String(index)}`, sdk)));
  for (const refreshes of [0, 1, 2]) {
    const calls = agents.flatMap((it) => [1, 2, 3, 4].map(() => it.call("hosted__whoami")));
    for (const result of await Promise.all(calls)) assert.equal(success(result), "ada [masked]");
    assert.equal(provider.grants.filter((it) => it === "refresh_token").length, refreshes);
    // So no caller's token was among them.
    assert.equal(hosted.seen.size, refreshes + 1);
    hosted.revokeTokens();
  }

  assert.equal(await gateway.cli("source", "logout", "hosted"), "Logged out of `hosted`.\n");
  assert.match((await gateway.sources())[0]?.cause ?? "", /needs a login/);
});

it("keeps a login through a restart, until the provider ends it", async (test) => {
  const { provider, hosted, gateway, add, agent, logIn } = await scene(test);
  const redirect_uris = ["http://127.0.0.1/sources/callback"];
  const grant_types = ["authorization_code", "refresh_token"];
  const registered = await provider.register({
    application_type: "native",
    redirect_uris,
    grant_types,
  });
  await add({ client_id: registered.client_id, client_secret: registered.client_secret });
  await logIn("ada");
  hosted.revokeTokens();
  await gateway.restart();
  const coder = await agent("coder");
  assert.equal(success(await coder.call("hosted__whoami")), "ada [masked]");

  provider.revokeRefreshTokens();
  hosted.revokeTokens();
  assert.match(failure(await coder.call("hosted__whoami")), /not valid: \[masked].*needs a login/);
});

it("serves clients with a machine's login, and one with a person's own", async (test) => {
  const { provider, hosted, gateway, add, agent, logIn } = await scene(test);
  const { client_id, client_secret } = await provider.registerMachine();
  await add();
  const [ci, own] = [await agent("ci"), await agent("own")];
  const oauth = { grant: "client_credentials", client_id, client_secret };
  await gateway.rpc("source.update", { name: "hosted", patch: { oauth } });
  await logIn("grace", "--client", "own");
  for (const round of ["first", "renewed"]) {
    assert.equal(success(await ci.call("hosted__whoami")), `${client_id} [masked]`, round);
    assert.equal(success(await own.call("hosted__whoami")), "grace [masked]", round);
    hosted.revokeTokens();
  }
});
