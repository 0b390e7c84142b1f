// No change to a workflow is lost, and none breaks another unannounced.

import type { Page } from "@playwright/test";

import { codeNode, editorIn, GREETING, savedText } from "./support/editor";
import { type Gateway, tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

test.beforeEach(async ({ gateway, page }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  page.on("dialog", (leaving) => void leaving.accept());
});

const saveElsewhere = (gateway: Gateway, changes: object) =>
  gateway.call("workflow.save", { id: "greeting", definition: { ...GREETING, ...changes } });

const stored = (page: Page) =>
  page.evaluate(() => JSON.stringify([localStorage, sessionStorage].map(Object.values)));

test("a draft survives a reload, a link, a sign-in from another tab and a lost session", async ({
  page,
  gateway,
  open,
  context,
}) => {
  const { button, field, save } = editorIn(page);
  const expectDraft = async () => {
    await expect(field("Description")).toHaveValue("Mine");
    await expect(button("Save")).toBeEnabled();
  };
  await open("/workflows/greeting");
  await field("Description").fill("Mine");
  await page.reload();
  await expectDraft();

  await page.getByRole("main").getByRole("link", { name: "Workflows" }).click();
  await button("Keep as a draft").click();
  await page.getByRole("link", { name: "Greeting" }).click();
  await expectDraft();

  const other = await context.newPage();
  await other.goto(gateway.signInLink());
  await expect(other.getByRole("navigation").first()).toBeVisible();
  await expectDraft();

  await other.evaluate(() => localStorage.removeItem("toolcrib.session:/"));
  await expect(page.getByLabel("token")).toBeVisible();
  await other.goto(gateway.signInLink());
  await expectDraft();
  await save();
  expect(savedText(gateway, "greeting")).toContain("Mine");
  expect(await stored(page)).not.toContain("Mine");
});

test("a conflict shows the other change, and both are kept", async ({ page, gateway, open }) => {
  const { button, card, field, save, writeCode } = editorIn(page);
  await open("/workflows/greeting");
  await saveElsewhere(gateway, { description: "Followed" });
  await expect(field("Description")).toHaveValue("Followed");

  await button("Add code").click();
  await writeCode("return { mine: 1 };");
  const nodes = [...GREETING.nodes, codeNode("code", [], [], "return { theirs: 1 };")];
  await saveElsewhere(gateway, { description: "Theirs", nodes });
  const changes = page.getByRole("list", { name: "Their changes" }).getByRole("listitem");
  await expect(changes).toContainText(["Added the node code", "Description: Followed → Theirs"]);
  await expect(button("Save")).toBeDisabled();
  await expectAccessible(page);
  await button("Keep both").click();
  await expect(card("code-2")).toBeVisible();
  await save();
  const { trace } = await gateway.call("workflow.run", { id: "greeting", arguments: { name: "" } });
  expect(trace.output).toEqual({ loud: "HELLO, ", mine: 1, theirs: 1 });
  expect(savedText(gateway, "greeting")).toContain("Theirs");
});

test("a save whose reply is lost is not taken for somebody else's", async ({
  page,
  gateway,
  open,
}) => {
  await page.routeWebSocket(/\/ws$/, (socket) => {
    const server = socket.connectToServer();
    let isSaving = false;
    socket.onMessage((frame) => {
      isSaving ||= String(frame).includes('"workflow.save"');
      server.send(frame);
    });
    server.onMessage((frame) => {
      if (!isSaving) socket.send(frame);
      else if (String(frame).includes("workflow.changed")) void socket.close();
    });
  });
  const { button, field } = editorIn(page);
  await open("/workflows/greeting");
  await field("Description").fill("Mine");
  await button("Save").click();
  await expect(button("Saved")).toBeVisible();
  await expect(page.getByText(/else/)).toHaveCount(0);
  expect(savedText(gateway, "greeting")).toContain("Mine");
});

test("work on a workflow that somebody deletes can still be saved, after a reload too", async ({
  gateway,
  page,
  open,
}) => {
  const { field, save } = editorIn(page);
  await open("/workflows/greeting");
  await field("Description").fill("Mine");
  await gateway.call("workflow.delete", { id: "greeting" });
  await expect(page.getByText("This workflow has been deleted")).toBeVisible();
  await page.reload();
  await expect(field("Description")).toHaveValue("Mine");
  await save();
  expect(savedText(gateway, "greeting")).toContain("Mine");
});

test("a double click on Create makes one workflow", async ({ page, gateway, open }) => {
  const { button, graph } = editorIn(page);
  await open("/workflows");
  await button("New workflow").click();
  await page.getByLabel("Name").fill("Once");
  await button("Create").dblclick({ delay: 60 });
  await expect(graph).toBeVisible();
  const { workflows } = await gateway.call("workflow.list", {});
  expect(workflows.map(({ id }) => id)).toEqual(["greeting", "once"]);
});

test("a save, a restore and a delete name the callers that they break", async ({
  page,
  gateway,
  open,
}) => {
  const calling = (name: string, tool: string, fixed: object) => {
    const data = { tool, arguments: fixed };
    return gateway.call("workflow.save", {
      definition: { name, nodes: [{ id: "call", type: "tool", data }] },
    });
  };
  await saveElsewhere(gateway, { nodes: [], edges: [] });
  await saveElsewhere(gateway, {});
  await calling("Middle", "workflow.greeting", { name: "Ann" });
  await calling("Top", "workflow.middle", {});
  const { button, card, field, save } = editorIn(page);
  const expectNamed = () =>
    expect(
      page.getByRole("list", { name: "Workflows that break" }).getByRole("listitem"),
    ).toContainText(["Middle", "Top"]);
  const choose = async (item: string) => {
    await button("More actions").click();
    await page.getByRole("menuitem", { name: item }).click();
  };
  await open("/workflows/greeting");
  for (const item of ["History", "Delete"]) {
    await choose(item);
    await expectNamed();
    await page.keyboard.press("Escape");
  }

  await field("Description").fill("Harmless");
  await save();
  await card("Greet").click();
  await field("Name of input 1").fill("who");
  await page.keyboard.press("ControlOrMeta+s");
  await expectNamed();
  await expectAccessible(page);
  expect(savedText(gateway, "greeting")).not.toContain("who");
  await button("Save anyway").click();
  await expect(button("Saved")).toBeVisible();
});

const KEY = "a-value-that-is-secret";

test("a secret's value is neither saved nor left in the browser", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("secret.set", { name: "API", value: KEY });
  const { button, card, writeCode } = editorIn(page);
  await open("/workflows/greeting");
  await card("Greet").click();
  await writeCode(`return { greeting: "${KEY}" };`);
  await button("Save").click();
  await expect(page.getByRole("alert")).toContainText(/"Greet".*line 1.*secrets\.API/);
  expect(savedText(gateway, "greeting")).not.toContain(KEY);
  await expect.poll(() => stored(page)).not.toContain(KEY);

  await page.reload();
  await button("Save").click();
  await expect(page.getByRole("alert")).toContainText("stands for a secret's value");
  expect(savedText(gateway, "greeting")).not.toContain("[masked]");
});

test("an import's keys are never stored in the browser", async ({ page, open }) => {
  await open("/workflows");
  await page.getByRole("button", { name: "Import" }).click();
  await page
    .getByLabel("workflow.json")
    .fill(JSON.stringify({ ...GREETING, apiKeys: { API: KEY } }));
  expect(await stored(page)).not.toContain(KEY);
  await page.getByRole("dialog").getByRole("button", { name: "Import" }).click();
  await editorIn(page).field("Description").fill("Mine");
  expect(await stored(page)).toContain("Mine");
  expect(await stored(page)).not.toContain(KEY);
});

test("a workflow whose secret has no value is not shown as offered", async ({
  page,
  gateway,
  open,
}) => {
  await saveElsewhere(gateway, { secrets: ["API"] });
  await open("/workflows");
  const row = page.getByRole("row", { name: /Greeting/ });
  await expect(row).toContainText(/The secret API has no value.*Cannot run/);
  await gateway.call("secret.set", { name: "API", value: KEY });
  await expect(row).toContainText("Offered");
});

test("nor is one whose tool is refused, and a failure keeps that tool's name", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  const data = { tool: "files.write_file", arguments: { path: "a.txt", content: "" } };
  await saveElsewhere(gateway, { nodes: [{ id: "write", type: "tool", data }], edges: [] });
  await open("/workflows");
  const row = page.getByRole("row", { name: /Greeting/ });
  await expect(row).toContainText("Offered");
  await gateway.call("source.update", { name: "files", patch: { read_only: true } });
  await expect(row).toContainText(/its source is read-only.*Cannot run/);

  await row.getByRole("link").click();
  const { outcome, tryWith } = editorIn(page);
  await tryWith({});
  await expect(outcome).toContainText("files.write_file failed");
});

test("a caller that reads the whole result is named when an output is renamed", async ({
  page,
  gateway,
  open,
}) => {
  const spec = { outputs: [{ name: "data" }] };
  const data = { tool: "workflow.greeting", arguments: { name: "Ann" }, spec };
  await gateway.call("workflow.save", {
    definition: { name: "Whole", nodes: [{ id: "call", type: "tool", data }] },
  });
  await open("/workflows/greeting");
  const { button, card, field } = editorIn(page);
  await card("Shout").click();
  await field("Name of output 1").fill("shouted");
  await button("Save").click();
  await expect(page.getByRole("dialog")).toContainText(/Whole.*may no longer give "loud"/);
});

test("a kept draft shows in the list, and is only offered to a new workflow with its id", async ({
  page,
  gateway,
  open,
}) => {
  const { button, card, field, graph } = editorIn(page);
  await open("/workflows/greeting");
  await field("Description").fill("Mine");
  await page.getByRole("main").getByRole("link", { name: "Workflows" }).click();
  await button("Keep as a draft").click();
  await expect(page.getByRole("row", { name: /Greeting/ })).toContainText("Unsaved");

  await gateway.call("workflow.delete", { id: "greeting" });
  await expect(page.getByText("No workflows yet")).toBeVisible();
  await button("New workflow").first().click();
  await page.getByLabel("Name").fill("Greeting");
  await button("Create").click();
  await expect(graph).toContainText("No nodes yet");
  await expect(button("Saved")).toBeVisible();
  await page.reload();
  await button("Open it here").click();
  await expect(card("Shout")).toBeVisible();
  await expect(field("Description")).toHaveValue("Mine");
  await expect(button("Save")).toBeEnabled();
});

test("removing a secret names all that it breaks, through sources and other workflows", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("secret.set", { name: "API", value: KEY });
  const settings = {
    ...gateway.upstream("app", [tool("look", "read")]),
    env: { A: "${secret:API}" },
  };
  await gateway.call("source.add", { name: "app", settings });
  await gateway.addAgent("coder");
  await saveElsewhere(gateway, { secrets: ["API"] });
  for (const [name, called] of Object.entries({ Outer: "workflow.greeting", Via: "app.look" })) {
    const nodes = [codeNode("n", [], [], "")];
    await gateway.call("workflow.save", { definition: { name, nodes, tools: [called] } });
  }
  await open("/secrets");
  await page.getByRole("button", { name: "Remove API" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([
    "The source app",
    "The workflow Greeting",
    "The workflow Outer",
  ]);
  await expect(dialog).toContainText(/coder will lose 1 tool \(look\).*stop working: Via/);
  await expectAccessible(page);
});

test("an import's error keeps the file's name", async ({ page, open }) => {
  await open("/workflows");
  await page.getByRole("button", { name: "Import" }).click();
  await page.getByLabel("workflow.json").fill("{}");
  await page.getByRole("dialog").getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("alert")).toContainText("workflow.json: name is missing");
});
