// Another name, another description and fixed arguments for a tool.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { GREETING } from "./support/editor";
import { type Gateway, tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

const FOLDER = "${session:folder}";
const LARGE = "9007199254740993";

const repo_path = { type: "string", description: "The repository" };
const TOOLS = [
  tool("git_log", "read", {
    description: "Shows the commit logs",
    inputSchema: {
      type: "object",
      properties: {
        repo_path,
        max_count: { type: "integer" },
        all: { type: "boolean" },
        filter: { type: "object" },
        constructor: { type: "string" },
      },
      required: ["repo_path"],
    },
  }),
  tool("git_status", "read", {
    inputSchema: { type: "object", allOf: [{ properties: { repo_path } }] },
  }),
];

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const valueOf = (page: Page, name: string) => page.getByLabel(`Value of ${name}`);
const settingsOf = async (gateway: Gateway) =>
  (await gateway.call("source.status", { name: "git" })).source.settings;
const change = (gateway: Gateway, patch: Record<string, unknown>) =>
  gateway.call("source.update", { name: "git", patch });

async function shape(page: Page, name = "git_log") {
  await page.getByRole("button", { name }).click();
  await button(page, "Shape").click();
}

const reach = (page: Page, name: string, label: string) =>
  page.getByLabel(`Who sets ${name}`).selectOption({ label });

async function save(page: Page) {
  await button(page, "Save").click();
  await expect(button(page, "Shape")).toBeVisible();
}

test.beforeEach(async ({ gateway, open }) => {
  await gateway.addUpstream("git", TOOLS);
  await open("/sources/git");
});

test("a tool is shaped, with every digit and space, and reset", async ({ page, gateway }) => {
  await shape(page);
  await page.getByLabel("Name", { exact: true }).fill("history");
  await page.getByLabel("Description").fill("The <b>latest</b> commits");
  await reach(page, "repo_path", "Fixed for this tool");
  await valueOf(page, "repo_path").fill(" two\nlines $${x} ");
  await reach(page, "max_count", "Fixed for this tool");
  await valueOf(page, "max_count").fill(LARGE);
  await reach(page, "all", "Fixed for this tool");
  await valueOf(page, "all").selectOption({ label: "false" });
  await expectAccessible(page);
  await save(page);

  const summary = page.getByRole("group", { name: "Shape" });
  await expect(summary).toContainText("git__history");
  await expect(summary).toContainText(`max_count = ${LARGE}`);
  await expect(page.getByRole("dialog")).toContainText("The <b>latest</b> commits");
  await expect(page.getByLabel("repo_path")).toHaveCount(0);
  const agent = await gateway.addAgent("coder");
  const { content } = await agent.callTool({ name: "git__history", arguments: {} });
  const [{ text }] = content as [{ text: string }];
  expect(text).toContain(`"max_count":${LARGE}`);
  expect(text).toContain('"repo_path":" two\\nlines ${x} "');
  expect(text).toContain('"all":false');

  await button(page, "Shape").click();
  await expect(valueOf(page, "max_count")).toHaveValue(LARGE);
  await button(page, "Reset this tool").click();
  await save(page);
  await expect(summary).toHaveCount(0);
  expect((await settingsOf(gateway)).tools).toBeUndefined();
});

test("an argument is fixed for every tool, overridden and freed", async ({ page, gateway }) => {
  await shape(page);
  await reach(page, "repo_path", "Fixed for every tool");
  await valueOf(page, "repo_path").fill(FOLDER);
  await save(page);
  expect((await settingsOf(gateway)).fixed).toEqual({ repo_path: FOLDER });
  await button(page, "Close").click();

  await page.getByRole("button", { name: "git_status" }).click();
  await expect(page.getByRole("group", { name: "Shape" })).toContainText("for every tool");
  await button(page, "Shape").click();
  await reach(page, "repo_path", "Fixed for this tool");
  await valueOf(page, "repo_path").fill("/srv/other");
  await save(page);
  expect(await settingsOf(gateway)).toMatchObject({
    fixed: { repo_path: FOLDER },
    tools: { git_status: { fixed: { repo_path: "/srv/other" } } },
  });

  await button(page, "Shape").click();
  await reach(page, "repo_path", "Free");
  await expect(page.getByText("also frees it for the source’s other tools")).toBeVisible();
  await save(page);
  const { fixed, tools } = await settingsOf(gateway);
  expect([fixed, tools]).toEqual([undefined, undefined]);
});

test("an object is replaced whole, and what cannot be saved is said", async ({ page, gateway }) => {
  const fixed = { filter: { a: 1, deep: { b: 2, c: 3 } }, repo_path: "one\r\ntwo" };
  await change(gateway, { tools: { git_log: { fixed }, git_status: { name: "state" } } });
  await shape(page);
  await expect(valueOf(page, "repo_path")).toHaveValue('"one\\r\\ntwo"');
  const name = page.getByLabel("Name", { exact: true });
  await name.fill("my log");
  await expect(name).toHaveAccessibleDescription(/up to 48/);
  await name.fill("state");
  await valueOf(page, "filter").fill('{"a": null}');
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("cannot be or hold null");
  await valueOf(page, "filter").fill('{"deep": {"c": 4}}');
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("both named");
  await name.fill("");
  await save(page);
  expect((await settingsOf(gateway)).tools?.git_log).toEqual({
    fixed: { ...fixed, filter: { deep: { c: 4 } } },
  });
});

test("what is typed outlasts a reload and someone else's change", async ({ page, gateway }) => {
  await shape(page);
  await reach(page, "max_count", "Fixed for this tool");
  await valueOf(page, "max_count").fill("5");
  await page.reload();
  await shape(page);
  await change(gateway, {
    tools: { git_log: { name: "history", fixed: { max_count: 9, all: true } } },
  });
  await expect(page.getByRole("alert", { name: "Conflict" })).toContainText("You changed this too");
  await expect(button(page, "Save")).toBeDisabled();
  await button(page, "Keep both").click();
  await save(page);
  expect((await settingsOf(gateway)).tools).toEqual({
    git_log: { name: "history", fixed: { max_count: 5, all: true } },
  });
});

test("the settings keep shapes and the profile, and undo shapes", async ({
  page,
  gateway,
  open,
}) => {
  const { toml } = await gateway.call("config.get", {});
  const exact = `[sources.git.tools.git_log]\nfixed = { max_count = ${LARGE} }\n`;
  await gateway.call("config.set", { toml: `${toml}\n${exact}` });
  const tools = { gone: { name: "old" } };
  await change(gateway, { profile: "git", fixed: { repo_path: FOLDER }, tools });
  await open("/sources/git?view=settings");
  await expect(page.getByText(`max_count = ${LARGE}`)).toBeVisible();
  // The console was open already, and may not have the last change yet.
  await expect(button(page, "Undo the shape of gone")).toBeVisible();
  await page.getByLabel("Environment").fill("MODE=plain");
  await change(gateway, { tools: { git_status: { name: "state" } } });
  await button(page, "Keep both").click();
  await button(page, "Save").click();
  await expect(page.getByText("Unsaved changes")).toHaveCount(0);
  expect(await settingsOf(gateway)).toMatchObject({
    env: { MODE: "plain" },
    profile: "git",
    fixed: { repo_path: FOLDER },
    tools: { gone: { name: "old" }, git_status: { name: "state" } },
  });

  await button(page, "Undo the shape of gone").click();
  await button(page, "Free repo_path for every tool").click();
  await button(page, "Save").click();
  await expect(page.getByText("Unsaved changes")).toHaveCount(0);
  const settings = await settingsOf(gateway);
  expect(settings.fixed).toBeUndefined();
  expect(Object.keys(settings.tools ?? {}).sort()).toEqual(["git_log", "git_status"]);
  expect(readFileSync(join(gateway.home, "toolcrib.toml"), "utf8")).toContain(LARGE);
});

test("a workflow has no shape", async ({ page, gateway, open }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  await gateway.addAgent("coder");
  await open("/clients/coder?view=tools");
  await page.getByRole("button", { name: "greeting" }).click();
  await expect(button(page, "Run")).toBeEnabled();
  await expect(button(page, "Shape")).toHaveCount(0);
});
