import { writeFileSync } from "node:fs";
import { join } from "node:path";

import type { SourceSettings } from "~/api/schema";

import { tool } from "./support/gateway";
import { expect, expectAccessible, test, withhold } from "./support/test";

const HOSTILE = '<script>document.title = "run"</script><img src="x" onerror="alert(1)">';

test("no button to add is offered before its place is known", async ({ page, open }) => {
  await withhold(page, /"(source|client)\.list"/);
  for (const name of ["Sources", "Clients"]) {
    await open(`/${name.toLowerCase()}`);
    await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
    await expect(page.getByRole("status", { name: "Loading" })).toBeVisible();
    await expect(page.getByRole("button", { name: /^Add a/ })).toHaveCount(0);
  }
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
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "look" }).click();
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
  await expect(page.getByRole("list", { name: "Summary" })).toContainText(
    "1 changed: @instructions",
  );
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

test("a definition that has just moved under the pointer is not accepted", async ({
  page,
  gateway,
  open,
}) => {
  const tools = (description: string) => ["a", "b"].map((it) => tool(it, "read", { description }));
  await gateway.addUpstream("app", tools("Old"));
  gateway.upstream("app", tools("New"));
  await gateway.call("source.restart", { name: "app" });
  await gateway.call("source.status", { name: "app", wait: true });
  await page.clock.install();
  await open("/sources/app?view=review");
  const accept = page.getByRole("button", { name: "Accept", exact: true });
  await expect(accept.first()).toBeEnabled();
  await page.clock.pauseAt(Date.now() + 5000);
  await accept.first().dblclick();
  await expect
    .poll(async () => {
      await page.clock.runFor(1);
      return accept.count();
    })
    .toBe(1);
  await expect(accept).toBeDisabled();
  await page.clock.resume();
  await expect(accept).toBeEnabled();
  expect((await gateway.call("source.review", { name: "app" })).changes).toHaveLength(1);
});

test("a double click adds once and restarts once", async ({ page, gateway, open }) => {
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Folder" }).click();
  await page.getByLabel("Name").fill("files");
  await page.getByRole("textbox", { name: "Folder" }).fill(gateway.folder);
  await page.getByRole("button", { name: "Add", exact: true }).dblclick();
  await page.getByRole("button", { name: "Restart" }).dblclick({ delay: 60 });
  await expect(page.getByText("Restarted files")).toBeVisible();
  const { records } = await gateway.call("audit.list", { kind: "admin" });
  const changes = records.map(({ tool }) => tool).filter((it) => it.startsWith("source."));
  expect(changes).toEqual(["source.restart", "source.add"]);
});

test("a new source that cannot start says why, and is not called added", async ({
  page,
  gateway,
  open,
}) => {
  await open("/start");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Folder" }).click();
  await page.getByLabel("Name").fill("files");
  await page.getByRole("textbox", { name: "Folder" }).fill(join(gateway.root, "nope"));
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(
    /The folder .*nope does not exist/,
  );
  await expect(page.getByText("Added files")).toHaveCount(0);
  await expectAccessible(page);

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("textbox", { name: "Folder" }).fill(gateway.folder);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Ready")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("the banner and the list name the cause of each kind of failure", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addAgent("coder");
  const command = process.execPath;
  const hang = "console.error('Waiting for the database'); process.stdin.resume()";
  const script = (name: string, mode: number) => {
    writeFileSync(join(gateway.home, name), "#!/bin/sh\r\n", { mode });
    return { command: join(gateway.home, name) };
  };
  const dying = (code: string) => ({ command, args: ["-e", `${code}; process.exitCode = 1`] });
  const failures: [SourceSettings, string][] = [
    [dying("console.error('\\x1b[31mError\\x1b[0m: bad key')"), "Error: bad key"],
    [dying("console.error('Starting'); console.log('Error:', 'set FOO')"), "Error: set FOO"],
    [script("plain.sh", 0o600), "is not executable"],
    [script("windows.sh", 0o700), "Windows line endings"],
    [{ command, args: ["/nope/index.js"] }, "Cannot find module '/nope/index.js'"],
    [{ command, cwd: "/nope" }, "Its working folder /nope does not exist"],
    [{ command, args: ["-e", hang], start_timeout_seconds: 3 }, "Waiting for the database"],
    [
      { ...gateway.upstream("app", []), clients: { coder: { env: { A: "${secret:none}" } } } },
      "no secret none",
    ],
  ];
  for (const [index, [settings]] of failures.entries()) {
    await gateway.call("source.add", { name: `app${index}`, settings });
  }
  for (const [index, [, cause]] of failures.entries()) {
    await open(`/sources/app${index}`);
    await expect(page.getByRole("alert").filter({ hasText: cause })).toBeVisible();
    await open("/sources");
    await expect(page.getByRole("row", { name: `app${index}` })).toContainText(cause);
  }
});

test("what cannot work is told in place, and nothing is stored", async ({
  page,
  gateway,
  open,
}) => {
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByLabel("Name").fill("app");
  await page.getByLabel("Program").fill("app");
  for (const [kind, label, wrong, told, right] of [
    ["Command", "Environment", "A=1\nexport B=2", /Line 2 starts with “export”/, "A = b c"],
    ["Command", "Environment", "MY KEY=1", /Line 1 has a space in its name/, '"MY KEY"=1'],
    ["URL", "URL", "127.0.0.1:1/mcp", /Start it with http:/, "${BASE}/mcp"],
    ["URL", "URL", "http://127.0.0.1:port", /This is no URL/, "http://127.0.0.1:1/mcp"],
    ["URL", "Headers", "Bad Name: 1", /Line 1 needs a name without spaces/, "X-Good: a b"],
  ] as const) {
    await page.getByRole("radio", { name: kind }).click();
    const field = page.getByRole("textbox", { name: label });
    await field.fill(wrong);
    await expect(field).toHaveAccessibleDescription(told);
    await page.getByRole("button", { name: "Add", exact: true }).click();
    await field.fill(right);
    await expect(field).not.toHaveAttribute("aria-invalid", "true");
  }
  expect((await gateway.call("source.list", {})).sources).toEqual([]);
});

test("a server's tools are counted without its prompts and resources", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("look", "read")], { prompts: [{ name: "plan" }] });
  await open("/sources");
  await expect(page.getByRole("row", { name: "app" }).getByRole("cell").last()).toHaveText("1");
  await open("/sources/app");
  await expect(page.getByRole("link", { name: "Tools 1" })).toBeVisible();
  await expect(page.getByText("1 tool + prompts")).toBeVisible();
  await page.getByRole("link", { name: "Settings" }).click();
  await expect(page.getByRole("list", { name: "Effects" }).getByRole("listitem")).toHaveCount(1);
});
