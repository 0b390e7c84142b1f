import { readFileSync } from "node:fs";
import { join } from "node:path";

import { tool } from "./support/gateway";
import { expect, test } from "./support/test";

const HOSTILE = '<script>document.title = "run"</script><img src="x" onerror="alert(1)">';

test("pasted servers are added, and one that fails says why", async ({ page, gateway, open }) => {
  const working = JSON.stringify(gateway.upstream("good", [tool("look", "read")]));
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Paste JSON" }).click();
  await page.getByLabel("MCP config").fill(`{"mcpServers": { // mine
    "good one": ${working}, "bad": {"command": "no-such-program"},
  }}`);
  await page.getByRole("button", { name: "Add 2 sources" }).click();
  await expect(page.getByRole("row", { name: "good-one" })).toContainText("Ready");
  await expect(page.getByRole("row", { name: "no-such-program" })).toContainText("was not found");

  await open("/sources/good-one?view=log");
  await expect(page.getByRole("group", { name: "Log" })).toContainText("Serving 1 tools");
});

test("a description with a script in it shows as text", async ({ page, gateway, open }) => {
  await gateway.addUpstream("app", [tool("look", "read", { description: HOSTILE })]);
  await open("/toolsets/new");
  await expect(page.getByRole("row", { name: "look" })).toContainText(HOSTILE);
  await open("/sources/app");
  await page.getByRole("button", { name: "look" }).click();
  await expect(page.getByRole("dialog")).toContainText(HOSTILE);
  await expect(page.locator("body script, img[src=x]")).toHaveCount(0);
  await expect(page).toHaveTitle("Sources · toolcrib");
});

test("a tool is tried from a form made from its schema, with every digit", async ({
  page,
  gateway,
  open,
}) => {
  const properties = {
    id: { type: "integer" },
    text: { type: "string" },
    dry: { type: "boolean" },
    tags: { type: "array" },
    unset: { anyOf: [{ type: "string" }, { type: "null" }] },
  };
  await gateway.addUpstream("app", [
    tool("look", "read", { inputSchema: { type: "object", properties } }),
  ]);
  await gateway.addAgent("coder");
  await open("/sources/app");
  await page.getByRole("button", { name: "look" }).click();
  const field = (name: string) => page.getByLabel(name, { exact: true });
  await field("id").fill("12345678901234567890123");
  await field("text").fill("42");
  await field("dry").selectOption("false");
  await field("tags").fill("[1.0");
  await expect(page.getByText("This must be JSON")).toBeVisible();
  await field("tags").fill("[1.0]");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("group", { name: "Result" })).toContainText(
    '{"id":12345678901234567890123,"text":"42","dry":false,"tags":[1.0]}',
  );
});

test("a changed definition is reviewed as a diff and accepted", async ({ page, gateway, open }) => {
  await gateway.addUpstream("app", [tool("look", "read", { description: "Looks" })]);
  const agent = await gateway.addAgent("coder");
  gateway.upstream("app", [tool("look", "read", { description: "Looks closely" })]);
  await open("/sources/app?view=review");
  await page.getByRole("button", { name: "Restart" }).click();
  await expect(page.getByRole("group", { name: "app.look" })).toContainText("Looks closely");
  expect((await agent.listTools()).tools).toHaveLength(0);
  await page.getByRole("button", { name: "Accept" }).click();
  await expect(page.getByText("Nothing to review")).toBeVisible();
  expect((await agent.listTools()).tools).toHaveLength(1);
});

test("editing a source leaves its secrets and its other settings as they were", async ({
  page,
  gateway,
  open,
}) => {
  const env = { API_KEY: "key-0123456789abcdef", REGION: "eu" };
  await gateway.call("source.add", {
    name: "app",
    settings: { ...gateway.upstream("app", []), env, timeout_seconds: 7 },
  });
  await open("/sources/app?view=settings");
  const environment = page.getByLabel("Environment");
  await environment.fill((await environment.inputValue()).replace("REGION=eu", "ZONE=a=b"));
  await page.getByRole("checkbox", { name: "Read-only" }).click();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();

  const { settings } = (await gateway.call("source.status", { name: "app" })).source;
  expect(settings).toMatchObject({ read_only: true, timeout_seconds: 7 });
  expect(settings.env).toEqual({ API_KEY: expect.stringContaining("${secret:"), ZONE: "a=b" });
  expect(readFileSync(join(gateway.home, "secrets.toml"), "utf8")).toContain(env.API_KEY);
});
