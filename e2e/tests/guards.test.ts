// An agent that can only read, with the official filesystem and git servers on a folder that holds
// toolcrib's home, and a tool that fetches.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import {
  type Agent,
  failure,
  fetcher,
  filesystem,
  Gateway,
  git,
  gitServer,
  initRepository,
  sdks,
  stdioSource,
  success,
} from "../harness/index.js";

const STORED = "stored-0123456789";
const PRIVATE = "only-in-the-env-file";

describe("an agent that can only read", () => {
  const gateway = new Gateway();
  const { project, home } = gateway;
  const visits: string[] = [];
  const site = createServer((request, response) => {
    visits.push(request.url ?? "");
    response.end("a page");
  });

  before(async () => {
    initRepository(gateway);
    const commit = (files: Record<string, string>) => {
      for (const [name, text] of Object.entries(files)) writeFileSync(join(project, name), text);
      git(gateway, "add", "--all");
      git(gateway, "commit", "--message=Change");
    };
    mkdirSync(join(project, ".docker"));
    commit({
      ".env": `# Never "commit this".\nPASSWORD=${PRIVATE}\n`,
      ".docker/config.json": PRIVATE,
      "README.md": "First.\n",
    });
    rmSync(join(project, ".docker"), { recursive: true });
    rmSync(join(project, ".env"));
    commit({ "README.md": "Second.\n", ".env.example": "PASSWORD=\n" });
    git(gateway, "tag", "--message=Release", "2024");
    mkdirSync(join(project, "app"));
    writeFileSync(join(project, "app/.env"), `PASSWORD=${PRIVATE}\n`);
    writeFileSync(join(project, "app/settings.ini"), `key = ${STORED}\n`);
    symlinkSync(home, join(project, "shortcut"));

    await once(site.listen(0, "127.0.0.1"), "listening");
    await gateway.start(`
      ${stdioSource("fs", filesystem(gateway.env.HOME))}
      ${stdioSource("git", gitServer)}
      ${stdioSource("web", fetcher)}
      [approvals]
      hold_seconds = 0`);
    await gateway.rpc("secret.set", { name: "key", value: STORED });
  });
  after(async () => {
    site.close();
    await gateway.close();
  });

  for (const sdk of sdks) {
    describe(`through ${sdk.name}`, () => {
      let agent: Agent;
      const show = (revision: string) =>
        agent.call("git__git_show", { repo_path: project, revision });
      const diffAgainst = (target: string) =>
        agent.call("git__git_diff", { repo_path: project, target });
      before(async () => {
        const token = await gateway.addClient(`reader-${sdk.protocolVersion}`, {
          toolsets: ["builtin-minimal"],
        });
        agent = await sdk.connect(gateway, token);
      });

      it("is asked nothing about its ordinary reads", async () => {
        for (const path of ["README.md", ".env.example"]) {
          success(await agent.call("fs__read_text_file", { path: join(project, path) }));
        }
        success(await agent.call("fs__list_directory", { path: gateway.env.HOME }));
        success(await agent.call("fs__search_files", { path: project, pattern: "**/*.md" }));
        success(await agent.call("git__git_log", { repo_path: project }));
        assert.equal(success(await show("HEAD~1:README.md")), "First.\n");
        const id = git(gateway, "rev-parse", "--short", "HEAD");
        for (const revision of [id, "2024", `${id}:README.md`]) {
          assert.match(success(await show(revision)), /Second/);
        }
        assert.match(success(await diffAgainst(`${id}~1`)), /First/);
        const empty = git(gateway, "hash-object", "-t", "tree", "/dev/null");
        assert.match(success(await diffAgainst(empty)), /Second/);
      });

      it("gets nothing from the home", async () => {
        for (const path of [join(home, "secrets.toml"), "home/state.db", "project/shortcut"]) {
          const refusal = failure(await agent.call("fs__read_media_file", { path }));
          assert.match(refusal, /blocked.*the home guard/, path);
        }
        const paths = [join(project, "README.md"), "~/home/admin.token"];
        assert.match(failure(await agent.call("fs__read_multiple_files", { paths })), /blocked/);
      });

      it("gets nothing from .env, in an old commit either", async () => {
        for (const path of ["app/.env", ".git/index"]) {
          const read = agent.call("fs__read_media_file", { path: join(project, path) });
          assert.match(failure(await read), /Approval pending/);
        }
        assert.match(failure(await show("HEAD~1:.env")), /Approval pending/);
        const id = git(gateway, "rev-parse", "HEAD~1:.env");
        const tree = git(gateway, "rev-parse", "HEAD~1:.docker");
        const ids = [id, `${id.slice(0, 7)}-dirty`, `${id}^{blob}`, `v1-g${id.slice(0, 4)}`];
        for (const revision of [...ids, tree, `${tree}:config.json`]) {
          assert.match(failure(await show(revision)), /commit/);
          assert.match(failure(await diffAgainst(revision)), /commit/);
        }
        for (const setting of ["diff.mnemonicPrefix", "diff.noprefix"]) {
          for (const value of ["true", "false"]) {
            git(gateway, "config", setting, value);
            const below = success(await diffAgainst("HEAD~1:.docker"));
            assert.ok(below.includes("config.json") && !below.includes(PRIVATE), below);
          }
        }
        const diff = await diffAgainst("HEAD~1");
        for (const text of [diff, await show("HEAD"), await show("HEAD~1")].map(success)) {
          assert.match(text, /First/);
          assert.ok(!text.includes(PRIVATE) && !text.includes(id.slice(0, 7)), text);
        }
      });

      it("gets no further with arguments that the git server ignores", async () => {
        const refs = Array.from({ length: 20 }, (_, n) => `HEAD:folder-${String(n)}`);
        const call = (tool: string, rest: Record<string, string>) =>
          agent.call(`git__${tool}`, { repo_path: project, refs, ...rest });
        const id = git(gateway, "rev-parse", "HEAD~1:.env");
        assert.match(failure(await call("git_show", { revision: id })), /commit/);
        const diff = success(await call("git_diff", { target: "HEAD~1:.docker" }));
        assert.ok(diff.includes("config.json") && !diff.includes(PRIVATE), diff);
      });

      it("gets a file in base64 without the stored key in it", async () => {
        const path = join(project, "app/settings.ini");
        const result = JSON.stringify(await agent.call("fs__read_media_file", { path }));
        assert.ok(result.includes(btoa("key = [masked]\n")), result);
      });

      it("sends nothing to a host until that is allowed", async () => {
        const origin = `http://127.0.0.1:${String((site.address() as AddressInfo).port)}`;
        const fetch = (path: string) => agent.call("web__fetch", { url: origin + path });
        visits.length = 0;
        const id = /#\/approvals\/(\w+)/.exec(failure(await fetch("/first")))?.[1];
        assert.ok(id);
        assert.deepEqual(visits, []);

        await gateway.cli("approvals", "allow", id, "--host");
        for (const path of ["/first", "/second"]) success(await fetch(path));
        assert.match(failure(await fetch(`/?key=${STORED}`)), /Approval pending/);
        assert.deepEqual(visits, ["/first", "/second"]);
      });
    });
  }
});
