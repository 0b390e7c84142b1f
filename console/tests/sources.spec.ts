import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { tool } from "./support/gateway";
import { expect, expectAccessible, test, withhold } from "./support/test";

const HOSTILE = '<script>document.title = "run"</script><img src="x" onerror="alert(1)">';

async function paste(page: Page, config: string) {
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Paste JSON" }).click();
  await page.getByLabel("MCP config").fill(config);
}

test("pasted servers are added, and one that fails says why", async ({ page, gateway, open }) => {
  const working = JSON.stringify(gateway.upstream("good", [tool("look", "read")]));
  await open("/sources");
  await paste(
    page,
    `{"mcpServers": { // mine
    "good one": ${working}, "bad": {"command": "no-such-program"},
  }}`,
  );
  await page.getByRole("button", { name: "Add 2 sources" }).click();
  await expect(page.getByRole("row", { name: "good-one" })).toContainText("Ready");
  await expect(page.getByRole("row", { name: "no-such-program" })).toContainText("was not found");

  await open("/sources/good-one?view=log");
  await expect(page.getByRole("group", { name: "Log" })).toContainText("Serving 1 tools");
});

test("no button to add is offered before its place is known", async ({ page, open }) => {
  await withhold(page, /"(source|client)\.list"/);
  for (const name of ["Sources", "Clients"]) {
    await open(`/${name.toLowerCase()}`);
    await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
    await expect(page.getByRole("status", { name: "Loading" })).toBeVisible();
    await expect(page.getByRole("button", { name: /^Add a/ })).toHaveCount(0);
  }
});

test("a paste says what it does not carry over", async ({ page, gateway, open }) => {
  const app = gateway.upstream("app", [tool("look", "read")]);
  const mcpServers = {
    some: { ...app, disabledTools: ["drop"], excludeTools: ["wipe"], autoApprove: ["look"] },
    only: { ...app, includeTools: ["look"], cwd: "${userHome}", type: "stdio", alwaysAllow: [] },
    project: { ...app, cwd: "${workspaceFolder}" },
    confined: { ...app, sandboxEnabled: true },
  };
  await open("/sources");
  await paste(page, JSON.stringify({ mcpServers }));
  const server = (name: string) => page.getByRole("group", { name, exact: true });
  await expect(server("some")).toContainText("Tools that were off will be on: drop, wipe.");
  await expect(server("some")).toContainText("Not carried over: autoApprove.");
  await expect(server("only")).toContainText("Tools that were off will be on: all but look.");
  await expect(server("only")).not.toContainText("Not carried over");
  await expect(server("project")).toContainText(/skipped.*\$\{workspaceFolder\}/);
  await expect(server("confined")).toContainText(/skipped.*sandboxEnabled/);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Add 2 sources" }).click();
  await expect(page.getByRole("row", { name: /\bonly\b/ })).toContainText("Ready");
  await expect(page.getByRole("row", { name: /project|confined/ })).toHaveCount(0);
});

test("pasted URLs and variables are read as `toolcrib import` reads them", async ({
  page,
  gateway,
  open,
}) => {
  const [url, serverUrl, httpUrl] = ["sse", "server", "http"].map((it) => `${gateway.url}/${it}`);
  const translations = {
    "${userHome}${/}notes": "${HOME}/notes",
    "${env:REGION} ${ZONE:-a}": "${REGION} ${ZONE:-a}",
    "${input:api.key}": "${secret:input-api-key}",
    "${secret:mine}": "${secret:mine}",
    "${1} ${open": "$${1} $${open",
  };
  const mcpServers = {
    three: { url, serverUrl, httpUrl },
    blank: { url, serverUrl, httpUrl: " " },
    both: { url, command: "app" },
    variables: { command: "app", args: Object.keys(translations) },
    picked: { command: "app", env: { PLACE: "${command:pick}" } },
    none: { command: "app", includeTools: [] },
    unsure: { command: "app", disabled: "true" },
  };
  await open("/sources");
  await paste(page, JSON.stringify({ mcpServers }));
  const server = (name: string) => page.getByRole("group", { name, exact: true });
  await expect(server("three")).toContainText(`${httpUrl}new`);
  await expect(server("blank")).toContainText(`${serverUrl}new`);
  await expect(server("both")).toContainText(/skipped.*both a command and a URL/);
  await expect(server("variables")).toContainText(`${Object.values(translations).join(" ")}new`);
  await expect(server("variables")).toContainText("toolcrib secret set input-api-key");
  await expect(server("picked")).toContainText(/skipped.*\$\{command:pick\}/);
  await expect(server("none")).toContainText("will be on: all.");
  await expect(server("unsure")).toContainText(/skipped.*neither true nor false/);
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

test("a tool cannot be run before its form has loaded", async ({ page, gateway, open }) => {
  await gateway.addUpstream("app", [tool("look", "read")]);
  await gateway.addAgent("coder");
  await withhold(page, /"definitions":true/);
  await open("/sources/app");
  await page.getByRole("button", { name: "look" }).click();
  await expect(page.getByLabel("Call as")).toHaveValue("coder");
  await expect(page.getByRole("button", { name: "Run" })).toBeDisabled();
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

test("prompts and instructions are reviewed and counted beside tools", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("look", "read")], {
    instructions: "Look first.",
    prompts: [{ name: "plan", description: "Plans" }],
  });
  gateway.upstream("app", [tool("look", "read"), tool("peek", "read")], {
    instructions: HOSTILE,
    prompts: [{ name: "plan", description: "Plans ahead" }, { name: "sum" }],
  });
  await gateway.call("source.restart", { name: "app" });
  await open("/sources");
  await expect(page.getByRole("row", { name: "app" })).toContainText("4 to review");
  await open("/sources/app?view=review");
  await expect(page.getByText("1 tool, 2 prompts and the instructions to review")).toBeVisible();
  const change = (name: string) =>
    page.locator("section", { has: page.getByRole("heading", { name }) });
  await expect(change("app.peek")).toContainText("A new tool.");
  await expect(change("app.@prompts/plan")).toContainText("A changed prompt. It is hidden");
  await expect(change("app.@prompts/sum")).toContainText("Getting it needs approval");
  await expect(change("app.@instructions")).toContainText(/They reach no model.*<script>/s);

  await change("app.@instructions").getByRole("button", { name: "Accept" }).click();
  await expect(page.getByText("Accepted the instructions")).toBeVisible();
  await page.getByRole("button", { name: "Accept these 3" }).click();
  await expect(page.getByText("Nothing to review")).toBeVisible();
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

test("editing keeps arguments and values that are empty, blank, quoted or of several lines", async ({
  page,
  gateway,
  open,
}) => {
  const args = [
    "--prefix",
    "",
    "--sep",
    " ",
    " padded ",
    "two\r\nlines",
    '"quoted"',
    '"a" b',
    "C:\\new",
  ];
  const env = { BANNER: "two\nlines", EMPTY: "", INDENT: "  " };
  await gateway.call("source.add", {
    name: "app",
    settings: { command: "unused", args, env, enabled: false },
  });
  await open("/sources/app?view=settings");
  const [argumentLines, environment] = [
    page.getByLabel("Arguments"),
    page.getByLabel("Environment"),
  ];
  await argumentLines.fill(`${await argumentLines.inputValue()}\n\n-v \n""\n`);
  await environment.fill((await environment.inputValue()).replace("two", "2"));
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();

  const { settings } = (await gateway.call("source.status", { name: "app" })).source;
  expect(settings.args).toEqual([...args, "-v", ""]);
  expect(settings.env).toEqual({ ...env, BANNER: "2\nlines" });
});
