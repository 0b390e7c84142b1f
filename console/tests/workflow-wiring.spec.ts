// A graph that looks right is right.

import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { codeNode, edgeOf, editorIn, GREETING, savedText } from "./support/editor";
import { tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

const EMPTY = { name: "Drawn", nodes: [], edges: [] };
const COUNT = "return { words: text.split(/\\s+/).length };";

test("a word counter drawn the obvious way counts the file's words, or says that it was cut", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  writeFileSync(join(gateway.folder, "short.txt"), "one\ntwo\nthree");
  writeFileSync(join(gateway.folder, "long.txt"), "word ".repeat(5000));
  await gateway.call("workflow.save", { definition: EMPTY });
  await open("/workflows/drawn");
  const { addTool, button, drawEdge, outcome, tryWith, writeCode } = editorIn(page);
  await addTool("files.read_file");
  await button("Add code").click();
  await drawEdge("read_file", "code");
  await writeCode(COUNT);
  await tryWith({ path: "short.txt" });
  await expect(outcome).toContainText('"words": 3');
  await tryWith({ path: "long.txt" });
  await expect(outcome).toContainText("cut short");
});

test("a published server's tools offer their schema's fields, or else their text", async ({
  page,
  gateway,
  open,
}) => {
  const serve = async (name: string, ...args: string[]) => {
    const script = resolve(
      `../e2e/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`,
    );
    await gateway.call("source.add", {
      name,
      settings: { command: process.execPath, args: [script, ...args] },
    });
    await gateway.call("source.status", { name, wait: true });
  };
  await Promise.all([serve("filesystem", gateway.folder), serve("everything")]);
  const path = join(gateway.folder, "a.txt");
  writeFileSync(path, "one two three");
  await gateway.call("workflow.save", {
    definition: { ...EMPTY, nodes: [codeNode("count", ["text"], [], COUNT)] },
  });
  await open("/workflows/drawn");
  const { addTool, card, connectFrom, field, outcome, tryWith } = editorIn(page);
  await addTool("filesystem.read_text_file");
  await expect(field("Name of output 1")).toHaveValue("content");
  await card("count").click();
  await connectFrom("read_text_file");
  await addTool("everything.echo");
  await tryWith({ path, message: "hi" });
  await expect(outcome).toContainText('"words": 3');
  await expect(outcome).toContainText('"text": "Echo: hi"');
});

test("a tool node's fields are renamed, and the tool keeps its own names", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  writeFileSync(join(gateway.folder, "a.txt"), "one two");
  const spec = {
    inputs: [{ name: "path", type: "text" }],
    outputs: [{ name: "content", type: "text" }],
  };
  const nodes = [
    { id: "read", type: "tool", data: { tool: "files.read_file", spec } },
    codeNode("size", ["content"], [], "return { size: content.length };"),
  ];
  await gateway.call("workflow.save", {
    definition: { ...EMPTY, nodes, edges: [edgeOf("read", "size")] },
  });
  await open("/workflows/drawn");
  const { button, card, field, outcome, tryWith } = editorIn(page);
  await card("read").click();
  await field("Name of input 1").fill("file");
  await field("Name of output 1").fill("body");
  await button("Add the output total_chars").click();
  await expect(field("Type of output 2")).toHaveValue("number");
  await expectAccessible(page);
  await tryWith({ file: "a.txt" });
  await expect(outcome).toContainText('"size": 7');
});

const FORK = {
  ...EMPTY,
  nodes: [
    codeNode("gate", ["given:number"], ["n:number"], "return { n: given };"),
    codeNode("big", ["n:number"], ["word"], 'return { word: "big" };'),
    codeNode("small", ["n:number"], ["other"], 'return { other: "small" };'),
    codeNode("join", ["word"], ["answer"], "return { answer: word };"),
  ],
  edges: [
    edgeOf("gate", "big", { condition: "n > 5" }),
    edgeOf("gate", "small", { condition: "n <= 5" }),
    edgeOf("big", "join"),
    edgeOf("small", "join"),
  ],
};

test("an either-or answers from the branch fed by name and from the one that is mapped", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("workflow.save", { definition: FORK });
  await open("/workflows/drawn");
  const { button, edge, field, outcome, tryWith } = editorIn(page);
  await expect(button("Faults 1")).toBeVisible();
  await edge("small", "join").press("Enter");
  await field("Source of word").selectOption("other");
  await tryWith({ given: "9" });
  await expect(outcome).toContainText('"answer": "big"');
  await tryWith({ given: "1" });
  await expect(outcome).toContainText('"answer": "small"');
});

test("so it does when the conditions come last, and through a rename", async ({
  page,
  gateway,
  open,
}) => {
  const edges = FORK.edges
    .with(1, edgeOf("gate", "small"))
    .with(3, edgeOf("small", "join", { mapping: { word: "other" } }));
  await gateway.call("workflow.save", { definition: { ...FORK, edges } });
  await open("/workflows/drawn");
  const { card, edge, field, outcome, tryWith } = editorIn(page);
  await edge("gate", "small").press("Enter");
  await page.getByRole("textbox", { name: "Condition" }).fill("n <= 5");
  await card("gate").click();
  await field("Name of output 1").fill("size");
  await card("big").click();
  await field("Name of output 1").fill("label");
  for (const [given, answer] of Object.entries({ 9: "big", 1: "small" })) {
    await tryWith({ given });
    await expect(outcome).toContainText(`"answer": "${answer}"`);
  }
});

test("a run that gives nothing says so", async ({ page, gateway, open }) => {
  const edges = [edgeOf("greet", "shout", { condition: "greeting.length > 99" })];
  await gateway.call("workflow.save", { definition: { ...GREETING, edges } });
  await open("/workflows/greeting");
  const { outcome, tryWith } = editorIn(page);
  await tryWith({ name: "Ann" });
  await expect(outcome).toContainText('The workflow gave no result: "Shout" was skipped');
});

test("edges, conditions and code follow a renamed output and input", async ({
  page,
  gateway,
  open,
}) => {
  const edges = [
    edgeOf("greet", "shout", {
      condition: 'greeting.length > 0 && output.greeting !== "greeting"',
    }),
  ];
  await gateway.call("workflow.save", { definition: { ...GREETING, edges } });
  await open("/workflows/greeting");
  const { card, field, outcome, save, tryWith } = editorIn(page);
  for (const [node, label, name] of [
    ["Greet", "Name of output 1", "first line"],
    ["Greet", "Name of input 1", "who"],
    ["Shout", "Name of input 1", "class"],
  ] as const) {
    await card(node).click();
    await field(label).clear();
    await page.keyboard.type(name);
  }
  await tryWith({ who: "Ann" });
  await expect(outcome).toContainText('"loud": "HELLO, ANN"');
  await save();
  const { workflow } = await gateway.call("workflow.get", { id: "greeting" });
  expect(workflow.analysis).toMatchObject({ warnings: [], inputSchema: { required: ["who"] } });
  expect(JSON.parse(savedText(gateway, "greeting"))).toHaveProperty(
    "edges.0.data.condition",
    'output["first line"].length > 0 && output["first line"] !== "greeting"',
  );
});

test("a rename in code leaves alone what is not the field", async ({ page, gateway, open }) => {
  const lines = (a: string, sum: string) => [
    `const { ${a === "a" ? "a: first" : "b: first"} } = input;`,
    `const inner = () => { return { sum: { a: 1 }.a }; }; // a`,
    `const result = { ${sum}: [{ ${a === "a" ? "a" : "a: b"} }.a, first, input.${a}, "a", inner().sum] };`,
  ];
  const nodes = [codeNode("n", ["a"], ["sum:list"], lines("a", "sum").join("\n"))];
  await gateway.call("workflow.save", { definition: { ...EMPTY, nodes } });
  await open("/workflows/drawn");
  const { card, field, save } = editorIn(page);
  await card("n").click();
  await field("Name of input 1").fill("b");
  await field("Name of output 1").fill("all");
  await save();
  expect(JSON.parse(savedText(gateway, "drawn"))).toHaveProperty(
    "nodes.0.data.code",
    lines("b", "all").join("\n"),
  );
});

test("a removed output is a fault where it was used, and no new argument", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("workflow.save", { definition: GREETING });
  await open("/workflows/greeting");
  const { button, card } = editorIn(page);
  await card("Greet").click();
  await button("Remove output 1").click();
  await button("Faults 1").click();
  await expect(page.getByRole("list", { name: "Faults" })).toContainText(
    '"Greet" has no output "greeting"',
  );
  await card("Shout").click();
  await button("Remove input 1").click();
  await expect(card("Shout")).toContainText("`greeting` is not an input");
});

test("an argument that two nodes take is not split unseen", async ({ page, gateway, open }) => {
  const nodes = ["a", "b"].map((id) => codeNode(id, ["name"], [id], `return { ${id}: name };`));
  await gateway.call("workflow.save", { definition: { ...EMPTY, nodes } });
  await open("/workflows/drawn");
  const { button, card, field, inspector, outcome, tryWith } = editorIn(page);
  await card("a").click();
  await field("Name of input 1").fill("who");
  await expect(inspector).toContainText("name is still an input of b");
  await button("Rename all").click();
  await tryWith({ who: "Ann" });
  await expect(outcome).toContainText('"b": "Ann"');
});

test("a list is typed as lines, and a list of records shows its shape", async ({
  page,
  gateway,
  open,
}) => {
  const edits = {
    type: "array",
    items: { type: "object", properties: { old: { type: "string" }, count: { type: "integer" } } },
  };
  const properties = { paths: { type: "array", items: { type: "string" } }, edits };
  await gateway.addUpstream("app", [
    tool("look", "read", { inputSchema: { type: "object", properties, required: ["paths"] } }),
  ]);
  await gateway.call("workflow.save", { definition: EMPTY });
  await open("/workflows/drawn");
  const { addTool, field, outcome, tryWith } = editorIn(page);
  await addTool("app.look");
  await field("Source of edits").selectOption("Fixed");
  await expect(field("Value of edits")).toHaveAccessibleDescription(
    'A list, as JSON like [{"old":"…","count":0}]',
  );
  await tryWith({ paths: "a b\n12" });
  await expect(outcome).toContainText(String.raw`[\"a b\",\"12\"]`);
});

test("a removed edge takes the inputs that only it needed, and tells of the others", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  await gateway.call("workflow.save", { definition: EMPTY });
  await open("/workflows/drawn");
  const { addTool, button, card, connectFrom, save, writeCode } = editorIn(page);
  const required = async () => {
    await save();
    const { workflow } = await gateway.call("workflow.get", { id: "drawn" });
    return (workflow.analysis.inputSchema as { required: string[] }).required;
  };
  await addTool("files.read_file");
  await button("Add code").click();
  await connectFrom("read_file");
  await writeCode(COUNT);
  await button("Remove the edge from read_file").click();
  await expect(page.getByText("text is now an argument of the tool")).toBeVisible();
  expect(await required()).toEqual(["path", "text"]);

  await button("Undo").click();
  await card("read_file").click();
  await page.keyboard.press("Delete");
  expect(await required()).toEqual(["text"]);
});

test("an argument that goes to a tool has that tool's shape, for people and agents", async ({
  page,
  gateway,
  open,
}) => {
  const script = resolve("../e2e/node_modules/@modelcontextprotocol/server-memory/dist/index.js");
  const env = { MEMORY_FILE_PATH: join(gateway.folder, "memory.jsonl") };
  await gateway.call("source.add", {
    name: "mem",
    settings: { command: process.execPath, args: [script], env },
  });
  await gateway.call("source.status", { name: "mem", wait: true });
  const inputSchema = {
    type: "object" as const,
    properties: { rows: { type: "array", items: { $ref: "#/$defs/Row" } } },
    required: ["rows"],
    $defs: { Row: { type: "object", properties: { id: { type: "integer" } } } },
  };
  await gateway.addUpstream("app", [tool("look", "read", { inputSchema })]);
  await gateway.call("workflow.save", { definition: EMPTY });
  await open("/workflows/drawn");
  const { addTool, button, outcome, save, tryWith } = editorIn(page);
  await addTool("mem.create_entities");
  await addTool("app.look");
  await button("Test").click();
  const hints = {
    entities: '[{"name":"…","entityType":"…","observations":["…"]}]',
    rows: '[{"id":0}]',
  };
  for (const [name, hint] of Object.entries(hints)) {
    await expect(
      page.getByRole("form", { name: "Test arguments" }).getByLabel(name),
    ).toHaveAccessibleDescription(`A list, as JSON like ${hint}`);
  }
  await tryWith({ ...hints, entities: '[{"name":"a"}]' });
  await expect(outcome).toContainText(/entityType/);
  await tryWith(hints);
  await expect(outcome).toContainText('"entityType": "…"');

  await save();
  const { tools } = await (await gateway.addAgent("agent")).listTools();
  expect(tools.find(({ name }) => name === "workflow__drawn")?.inputSchema).toMatchObject({
    properties: { entities: { items: { required: ["name", "entityType", "observations"] } } },
    $defs: inputSchema.$defs,
  });
});

test("an edge goes around the cards between its ends, and so does its label", async ({
  page,
  gateway,
  open,
}) => {
  const nodes = ["a", "b", "c"].map((id, column) => ({
    ...codeNode(id, [], [], ""),
    position: { x: column * 340, y: 0 },
  }));
  const edges = [edgeOf("a", "b"), edgeOf("a", "c", { condition: "output.far" }), edgeOf("c", "a")];
  await gateway.call("workflow.save", { definition: { ...EMPTY, nodes, edges } });
  await open("/workflows/drawn");
  const { card, edge, graph } = editorIn(page);
  const middle = card("b");
  await middle.hover();
  const { x = 0, y = 0, width = 0, height = 0 } = (await middle.boundingBox()) ?? {};
  for (const wire of [edge("a", "c"), edge("c", "a")]) {
    const points = await wire
      .locator("path")
      .first()
      .evaluate((path: SVGPathElement) =>
        Array.from({ length: 100 }, (_, step) => {
          const { x, y } = path.getPointAtLength((path.getTotalLength() * step) / 100);
          const onScreen = new DOMPoint(x, y).matrixTransform(path.getScreenCTM() ?? undefined);
          return { x: onScreen.x, y: onScreen.y };
        }),
      );
    const beside = points.filter((point) => point.x > x && point.x < x + width);
    expect(Math.min(...beside.map((point) => point.y))).toBeGreaterThan(y + height);
    expect(beside).not.toEqual([]);
  }
  expect((await graph.getByText("output.far").boundingBox())?.y).toBeGreaterThan(y + height);
});
