// What the pages of toolsets, clients and tools show is what real calls get.

import { resolve } from "node:path";

import { addToolset, affected, button, custom, save, toggle, toolsOf } from "./support/access";
import { tool } from "./support/gateway";
import { expect, test } from "./support/test";

const MEMORY = resolve("../e2e/node_modules/@modelcontextprotocol/server-memory/dist/index.js");
const GIT = [tool("log", "read"), tool("show", "read"), tool("push", "write")];

test("switching a server off withholds its resources, which have a switch of their own", async ({
  page,
  gateway,
  open,
}) => {
  const env = { MEMORY_FILE_PATH: `${gateway.folder}/memory.json` };
  await gateway.call("source.add", {
    name: "memory",
    settings: { command: process.execPath, args: [MEMORY], env },
  });
  const { id } = (await gateway.call("toolset.duplicate", { id: "builtin-minimal", name: "Copy" }))
    .toolset;
  const agent = await gateway.addAgent("coder", { toolsets: [id] });
  const read = () => agent.readResource({ uri: "memory://knowledge-graph" });
  await open(`/toolsets/${id}`);
  await expect(toggle(page, "memory.@resources")).toBeChecked();
  await read();

  await toggle(page, "All of memory").click();
  await expect(toggle(page, "All of memory")).toBeChecked();
  await toggle(page, "All of memory").click();
  await expect(affected(page)).toContainText(/coder loses 3 tools and the resources of memory/);
  await save(page, "Copy");
  await expect(read()).rejects.toThrow();
  expect(await toolsOf(agent)).toEqual([]);

  await toggle(page, "memory.@resources").click();
  await expect(page.getByText("Also grants the resources of memory")).toBeVisible();
  await save(page, "Copy");
  await read();
  expect(await toolsOf(agent)).toEqual([]);
  await open("/clients/coder?view=tools");
  await expect(page.getByRole("row", { name: "memory.@resources" })).toContainText("allow");
});

test("off holds for tools that are hidden or come later, and single ones can be on again", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("git", GIT);
  await gateway.call("source.update", { name: "git", patch: { read_only: true } });
  const id = await addToolset(gateway, "Git", "git.*");
  const agent = await gateway.addAgent("coder", { toolsets: [id] });
  await open(`/toolsets/${id}`);
  await toggle(page, "All of git").click();
  await toggle(page, "git.show").click();
  await save(page, "Git");

  await gateway.call("source.update", { name: "git", patch: { read_only: false } });
  gateway.upstream("git", [...GIT, tool("blame", "read")]);
  await gateway.call("source.restart", { name: "git" });
  await expect(toggle(page, "git.blame")).not.toBeChecked();
  expect(await toolsOf(agent)).toEqual(["git__show"]);
});

test("a source that is off can be switched, and a filter narrows a source's switch", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  await gateway.call("source.add", {
    name: "git",
    settings: { ...gateway.upstream("git", GIT), enabled: false },
  });
  const id = await addToolset(gateway, "All", "*");
  const agent = await gateway.addAgent("coder", { toolsets: [id] });
  await open(`/toolsets/${id}`);
  await toggle(page, "All of git").click();
  await page.getByLabel("Effect", { exact: true }).selectOption("write");
  await toggle(page, "All of files that match").click();
  await save(page, "All");
  await expect(page.getByText("no match")).toHaveCount(0);

  await gateway.call("source.update", { name: "git", patch: { enabled: true } });
  await gateway.call("source.status", { name: "git", wait: true });
  expect(await toolsOf(agent)).toEqual([
    "files__list_files",
    "files__read_file",
    "files__search_files",
  ]);
});

test("a pattern that is typed and not added counts", async ({ page, gateway, open }) => {
  await gateway.addUpstream("git", GIT);
  await open(`/toolsets/${await addToolset(gateway, "Git", "git.*")}`);
  await page.getByLabel("Description").fill("No pushes");
  await page.getByLabel("Grant or withhold").selectOption("Withhold");
  await page.getByLabel("New pattern").pressSequentially("*.push");
  await save(page, "Git");
  expect((await custom(gateway))[0]?.tools).toEqual([
    { toolId: "git.*", enabled: true },
    { toolId: "*.push", enabled: false },
  ]);
  await expect(page.getByLabel("New pattern")).toBeEmpty();
});

test("counts agree, and prompts are shown only where there are some, with nothing to run", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("bare", [tool("look", "read")], { prompts: [] });
  await gateway.addUpstream("git", GIT, {
    prompts: [{ name: "plan" }],
    resources: [{ name: "a", uri: "git://a" }],
  });
  await gateway.addAgent("coder");
  await gateway.call("toolset.duplicate", { id: "builtin-standard" });
  await open("/sources/git");
  await expect(page.getByText("3 tools + prompts, resources")).toBeVisible();
  await page.getByRole("button", { name: "@prompts" }).click();
  await expect(page.getByRole("dialog")).toContainText("no tool to run");
  await expect(button(page, "Run")).toHaveCount(0);
  await page.keyboard.press("Escape");

  await open("/clients?view=matrix");
  await expect(page.getByRole("row", { name: "@prompts" })).toHaveText([/^git/]);
  await open("/toolsets");
  await expect(page.getByRole("row", { name: "(Copy)" })).toContainText("4 + prompts, resources");
  await expect(page.getByText("unmatched")).toHaveCount(0);
  await page.getByRole("link", { name: "(Copy)" }).click();
  await expect(page.getByRole("status", { name: "Size" })).toContainText("4 of 4 tools");
});

test.describe(() => {
  test.use({ config: "hold_seconds = 0.01" });

  test("the matrix knows standing approvals, and whom a source is kept for", async ({
    page,
    gateway,
    open,
  }) => {
    await gateway.addUpstream("git", GIT);
    const agent = await gateway.addAgent("coder");
    await gateway.addAgent("owner");
    const settings = {
      ...gateway.upstream("own", [tool("look", "read")]),
      shared: false,
      clients: { owner: { env: { A: "b" } } },
    };
    await gateway.call("source.add", { name: "own", settings });
    await agent.callTool({ name: "git__push" });
    const [approval] = (await gateway.call("approval.list", {})).approvals;
    await gateway.call("approval.resolve", { id: approval?.id ?? "", decision: "allow-always" });
    await open("/clients?view=matrix");
    const cells = (name: string) => page.getByRole("row", { name }).getByRole("cell");
    await expect(cells("own.look")).toHaveText(["own.look", "read", "–", "allow"]);
    await expect(cells("git.push")).toHaveText(["git.push", "write", "allowask", "ask"]);
  });
});

test("tools are found by their advertised names", async ({ page, gateway, open }) => {
  await gateway.addFiles();
  await gateway.addUpstream("app", [tool(`get.${"long_".repeat(12)}`, "read")]);
  const [long = ""] = await toolsOf(await gateway.addAgent("coder"));
  for (const route of ["/toolsets/builtin-full", "/clients?view=matrix"]) {
    await open(route);
    for (const [query, found] of [
      ["files__write_file", "write_file"],
      [long, "get.long"],
    ] as const) {
      await page.getByLabel("Search tools").fill(query);
      await expect(page.getByRole("row", { name: "read_file" })).toHaveCount(0);
      await expect(page.getByRole("row", { name: found })).toBeVisible();
    }
  }
});

test("an argument that is JSON shows its shape", async ({ page, gateway, open }) => {
  const edit = {
    type: "object",
    properties: { line: { type: "integer" }, kind: { enum: ["add", "cut"] } },
    required: ["line"],
  };
  const properties = {
    edits: { type: "array", items: { $ref: "#/$defs/edit" } },
    tree: { $ref: "#" },
  };
  await gateway.addUpstream("app", [
    tool("edit", "read", { inputSchema: { type: "object", properties, $defs: { edit } } }),
  ]);
  await open("/sources/app");
  await button(page, "edit").click();
  await expect(page.getByRole("dialog")).toContainText(
    'JSON like [{"line": integer, "kind"?: "add" | "cut"}, …]',
  );
});
