import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

const KEY = "ghp_0123456789abcdefghij";

async function paste(page: Page, config: string) {
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Paste JSON" }).click();
  await page.getByLabel("MCP config").fill(config);
}

const server = (page: Page, name: string) => page.getByRole("group", { name, exact: true });

test("pasted servers get names of their own, and one that fails says why", async ({
  page,
  gateway,
  open,
}) => {
  const [a, b, c, d] = ["a", "b", "c", "d"].map((it) =>
    JSON.stringify(gateway.upstream(it, [tool("look", "read")])),
  );
  await open("/sources");
  await paste(
    page,
    `"mcpServers": { // mine
      "记忆": ${a}, "my server": ${b}, "my.server": ${c}, "笔记": ${d},
      "odd": {"command": "app", "args": 1}, "bad": {"command": "no-such-program"},
    },`,
  );
  await expect(server(page, "my.server")).toContainText("Its tools will be my-server-2.*");
  await expect(server(page, "odd")).toContainText(/skipped.*args is not a list/);
  await server(page, "笔记").getByLabel("Call it").fill("notes");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Add 5 sources" }).click();
  await expect(server(page, "bad").getByRole("alert")).toContainText("was not found");
  for (const name of ["server", "my-server", "my-server-2", "notes"]) {
    await expect(server(page, name)).toContainText("Per session");
  }

  await page.getByRole("button", { name: "Done" }).click();
  await open("/sources/notes?view=log");
  await expect(page.getByRole("group", { name: "Log" })).toContainText("Serving 1 tools");
});

test("a command line is split, keys move, and tools that were off stay off", async ({
  page,
  gateway,
  open,
}) => {
  const { args } = gateway.upstream("app", [tool("look", "read"), tool("wipe", "read")]);
  const command = `node ${args.join(" ")}`;
  const app = { command, env: { GITHUB_TOKEN: KEY }, disabledTools: ["wipe"], autoApprove: ["a"] };
  const agent = await gateway.addAgent("coder");
  await open("/sources");
  await paste(page, JSON.stringify({ app }));
  await expect(server(page, "app")).toContainText(
    /Off: wipe.*Left out: autoApprove.*secrets: GITHUB_TOKEN/,
  );
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("Added app")).toBeVisible();

  expect((await agent.callTool({ name: "app__look" })).isError).toBeFalsy();
  expect((await agent.callTool({ name: "app__wipe" })).isError).toBe(true);
  expect(readFileSync(join(gateway.home, "secrets.toml"), "utf8")).toContain(KEY);
  expect(JSON.stringify(await gateway.call("audit.list", {}))).not.toContain(KEY);

  await open("/sources");
  await paste(page, JSON.stringify({ again: app }));
  await expect(server(page, "again")).toContainText("already there as app");
  await expect(page.getByRole("button", { name: "Add", exact: true })).toBeDisabled();
  await expect(page.getByText("There is nothing to add.")).toBeVisible();
});

test("a server that is there already goes into the toolset", async ({ page, gateway, open }) => {
  const settings = gateway.upstream("app", [tool("look", "read"), tool("wipe", "read")]);
  await gateway.call("source.add", { name: "app", settings });
  await open("/sources");
  await paste(page, JSON.stringify({ gh: { ...settings, disabledTools: ["wipe"] } }));
  await expect(server(page, "gh")).toContainText("Off in the toolset imported only: wipe");
  await page.getByRole("button", { name: "Add to the toolset" }).click();
  await expect(page.getByText("Added to the toolset imported")).toBeVisible();
  await gateway.call("source.status", { name: "app", wait: true });
  const agent = await gateway.addAgent("coder", { toolsets: ["imported"] });
  expect((await agent.listTools()).tools.map(({ name }) => name)).toEqual(["app__look"]);
});

test("inputs and passwords are asked for, and a mistake is shown with its line", async ({
  page,
  gateway,
  open,
}) => {
  const app = {
    ...gateway.upstream("app", []),
    env: { SITE: "${input:site}", KEY: "${input:api-key}" },
  };
  await open("/sources");
  await paste(page, '{\n"servers" {}}');
  await expect(page.getByLabel("MCP config")).toHaveAccessibleDescription(/^Line 2: .*not JSON/);
  await page.getByLabel("MCP config").fill(JSON.stringify({ servers: { app } }));
  await expect(server(page, "app")).toContainText("skipped");
  await page.getByLabel("Value for site").fill("marketing");
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await page.getByRole("button", { name: "Set input-api-key" }).click();
  await page.getByLabel("Value", { exact: true }).fill(KEY);
  await page.getByRole("button", { name: "Store" }).click();
  await expect(page.getByText("Added app")).toBeVisible();
  const { source } = await gateway.call("source.status", { name: "app" });
  expect(source.settings.env).toEqual({ SITE: "marketing", KEY: "${secret:input-api-key}" });
});

test("the dialog comes back after a reload, without what is marked as secret", async ({
  page,
  open,
}) => {
  const text = (place: string) => `{"command": "app", "env": {"PLACE": "${place}"}}`;
  await open("/sources");
  await paste(page, text("plum"));
  await page.getByRole("button", { name: "Mark as secret" }).click();
  await page.getByRole("menuitem", { name: "Variable PLACE" }).click();
  await page.getByRole("radio", { name: "Command" }).click();
  await page.getByLabel("Program").fill("uvx");
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(
    "plum",
  );

  await page.reload();
  await expect(page.getByLabel("Program")).toHaveValue("uvx");
  await page.getByRole("radio", { name: "Paste JSON" }).click();
  await expect(page.getByLabel("MCP config")).toHaveValue(text("[type again]"));
  await expect(page.getByRole("button", { name: "Add", exact: true })).toBeDisabled();
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.reload();
  await expect(page.getByText("No sources yet")).toBeVisible();
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("a file of toolsets is read as the command reads it", async ({ page, open }) => {
  const text =
    '// Mine\r\n{"version": 1, "toolsets": [{"id": "a", "name": "Révision", "tools": []},]}';
  const dialog = page.getByRole("dialog");
  const choose = (name: string, buffer: Buffer) =>
    dialog.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer });
  await open("/toolsets");
  await page.getByRole("button", { name: "Import" }).click();
  await choose("ansi.json", Buffer.from(text, "latin1"));
  await expect(page.getByText("cannot be read as UTF-8")).toBeVisible();
  await dialog.getByLabel("JSON").fill("{\n“version”: 1}");
  await expect(dialog).toContainText(/line 2: .*curly quotes/);
  await choose("powershell.json", Buffer.from(`\ufeff${text}`, "utf16le"));
  await dialog.getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("link", { name: "Révision" })).toBeVisible();
});

test("a source that no connected app has says so, until one has it", async ({
  page,
  gateway,
  open,
}) => {
  const { toolset } = await gateway.call("toolset.create", { name: "imported-zed", tools: [] });
  await gateway.call("client.add", { name: "zed", settings: { toolsets: ["imported-zed"] } });
  const settings = gateway.upstream("notes", [tool("look", "read")]);
  await gateway.call("source.add", { name: "notes", settings });
  await open("/sources/notes");
  const note = page.getByText("No connected app has this yet");
  await expect(note).toContainText("imported-zed");
  await expectAccessible(page);
  const tools = [{ toolId: "notes.*", enabled: true }];
  await gateway.call("toolset.update", { id: toolset.id, patch: { tools } });
  await expect(note).toBeHidden();
});
