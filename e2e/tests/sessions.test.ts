// Two agents work in two projects at once, through the entry that `connect` wrote.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import {
  type Agent,
  connectOperator,
  failure,
  filesystem,
  Gateway,
  gitServer,
  type Launch,
  playwright,
  pythonSdk,
  success,
  typescriptSdk,
} from "../harness/index.js";

interface Session {
  name: string;
  folder: string;
  agent: Agent;
}

describe("two sessions in two projects", () => {
  const gateway = new Gateway();
  const home = gateway.env.HOME;
  const site = createServer((request, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<h1>The page of ${request.url?.replace(/\W/g, "") ?? ""}</h1>`);
  });
  const sessions: Session[] = [];

  function project(name: string): string {
    const folder = join(home, `${name} project`);
    mkdirSync(folder);
    writeFileSync(join(folder, "name.txt"), name);
    execFileSync("git", ["init", `--initial-branch=${name}`], {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: home },
    });
    return folder;
  }

  /** Takes turns, and then has all go at once. */
  async function interleavedAndConcurrent(check: (session: Session) => Promise<void>) {
    for (const session of [...sessions, ...sessions]) await check(session);
    await Promise.all([...sessions, ...sessions, ...sessions].map(check));
  }

  before(async () => {
    await new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve));
    const config = join(home, ".cursor/mcp.json");
    const mcpServers = {
      folder: filesystem("${workspaceFolder}"),
      roots: filesystem("."),
      git: gitServer,
      // This one does not start outside a repository.
      repo: { ...gitServer, args: ["--repository", "${workspaceFolder}"] },
      browser: playwright(),
    };
    mkdirSync(join(home, ".cursor"));
    writeFileSync(config, JSON.stringify({ mcpServers }));
    await gateway.start(`
      [[rules]]
      tools = ["browser.*"]
      then = "allow"
    `);
    await gateway.cli("import", "--app", "cursor");
    await gateway.cli("connect", "cursor");

    const written = JSON.parse(readFileSync(config, "utf8")) as {
      mcpServers: { toolcrib: Omit<Launch, "cwd"> };
    };
    const entry = written.mcpServers.toolcrib;
    const [alpha, beta] = [project("alpha"), project("beta")];
    // One app names its project as a root, and the other starts its servers there.
    const agents = [
      await typescriptSdk.connect(gateway, "", { ...entry, cwd: home, roots: [alpha] }),
      await pythonSdk.connect(gateway, "", { ...entry, cwd: beta }),
    ] as const;
    sessions.push(
      { name: "alpha", folder: alpha, agent: agents[0] },
      { name: "beta", folder: beta, agent: agents[1] },
    );
    await agents[0].tools();
    await gateway.sources();
  });
  after(async () => {
    await gateway.close();
    site.close();
  });

  it("start no process of their own by listing", async () => {
    for (const { agent } of sessions) assert.ok((await agent.tools()).includes("repo__git_status"));
    assert.deepEqual(
      (await gateway.sources()).flatMap((source) => source.sessions),
      [],
    );
  });

  for (const source of ["folder", "roots"]) {
    it(`each get their own folder from the filesystem server \`${source}\``, async () => {
      await interleavedAndConcurrent(async ({ name, folder, agent }) => {
        const read = (path: string) => agent.call(`${source}__read_text_file`, { path });
        assert.equal(success(await read("name.txt")), name);
        const allowed = success(await agent.call(`${source}__list_allowed_directories`));
        assert.deepEqual(allowed.split("\n").slice(1), [folder]);
        for (const other of sessions.filter((session) => session.name !== name)) {
          assert.match(failure(await read(join(other.folder, "name.txt"))), /Access denied/);
        }
      });
    });
  }

  for (const source of ["git", "repo"]) {
    it(`each get their own repository from the git server \`${source}\``, async () => {
      await interleavedAndConcurrent(async ({ name, agent }) => {
        const status = success(await agent.call(`${source}__git_status`, { repo_path: "." }));
        assert.match(status, new RegExp(`On branch ${name}`));
      });
    });
  }

  it("each keep their own page in the Playwright server", async () => {
    const origin = `http://127.0.0.1:${String((site.address() as AddressInfo).port)}`;
    await Promise.all(
      sessions.map(async ({ name, agent }) => {
        success(await agent.call("browser__browser_navigate", { url: `${origin}/${name}` }));
      }),
    );
    await interleavedAndConcurrent(async ({ name, agent }) => {
      const snapshot = success(await agent.call("browser__browser_snapshot"));
      assert.deepEqual(snapshot.match(/The page of \w+/g), [`The page of ${name}`]);
    });
  });

  it("take only their own processes with them", async () => {
    const [leaving, staying] = sessions;
    assert.ok(leaving && staying);
    const folders = async () =>
      (await gateway.sources()).flatMap((source) => source.sessions.map(({ folder }) => folder));
    assert.equal((await folders()).length, 10);

    const operator = await connectOperator(gateway);
    await leaving.agent.close();
    while ((await folders()).includes(leaving.folder)) {
      await operator.events.find("a change of health");
      operator.events.items.length = 0;
    }
    assert.deepEqual(await folders(), Array<string>(5).fill(staying.folder));
    const snapshot = success(await staying.agent.call("browser__browser_snapshot"));
    assert.match(snapshot, /The page of beta/);
  });
});
