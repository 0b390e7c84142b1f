import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { editorIn, GREETING, savedText } from "./support/editor";
import { tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

test("a workflow is drawn, tried, saved and called by an agent", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  writeFileSync(join(gateway.folder, "notes.txt"), "one two three");
  const { button, card, drawEdge, field, inspector, outcome, save, writeCode } = editorIn(page);
  await open("/workflows");
  await expectAccessible(page);
  await button("New workflow").first().click();
  await page.getByLabel("Name").fill("Word count");
  await button("Create").click();

  await button("Add tool").click();
  await page.getByRole("combobox", { name: "Search tools" }).fill("read_file");
  await expect(page.getByRole("option")).toHaveCount(1);
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await field("Title").fill("Read");
  await field("Source of max_chars").selectOption("Fixed");
  await field("Value of max_chars").fill("7");
  await inspector.getByRole("checkbox", { name: "Accept a cut result" }).check();
  await expectAccessible(page);

  await button("Add code").click();
  await field("Title").fill("Count");
  await drawEdge("Read", "Count");
  await expect(field("Name of input 1")).toHaveValue("text");
  await expect(inspector).toContainText("From content of Read");
  await writeCode(
    'console.log("counting", content);\nreturn { words: content.split(" ").length };',
  );
  await button("Add an output").click();
  await field("Name of output 1").fill("words");
  await field("Type of output 1").selectOption("number");

  await button("Test").click();
  await page.getByRole("form", { name: "Test arguments" }).getByLabel("path").fill("notes.txt");
  await button("Run").click();
  await expect(outcome.getByRole("group", { name: "Inputs" })).toContainText(
    '"content": "one two"',
  );
  await expect(outcome.getByRole("group", { name: "Outputs" })).toContainText('"words": 2');
  await expect(outcome.getByRole("group", { name: "Logs" })).toHaveText("counting one two");
  await expect(card("Read")).toContainText(/Done[\d.]+ m?s/);
  await expectAccessible(page);
  await button("tool.js").click();
  await expect(page.getByRole("textbox", { name: "tool.js" })).toContainText("Word count");

  await save();
  const agent = await gateway.addAgent("writer");
  const { tools } = await agent.listTools();
  const name = tools.find((it) => it.name.includes("word-count"))?.name ?? "";
  const result = await agent.callTool({ name, arguments: { path: "notes.txt" } });
  expect(result.structuredContent).toEqual({ words: 2 });
});

test("an argument that may be null has its other type", async ({ page, gateway, open }) => {
  const properties = {
    listed: { type: ["string", "null"] },
    either: { anyOf: [{ type: "array", items: { type: "integer" } }, { type: "null" }] },
    mixed: { type: ["string", "number"] },
  };
  const inputSchema = { type: "object" as const, properties, required: Object.keys(properties) };
  await gateway.addUpstream("app", [tool("look", "read", { inputSchema })]);
  await gateway.call("workflow.save", { definition: GREETING });
  await open("/workflows/greeting");
  const { button, field } = editorIn(page);
  await button("Add tool").click();
  await page.getByRole("option", { name: "app.look" }).click();
  const types = { listed: "text", either: "list of number", mixed: "any" };
  for (const [index, [name, type]] of Object.entries(types).entries()) {
    await expect(field(`Name of input ${index + 1}`)).toHaveValue(name);
    await expect(field(`Type of input ${index + 1}`)).toHaveValue(type);
  }
});

test("a definition keeps its unknown keys and every digit", async ({ page, gateway, open }) => {
  const original = `{"id":"kept","name":"Kept","x-top":{"big":12345678901234567890123,"one":1.0},
    "nodes":[{"id":"a","type":"code","selected":true,"position":{"x":0.10000000000000000001,"y":1e2},
    "data":{"title":"Before","code":"return {};","x-data":[1.50],"flow":{"x-flow":null},
    "spec":{"x-spec":1,"inputs":[{"name":"n","type":"money","x-field":-0}]}}},
    {"id":"b","type":"code","data":{"code":"return {n};","spec":{"inputs":[{"name":"n"}]}}}],
    "edges":[{"id":"e","source":"a","target":"b","animated":true,
    "data":{"__proto__":1,"constants":{"n":9007199254740993}}}]}`;
  const { button, card, edge, field, save } = editorIn(page);
  await open("/workflows");
  await button("Import").click();
  const file = {
    name: "workflow.json",
    mimeType: "application/json",
    buffer: Buffer.from(original),
  };
  await page.getByLabel("File").setInputFiles(file);
  await expect(page.getByLabel("workflow.json")).toHaveValue(original);
  await page.getByRole("dialog").getByRole("button", { name: "Import" }).click();

  await card("Before").click();
  await field("Title").fill("After");
  await field("Name of input 1").fill("m");
  await edge("After", "b").press("Enter");
  await expect(field("Value of n")).toHaveValue("9007199254740993");
  await field("Value of n").fill("9007199254740995");
  await save();

  const bare = (text: string) => text.replace(/,\s*"lastModified": ".*"/, "").replace(/\s/g, "");
  const expected = original
    .replace("Before", "After")
    .replace('"n","type"', '"m","type"')
    .replace("740993", "740995");
  expect(bare(savedText(gateway, "kept"))).toBe(bare(expected));
});

test("an import that is refused names the cause and keeps the text", async ({ page, open }) => {
  await open("/workflows");
  await page.getByRole("button", { name: "Import" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("workflow.json").fill('{"name": "No nodes"}');
  await dialog.getByRole("button", { name: "Import" }).click();
  await expect(dialog.getByRole("alert")).toContainText("nodes is missing");
  await expect(dialog.getByLabel("workflow.json")).toHaveValue('{"name": "No nodes"}');
});

test("a workflow too large for the socket is imported and saved, up to 4 MiB", async ({
  page,
  gateway,
  open,
}) => {
  const { button, card, field, save } = editorIn(page);
  const dialog = page.getByRole("dialog");
  const choose = (text: string) =>
    page.getByLabel("File").setInputFiles({
      name: "workflow.json",
      mimeType: "application/json",
      buffer: Buffer.from(text),
    });
  const notes = "word ".repeat(105 << 10);
  await open("/workflows");
  await button("Import").click();
  await choose(" ".repeat((4 << 20) + 1));
  await expect(dialog).toContainText("That file is larger than 4 MiB.");

  const submit = async (definition: object) => {
    const text = JSON.stringify(definition);
    await choose(text);
    await expect(page.getByLabel("workflow.json")).toHaveValue(text);
    await dialog.getByRole("button", { name: "Import" }).click();
  };
  await submit({ name: "Large", notes });
  await expect(dialog.getByRole("alert")).toContainText("nodes is missing");
  await submit({
    name: "Large",
    notes,
    nodes: [{ id: "a", type: "code", data: { title: "Before" } }],
  });
  await card("Before").click();
  await field("Title").fill("After");
  await save();
  expect(JSON.parse(savedText(gateway, "large"))).toMatchObject({
    notes,
    nodes: [{ data: { title: "After" } }],
  });
});

test("what strangers wrote is only text", async ({ page, gateway, open }) => {
  const markup = "<script>alert(1)</script><img src=x>";
  await gateway.addUpstream("other", [tool("look", "read", { description: markup })]);
  const code = `console.log("${markup}"); throw new Error("${markup}");`;
  const nodes = [{ id: "a", type: "code", data: { title: `${markup}\u202e`, code } }];
  await gateway.call("workflow.save", {
    id: "odd",
    definition: { name: markup, description: markup, nodes },
  });
  const { button, card, outcome } = editorIn(page);
  await open("/workflows");
  await page.getByRole("link", { name: markup }).click();
  await card(`${markup}\u202e`).click();
  await expect(card(`${markup}\u202e`)).toContainText(`${markup}\\u202e`);
  await button("Test").click();
  await button("Run").click();
  await expect(outcome.getByRole("alert")).toContainText(markup);
  await expect(outcome.getByRole("group", { name: "Logs" })).toHaveText(markup);
  await button("Add tool").click();
  await expect(page.getByRole("option", { name: "other.look" })).toContainText(markup);
  await expect(page.locator("main img, main script, [role=dialog] img")).toHaveCount(0);
});

test("the editor's code is loaded only on its page", async ({ page, gateway, open }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  const scripts: string[] = [];
  page.on("request", (request) => {
    if (request.resourceType() === "script") scripts.push(request.url());
  });
  const hasLoaded = async (word: string) => {
    const texts = await Promise.all(scripts.map(async (url) => (await fetch(url)).text()));
    return texts.some((text) => text.includes(word));
  };
  await open("/workflows");
  await expect(page.getByRole("row", { name: /Greeting/ })).toContainText("Offered");
  await expectAccessible(page);
  expect([await hasLoaded("react-flow"), await hasLoaded("cm-editor")]).toEqual([false, false]);
  await page.getByRole("link", { name: "Greeting" }).click();
  await expect(editorIn(page).card("Greet")).toBeVisible();
  expect([await hasLoaded("react-flow"), await hasLoaded("cm-editor")]).toEqual([true, true]);
});

test("an operator who may only read sees no way to change or run", async ({ page, gateway }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  const { token } = await gateway.call("operator.add", { name: "ann", scopes: ["operator.read"] });
  await page.goto(`${gateway.url}/#/workflows`);
  await page.getByLabel("token").fill(token);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: "Greeting" })).toBeVisible();
  await expect(page.getByRole("button", { name: /New workflow|Import|Actions/ })).toHaveCount(0);

  await page.getByRole("link", { name: "Greeting" }).click();
  const { card, code, field } = editorIn(page);
  await card("Greet").click();
  await page.keyboard.press("Delete");
  await expect(field("Title")).toBeDisabled();
  await expect(code).toHaveAttribute("aria-readonly", "true");
  await expect(page.getByRole("button", { name: /Save|Test|Add|Undo|Delete|Remove/ })).toHaveCount(
    0,
  );
  await expectAccessible(page);
});

test("an example opens without faults, on a phone too", async ({ page, gateway, open }) => {
  const example = readFileSync("../examples/workflows/next-version/workflow.json", "utf8");
  await gateway.call("workflow.save", { definition: JSON.parse(example) });
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await open("/workflows/next-version");
  await expect(editorIn(page).button("Faults 0")).toBeVisible();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await expectAccessible(page);
});

test("a deleted workflow is restored from its history", async ({ page, gateway, open }) => {
  await gateway.call("workflow.save", { definition: GREETING });
  const { button, card } = editorIn(page);
  await open("/workflows");
  await button("Actions for greeting").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await button("Delete").click();
  await expect(page.getByText("No workflows yet")).toBeVisible();
  await page.getByRole("link", { name: /^Deleted/ }).click();
  await expectAccessible(page);
  await button("History of greeting").click();
  await button("Restore version 1").click();
  await expect(page.getByText("No deleted workflows")).toBeVisible();
  await open("/workflows/greeting");
  await expect(card("Shout")).toBeVisible();
});

test("a trial that is blocked says so, in place of the last result", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("workflow.save", { definition: GREETING });
  const { button, outcome } = editorIn(page);
  await open("/workflows/greeting");
  await button("Test").click();
  await button("Run").click();
  await expect(outcome).toContainText("HELLO");

  await gateway.call("rule.add", { rule: { tools: ["*"], then: "block", reason: "Frozen." } });
  await button("Run").click();
  await expect(outcome.getByRole("alert")).toContainText("Frozen.");
  await expect(outcome).not.toContainText("HELLO");
});

test.describe("where nobody may approve their own call", () => {
  test.use({ config: "self_approval = false" });

  test("a trial that asks is refused, with the way forward", async ({ page, gateway, open }) => {
    await gateway.call("workflow.save", { definition: GREETING });
    await gateway.call("rule.add", { rule: { tools: ["*"], then: "ask" } });
    const { button, outcome } = editorIn(page);
    await open("/workflows/greeting");
    await button("Test").click();
    await button("Run").click();
    await expect(outcome.getByRole("alert")).toContainText(
      /nobody may approve their own calls.*Save the workflow/,
    );
  });
});
