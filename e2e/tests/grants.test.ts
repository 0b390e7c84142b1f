// A builder and a reviewer share three real servers and a folder, and each sees only its grant.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import {
  type Agent,
  everything,
  fileSource,
  Gateway,
  git,
  gitServer,
  initRepository,
  memory,
  Refusal,
  sdks,
  stdioSource,
  success,
} from "../harness/index.js";

/** Chosen by what the tools do, so that the gateway's own idea of an effect is put to the test. */
const WRITERS = [
  "files.edit_file",
  "files.write_file",
  "git.git_add",
  "git.git_checkout",
  "git.git_commit",
  "git.git_create_branch",
  "git.git_reset",
  "memory.add_observations",
  "memory.create_entities",
  "memory.create_relations",
  "memory.delete_entities",
  "memory.delete_observations",
  "memory.delete_relations",
  "everything.gzip-file-as-resource",
  "everything.toggle-simulated-logging",
  "everything.toggle-subscriber-updates",
];
const READERS = ["files.read_file", "git.git_log", "memory.read_graph", "everything.echo"];

const advertised = (id: string) => id.replace(".", "__");

/** All that an agent learns from a refused call, but for the name that it used itself. */
async function refusal(agent: Agent, name: string, args: Record<string, unknown>) {
  const error = await agent.call(name, args).catch((error: unknown) => error);
  assert.ok(error instanceof Refusal, `${name} answered ${JSON.stringify(error)}`);
  return { code: error.code, message: error.message.replaceAll(name, "NAME") };
}

describe("one gateway in front of everything, memory, git and files", () => {
  const gateway = new Gateway();
  const repository = { repo_path: gateway.project };
  const tokens = { builder: "", reviewer: "" };

  before(async () => {
    initRepository(gateway);
    await gateway.start(`
      ${fileSource(gateway)}
      ${stdioSource("git", gitServer)}
      ${stdioSource("everything", everything)}
      ${stdioSource("memory", memory)}
      env = { MEMORY_FILE_PATH = ${JSON.stringify(join(gateway.env.HOME, "memory.jsonl"))} }
    `);
    tokens.builder = await gateway.addClient("builder", {
      toolsets: "ALL",
      approval: "approve_all",
    });
    tokens.reviewer = await gateway.addClient("reviewer", { toolsets: ["builtin-minimal"] });
  });
  after(() => gateway.close());

  for (const sdk of sdks) {
    for (const transport of ["http", "stdio"] as const) {
      describe(`${sdk.name} over ${transport}`, () => {
        const path = `${sdk.protocolVersion}-${transport}.md`;
        let builder: Agent;
        let reviewer: Agent;

        before(async () => {
          [builder, reviewer] = await Promise.all([
            sdk.connect(gateway, tokens.builder, transport),
            sdk.connect(gateway, tokens.reviewer, transport),
          ]);
        });

        it(`speaks ${sdk.protocolVersion}`, () => {
          assert.equal(builder.protocolVersion, sdk.protocolVersion);
          assert.equal(reviewer.protocolVersion, sdk.protocolVersion);
        });

        it("lets the builder commit a file, and the reviewer read it and the log", async () => {
          const content = `Grüße 🔧 from ${sdk.name}\n`;
          const message = `Add ${path}`;
          success(await builder.call("files__write_file", { path, content }));
          success(await builder.call("git__git_add", { ...repository, files: [path] }));
          success(await builder.call("git__git_commit", { ...repository, message }));
          assert.equal(git(gateway, "show", `HEAD:${path}`), content.trim());

          const file = success(await reviewer.call("files__read_file", { path }));
          assert.equal((JSON.parse(file) as { content: string }).content, content);
          const log = success(await reviewer.call("git__git_log", { ...repository, max_count: 1 }));
          assert.ok(log.includes(git(gateway, "rev-parse", "HEAD")) && log.includes(message), log);
        });

        it("shows the reviewer what the builder has the shared memory remember", async () => {
          const entities = [{ name: path, entityType: "file", observations: ["is new"] }];
          success(await builder.call("memory__create_entities", { entities }));
          const found = await reviewer.call("memory__open_nodes", { names: [path] });
          assert.deepEqual(found.structuredContent, { entities, relations: [] });
        });

        it("shows writing tools to the builder alone", async () => {
          const among = (names: string[]) =>
            [...READERS, ...WRITERS].filter((id) => names.includes(advertised(id)));
          assert.deepEqual(among(await builder.tools()), [...READERS, ...WRITERS]);
          assert.deepEqual(among(await reviewer.tools()), READERS);
        });

        it("makes a writing tool look to the reviewer like one that does not exist", async () => {
          const args = { path: "forbidden.md", content: "no" };
          const unknown = await refusal(reviewer, "files__no_such_tool", args);
          assert.equal(unknown.code, -32602);
          for (const name of [...WRITERS, ...WRITERS.map(advertised)]) {
            assert.deepEqual(await refusal(reviewer, name, args), unknown, name);
          }
          assert.equal(existsSync(join(gateway.project, args.path)), false);
        });

        it("takes a granted tool's id for its name", async () => {
          const echo = await reviewer.call("everything.echo", { message: "by id" });
          assert.equal(success(echo), "Echo: by id");
        });
      });
    }
  }

  it("lists the same tools after a restart, and holds none for review", async () => {
    const listed = await gateway.rpc("tool.list", { client: "builder", definitions: true });
    await gateway.restart();
    assert.deepEqual(await gateway.rpc("source.review"), { changes: [] });
    assert.deepEqual(
      await gateway.rpc("tool.list", { client: "builder", definitions: true }),
      listed,
    );
  });
});
