import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { type Gateway, tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

const WORKFLOW = {
  name: "Tidy up",
  nodes: [
    {
      id: "edit",
      type: "tool",
      position: { x: 0, y: 0 },
      data: { title: "Edit", tool: "app.edit" },
    },
  ],
  edges: [],
};

const settingsOf = async (gateway: Gateway, name = "app") =>
  (await gateway.call("source.status", { name })).source.settings;

const unfold = (page: Page, title: string) => page.locator("summary", { hasText: title }).click();

async function save(page: Page, name = "app") {
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText(`Saved ${name}`)).toBeVisible();
}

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

test("every setting of a program can be made", async ({ page, gateway, open }) => {
  await gateway.addAgent("coder");
  await gateway.call("source.add", { name: "app", settings: { command: "app", enabled: false } });
  await open("/sources/app?view=settings");
  for (const title of ["Sandbox", "Time and load", "Names, tags", "Different for"])
    await unfold(page, title);
  for (const name of [
    "Confine it",
    "use the network",
    "only when it is needed",
    "tools’ names",
    "other clients too",
    "Separate every",
  ]) {
    await page.getByRole("checkbox", { name }).click();
  }
  await page.getByRole("button", { name: "Give a client" }).click();
  await page.getByRole("menuitem", { name: "coder" }).click();
  await page.getByRole("group", { name: "coder" }).getByLabel("Environment").fill("REGION=eu");
  for (const [name, text] of Object.entries({
    "Working folder": "~/project",
    "It may read": "/opt/app",
    "It may change": "/tmp/app",
    "Call timeout": "soon",
    "Start timeout": "0.5",
    "Idle time": "60",
    "Calls at once": "4",
    Tags: "web = get_*\nweb = {a,b}",
    "Effects by pattern": "get_* = read",
  })) {
    await page.getByRole("textbox", { name }).fill(text);
  }
  await expectAccessible(page);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("Call timeout: Give a number of seconds");
  await page.getByLabel("Call timeout").fill("10");
  await save(page);

  expect(await settingsOf(gateway)).toEqual({
    command: "app",
    enabled: false,
    cwd: "~/project",
    sandbox: { read: ["/opt/app"], write: ["/tmp/app"], network: true },
    clients: { coder: { env: { REGION: "eu" } } },
    shared: false,
    per_client: true,
    prefix: false,
    lazy: true,
    timeout_seconds: 10,
    start_timeout_seconds: 0.5,
    idle_seconds: 60,
    max_concurrent_calls: 4,
    tags: { web: ["get_*", "{a,b}"] },
    effects: { "get_*": "read" },
  });
});

test("a login's settings and a folder's hidden files can be made", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addAgent("coder");
  await gateway.addFiles();
  await gateway.call("source.add", { name: "app", settings: { url: gateway.url, enabled: false } });
  await open("/sources/app?view=settings");
  await unfold(page, "Login");
  await page.getByLabel("Who logs in").selectOption("client_credentials");
  await page.getByLabel("Client ID").fill("12345");
  await page.getByLabel("Client secret").fill("plum-orchard");
  await page.getByLabel("Scopes").fill("read write");
  await page.getByLabel("Extra parameters").fill("audience=tools\nprompt=");
  await page.getByRole("checkbox", { name: "Assume PKCE" }).click();
  await page.getByRole("checkbox", { name: "Send the resource" }).click();
  await unfold(page, "Different for");
  await page.getByRole("button", { name: "Give a client" }).click();
  await page.getByRole("menuitem", { name: "coder" }).click();
  await page.getByRole("checkbox", { name: "A login of its own" }).click();
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(
    "plum",
  );
  await save(page);
  expect(await settingsOf(gateway)).toMatchObject({
    oauth: {
      grant: "client_credentials",
      client_id: "12345",
      client_secret: "${secret:app-client_secret}",
      scopes: ["read", "write"],
      extra_params: { audience: "tools", prompt: "" },
      assume_pkce: true,
      send_resource: false,
    },
    clients: { coder: { oauth: {} } },
  });

  await open("/sources/files?view=settings");
  await unfold(page, "Hidden files");
  await page.getByLabel("Out of reach").fill("private/**");
  await save(page, "files");
  expect((await settingsOf(gateway, "files")).deny).toEqual(["private/**"]);
});

test.describe(() => {
  const written = `
[sources.app]
command = "app"
args = ["--token", "ghp_0123456789abcdefghij"]
enabled = false
pin = true # said on purpose
tags = { empty = [], "a=b" = ["x, y"] }
effects = { "a = b" = "execute" }
sandbox = {}
clients.coder = {}
`;
  test.use({ config: written });

  test("what was not touched stays as it is written", async ({ page, gateway, open }) => {
    await open("/sources/app?view=settings");
    await page.getByLabel("Arguments").fill("-v\n--token\n[masked]");
    await save(page);
    const config = readFileSync(join(gateway.home, "toolcrib.toml"), "utf8");
    expect(config).toContain(written.slice(written.indexOf("enabled")));
    expect((await settingsOf(gateway)).args).toEqual(["-v", "--token", "${secret:app-args}"]);
    expect(readFileSync(join(gateway.home, "secrets.toml"), "utf8")).toContain("ghp_0123456789");
  });
});

test("an effect is set beside its tool, and says what then runs unasked", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("look", "unknown"), tool("wipe", "read")]);
  const agent = await gateway.addAgent("coder");
  await open("/sources/app?view=settings");
  await page.getByLabel("Effect of look").selectOption("read");
  await page.getByLabel("Effect of wipe").selectOption("execute");
  const wipe = page.getByRole("listitem", { name: "wipe" });
  await expect(wipe).toContainText("The source says read");
  await expect(wipe.getByTitle("Runs code")).toHaveText("execute");
  await page.getByRole("button", { name: "Save" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("coder can then use 1 tool (look) without asking");
  expect((await settingsOf(gateway)).effects).toBeUndefined();
  await dialog.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();
  expect((await agent.callTool({ name: "app__look" })).isError).toBeFalsy();
  expect((await settingsOf(gateway)).effects).toEqual({ look: "read", wipe: "execute" });
});

test("taking tools away names the clients and workflows first", async ({ page, gateway, open }) => {
  await gateway.addUpstream("app", [tool("look", "read"), tool("edit", "write")]);
  await gateway.addAgent("coder");
  await gateway.addAgent("idle", { toolsets: [] });
  await gateway.call("workflow.save", { definition: WORKFLOW });
  await open("/sources/app?view=settings");
  await page.getByRole("checkbox", { name: "Read-only" }).click();
  await page.getByRole("button", { name: "Save" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("coder will lose 1 tool (edit).");
  await expect(dialog).toContainText("1 workflow will stop working: Tidy up.");
  await expect(dialog).not.toContainText("idle");
  await dialog.getByRole("button", { name: "Cancel" }).click();

  await page.getByRole("button", { name: "Actions for app" }).click();
  await page.getByRole("menuitem", { name: "Remove" }).click();
  await expect(dialog).toContainText("coder will lose 2 tools (edit, look).");
  await expect(dialog).toContainText("Tidy up");
  await dialog.getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("No sources yet")).toBeVisible();
});

test("two people's changes to a source are both kept", async ({ page, gateway, open }) => {
  const settings = { command: "app", args: ["a", "b"], env: { A: "1", B: "1" }, enabled: false };
  await gateway.call("source.add", { name: "app", settings });
  await open("/sources/app?view=settings");
  await page.getByLabel("Arguments").fill("a\nb\nmine");
  await page.getByLabel("Environment").fill("A=mine\nB=1");
  await gateway.call("source.update", { name: "app", patch: { args: ["a"] } });
  const conflict = page.getByRole("alert", { name: "Conflict" });
  await expect(conflict.getByRole("listitem")).toHaveText(["Arguments: removed b"]);
  await conflict.getByRole("button", { name: "Keep both" }).click();

  const patch = { args: ["theirs", "a"], env: { B: "theirs" }, read_only: true };
  await gateway.call("source.update", { name: "app", patch });
  await expect(conflict).toContainText("Arguments: added theirs");
  await expect(conflict).toContainText("Environment: B=1 → B=theirs");
  await expect(conflict).toContainText("Read-only: off → on");
  await conflict.getByRole("button", { name: "Keep both" }).click();
  await save(page);
  expect(await settingsOf(gateway)).toMatchObject({
    args: ["theirs", "a", "mine"],
    env: { A: "mine", B: "theirs" },
    read_only: true,
  });
});

test("a draft survives a reload without its secret, and its source's removal", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("source.add", { name: "app", settings: { command: "app", enabled: false } });
  await open("/sources/app?view=settings");
  await page.getByLabel("Environment").fill("PLACE=plum\nREGION=eu");
  await page.getByRole("button", { name: "Mark as secret" }).click();
  await page.getByRole("menuitem", { name: "Variable PLACE" }).click();
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(
    "plum",
  );
  page.on("dialog", (dialog) => void dialog.accept());
  await page.reload();
  await expect(page.getByLabel("Environment")).toHaveValue("PLACE=[type again]\nREGION=eu");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("Environment: A secret was not kept");
  await page.getByLabel("Environment").fill("PLACE=plum\nREGION=eu");

  await gateway.call("source.remove", { name: "app" });
  await expect(page.getByText("removed while you had unsaved changes")).toContainText("REGION=eu");
  await page.getByRole("button", { name: "Add it again" }).click();
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("Added app")).toBeVisible();
  expect((await settingsOf(gateway)).env).toEqual({ PLACE: "${secret:app-PLACE}", REGION: "eu" });
});
