import { writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { editorIn, GREETING, savedPath, savedText } from "./support/editor";
import { expect, expectAccessible, test } from "./support/test";

test.beforeEach(async ({ gateway, open }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  await open("/workflows/greeting");
});

test("faults are marked on their nodes and lines as you type", async ({ page, gateway }) => {
  const { button, card, code, field, inspector, save, writeCode } = editorIn(page);
  await card("Shout").click();
  await writeCode('const fine = 1;\nconst fs = require("fs");\nreturn { loud: "" };');
  await expect(card("Shout")).toContainText(/Line 2: .*require/);
  await expect(code.locator("[data-fault]")).toHaveText('const fs = require("fs");');
  await field("Type of input 1").selectOption("number");
  await button("Faults 2").click();
  await expectAccessible(page);
  await page.getByRole("button", { name: /^Greet → Shout/ }).click();
  await expect(inspector.getByRole("alert")).toContainText("greeting: it must be number");

  await save();
  expect((await gateway.call("tool.list", {})).tools).toEqual([]);
  await button("Undo").click();
  await button("Undo").click();
  await expect(button("Faults 0")).toBeVisible();
  await expect(card("Shout")).not.toContainText("Line");
});

test("an error in a test run is marked on its line", async ({ page }) => {
  const { button, card, code, outcome, writeCode } = editorIn(page);
  await card("Greet").click();
  await writeCode('const fine = 1;\nthrow new Error("no luck");');
  await button("Test").click();
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(outcome).toContainText(/Line 2: .*no luck/);
  await expect(code.locator("[data-fault]")).toHaveText('throw new Error("no luck");');
  await expect(card("Shout")).toContainText("Not reached");
});

test("a test run's error is unmarked once a declaration changes", async ({ page, gateway }) => {
  await gateway.addFiles();
  const { button, card, field, inspector, writeCode } = editorIn(page);
  await card("Greet").click();
  await writeCode('throw new Error("no luck");');
  await button("Test").click();
  const declare = async (what: string, name: string) => {
    await field(`New ${what}`).fill(name);
    await page.keyboard.press("Enter");
  };
  const changes = [
    () => declare("host", "wiki.example"),
    () => inspector.getByLabel("Time, in ms").fill("5000"),
    async () => {
      await button("Declare a tool").click();
      await page.getByRole("option", { name: "files.list_files" }).click();
    },
    () => declare("secret", "WIKI_TOKEN"),
  ];
  for (const change of changes) {
    await button("Run").click();
    await expect(card("Greet")).toContainText("no luck");
    await card("Greet").click();
    await button("Back to the workflow").click();
    await change();
    await expect(card("Greet")).not.toContainText("no luck");
  }
});

test("an edge maps fields, gives constants and can be closed", async ({ page, gateway }) => {
  const { button, card, edge, field, outcome, save, writeCode } = editorIn(page);
  await card("Shout").click();
  await field("Name of input 1").fill("words");
  await button("Add an input").click();
  await field("Name of input 2").fill("times");
  await field("Type of input 2").selectOption("number");
  await writeCode("return { loud: words.repeat(times) };");
  await edge("Greet", "Shout").press("Enter");
  await field("Source of words").selectOption("greeting");
  await field("Source of times").selectOption("A constant");
  await field("Value of times").fill("2");
  await page.getByRole("textbox", { name: "Condition" }).fill('greeting.endsWith("Ann")');
  await expectAccessible(page);

  await button("Test").click();
  const name = page.getByRole("form", { name: "Test arguments" }).getByLabel("name");
  await name.fill("Ann");
  await button("Run").click();
  await expect(outcome).toContainText('"loud": "Hello, AnnHello, Ann"');
  await name.fill("Bo");
  await button("Run").click();
  await expect(card("Shout")).toContainText("Skipped");

  await card("Shout").click();
  await field("Name of input 1").fill("phrase");
  await save();
  expect(JSON.parse(savedText(gateway, "greeting"))).toHaveProperty("edges.0.data", {
    mapping: { phrase: "greeting" },
    constants: { times: 2 },
    condition: 'greeting.endsWith("Ann")',
  });
});

test("mappings follow a name that is typed through another field's", async ({
  page,
  gateway,
  open,
}) => {
  const fields = ["text", "summary"].map((name) => ({ name, type: "text" }));
  const nodes = [
    { id: "from", type: "code", data: { spec: { outputs: fields } } },
    { id: "to", type: "code", data: { spec: { inputs: fields } } },
  ];
  const data = { mapping: { summary: "summary" }, constants: { text: "fixed" } };
  const edges = [{ id: "edge", source: "from", target: "to", data }];
  await gateway.call("workflow.save", { definition: { name: "Mapped", nodes, edges } });
  await open("/workflows/mapped");
  const { button, card, field } = editorIn(page);
  for (const [node, label, name] of [
    ["from", "Name of output 2", "text2"],
    ["to", "Name of input 2", "text3"],
  ] as const) {
    await card(node).click();
    await field(label).press("ControlOrMeta+a");
    await page.keyboard.type(name);
  }
  await page.keyboard.press("ControlOrMeta+s");
  await expect(button("Saved")).toBeVisible();
  expect(JSON.parse(savedText(gateway, "mapped"))).toHaveProperty("edges.0.data", {
    mapping: { text3: "text2" },
    constants: { text: "fixed" },
  });
});

test("saving by key includes an id or a host that is still being typed", async ({
  page,
  gateway,
}) => {
  const { button, card, field } = editorIn(page);
  const saved = () => JSON.parse(savedText(gateway, "greeting")) as unknown;
  await field("New host").fill("wiki.example");
  await page.keyboard.press("ControlOrMeta+s");
  await expect.poll(saved).toHaveProperty("hosts", ["wiki.example"]);
  await expect(field("New host")).toBeFocused();
  await expect(button("Saved")).toBeVisible();

  await card("Greet").click();
  await field("Id").fill("hello");
  await page.keyboard.press("ControlOrMeta+s");
  await expect.poll(saved).toHaveProperty("nodes.0.id", "hello");
});

test("tools, hosts, secrets and limits are declared", async ({ page, gateway }) => {
  await gateway.addFiles();
  const { button, field, inspector, save } = editorIn(page);
  await button("Declare a tool").click();
  await page.getByRole("option", { name: "files.list_files" }).click();
  await field("New host").fill("wiki.example");
  await page.keyboard.press("Enter");
  await field("Network of wiki.example").selectOption("private");
  await field("New secret").fill("WIKI_TOKEN");
  await inspector.getByLabel("Time, in ms").fill("5");
  await expect(inspector.getByRole("alert")).toContainText("a whole number from 100");
  await expect(inspector).toContainText("no value");
  await inspector.getByLabel("Time, in ms").fill("5000");
  await save();
  expect(JSON.parse(savedText(gateway, "greeting"))).toMatchObject({
    tools: ["files.list_files"],
    hosts: [{ host: "wiki.example", network: "private" }],
    secrets: ["WIKI_TOKEN"],
    limits: { timeoutMs: 5000 },
  });
});

test("moving, typing and deleting are undone and redone in order", async ({ page }) => {
  const { button, card, code, edge, graph, writeCode } = editorIn(page);
  await card("Shout").hover();
  await page.mouse.down();
  await graph.hover({ position: { x: 400, y: 150 } });
  await graph.hover({ position: { x: 400, y: 120 } });
  await page.mouse.up();
  await expect(button("Save")).toBeEnabled();
  await card("Greet").click();
  await writeCode("return {};");
  await card("Shout").click();
  await page.keyboard.press("Delete");
  await expect(card("Shout")).toHaveCount(0);

  await page.keyboard.press("ControlOrMeta+z");
  await expect(edge("Greet", "Shout")).toHaveCount(1);
  await card("Greet").click();
  await code.press("ControlOrMeta+z");
  await expect(code).toContainText("Hello");
  await page.keyboard.press("ControlOrMeta+z");
  await expect(button("Saved")).toBeVisible();
  await expect(button("Undo")).toBeDisabled();

  await page.keyboard.press("ControlOrMeta+Shift+z");
  await button("Redo").click();
  await expect(code).toHaveText("return {};");
});

test("nodes are added, joined, moved and saved without a pointer", async ({ page, gateway }) => {
  const { button, card, graph } = editorIn(page);
  await expect(card("Greet")).toBeVisible();
  await page.keyboard.press("c");
  await button("Connect from").press("ArrowDown");
  await expect(page.getByRole("menuitem", { name: "Greet" })).toBeFocused();
  await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("menuitem", { name: "Shout" })).toBeFocused();
  await expect(graph.getByRole("group", { name: /^Edge/ })).toHaveCount(1);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("menu")).toHaveCount(0);
  await card("code").press("ArrowDown");
  await page.keyboard.press("2");
  await expect(card("code").getByRole("list", { name: "In" })).toHaveText("loudtext");
  await page.keyboard.press("3");
  await expect(card("Shout")).toContainText("toUpperCase");
  await page.keyboard.press("ControlOrMeta+s");
  await expect(button("Saved")).toBeVisible();
  expect(JSON.parse(savedText(gateway, "greeting"))).toMatchObject({
    nodes: [{}, {}, { id: "code", position: { x: 680, y: 5 } }],
    edges: [{}, { source: "shout", target: "code" }],
  });
});

test("a change back to the version before a save is followed", async ({ page, gateway }) => {
  const { field, save } = editorIn(page);
  const before = savedText(gateway, "greeting");
  await field("Description").fill("Mine");
  await save();
  writeFileSync(savedPath(gateway, "greeting"), before);
  await expect(field("Description")).toHaveValue("");
});

test("a file that breaks while it is open is reported", async ({ page, gateway }) => {
  const { card } = editorIn(page);
  await expect(card("Greet")).toBeVisible();
  writeFileSync(savedPath(gateway, "greeting"), "{ broken");
  await expect(page.getByRole("alert")).toContainText("workflow.json");
  await expect(card("Greet")).toBeVisible();
});

test("a save that cannot reach the gateway keeps what was typed", async ({ page, gateway }) => {
  const { button, field, save } = editorIn(page);
  await field("Description").fill("Typed offline");
  await gateway.stop();
  await button("Save").click();
  await expect(page.getByRole("alert").filter({ hasText: /gateway/ })).toBeVisible();
  await gateway.start();
  await expect(page.getByText(/Reconnecting/i)).toHaveCount(0);
  await save();
  expect(savedText(gateway, "greeting")).toContain("Typed offline");
});

test("leaving with unsaved work asks first", async ({ page }) => {
  const { button, field } = editorIn(page);
  const leave = () => page.getByRole("main").getByRole("link", { name: "Workflows" }).click();
  await field("Name").click();
  await field("Name").fill("Unsaved");
  await leave();
  await button("Cancel").click();
  await expect(field("Name")).toHaveValue("Unsaved");

  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  expect((await asked).type()).toBe("beforeunload");
  await (await asked).dismiss();

  await leave();
  await button("Discard changes").click();
  await expect(page.getByRole("link", { name: "Greeting" })).toBeVisible();
});

test("an earlier version is compared and restored", async ({ page, gateway }) => {
  const { button, card, save } = editorIn(page);
  await card("Shout").click();
  await button("Delete this node").click();
  await save();
  await button("More actions").click();
  await page.getByRole("menuitem", { name: "History" }).click();
  await expect(page.getByRole("dialog")).toContainText("Brings backShout, Greet → Shout");
  await expectAccessible(page);
  await button("Restore version 1").click();
  await expect(card("Shout")).toBeVisible();
  await expect(button("Saved")).toBeVisible();
  expect(savedText(gateway, "greeting")).toContain("toUpperCase");
});

test("a repeated id, a dangling edge and a node without a type are mended", async ({
  page,
  gateway,
  open,
}) => {
  const node = { id: "twin", type: "code", position: "nowhere" };
  const nodes = [node, node, { id: "plain", data: null }];
  const edges = [{ id: "loose", source: "gone", target: "plain" }];
  await gateway.call("workflow.save", { definition: { name: "Broken", nodes, edges } });
  await open("/workflows/broken");
  const { button, card, field } = editorIn(page);
  await button("Faults 3").click();
  await page.getByRole("button", { name: /^gone → plain/ }).click();
  await button("Delete this edge").click();
  await card("plain").click();
  await button("Make it a code node").click();
  await card("twin").click();
  await field("Id").fill("first");
  await page.keyboard.press("Enter");
  await expect(button("Faults 0")).toBeVisible();
  await expect(card("first").or(card("twin"))).toHaveCount(2);
});

test("Backspace on the view switch deletes nothing", async ({ page }) => {
  const { card } = editorIn(page);
  await card("Shout").click();
  await page.getByRole("radio", { name: "Fields" }).click();
  await page.keyboard.press("Backspace");
  await expect(card("Shout").getByRole("list", { name: "In" })).toBeVisible();
});

test("a cycle and a limit are named in the page's words", async ({ page }) => {
  const { button, drawEdge, inspector } = editorIn(page);
  await inspector.getByLabel("Time, in ms").fill("5");
  await drawEdge("Shout", "Greet");
  await button("Faults 2").click();
  const faults = page.getByRole("list", { name: "Faults" });
  await expect(faults).toContainText("Greet → Shout → Greet");
  await expect(faults).toContainText("Time, in ms: must be");
});

test("a condition's label leaves the dots free", async ({ page }) => {
  const { card, edge, graph } = editorIn(page);
  await edge("Greet", "Shout").press("Enter");
  await page.getByRole("textbox", { name: "Condition" }).fill("greeting.length > 1000000");
  await expect(graph.getByText("greeting.length")).toBeVisible();
  // Hovering fails if something else is in the way.
  await card("Greet").locator(".source").hover();
  await card("Shout").locator(".target").hover();
});

test("an endless loop can be stopped, and its timeout names its line", async ({
  page,
  gateway,
}) => {
  const { button, card, inspector, outcome, writeCode } = editorIn(page);
  await card("Greet").click();
  await writeCode('throw new Error("no luck");');
  await button("Test").click();
  await button("Run").click();
  await expect(outcome).toContainText("no luck");

  await writeCode('console.log("a");\nconst b = 2;\nwhile (true) {}');
  const statuses = async () =>
    (await gateway.call("audit.list", { kind: "call" })).records.map(({ status }) => status);
  await button("Run").click();
  await expect(outcome).toHaveText("Running…");
  await button("Stop").click();
  await expect(outcome).toContainText("You stopped the run");

  await button("Back to the workflow").click();
  await inspector.getByLabel("Time, in ms").fill("1000");
  await button("Run").click();
  await expect(outcome).toContainText("Line 3: the workflow ran out of time");
  await expect.poll(statuses).not.toContain("running");
});

test("Stop cancels a call that is in flight", async ({ page, gateway }) => {
  const script = resolve(
    "../e2e/node_modules/@modelcontextprotocol/server-everything/dist/index.js",
  );
  await gateway.call("source.add", {
    name: "slow",
    settings: { command: process.execPath, args: [script], trust_hints: false },
  });
  await gateway.call("source.status", { name: "slow", wait: true });
  const data = { tool: "slow.trigger-long-running-operation", arguments: { duration: 600 } };
  const nodes = [{ id: "wait", type: "tool", data }];
  await gateway.call("workflow.save", { id: "greeting", definition: { name: "Slow", nodes } });
  const statuses = async () =>
    (await gateway.call("audit.list", { kind: "call" })).records.map(({ status }) => status);
  const { button, card, inspector } = editorIn(page);
  await expect(card("wait")).toBeVisible();
  await expect(inspector).toContainText("No fields");
  await button("Test").click();
  await button("Run").click();
  await expect.poll(statuses).toEqual(["running", "running"]);
  await button("Stop").click();
  await expect.poll(statuses).toEqual(["cancelled", "cancelled"]);
});
