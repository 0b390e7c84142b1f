// A rename in the editor never changes what a workflow gives.

import { codeNode, edgeOf, editorIn, savedText } from "./support/editor";
import { expect, test } from "./support/test";

/** Each takes `a`, and gives it with a `!` as `out`. */
const SCRIPTS = [
  "const result = { out: a }; result.out += '!';",
  "const result = {}; result.out = a + '!';",
  "const r = { out: a + '!' }; return r;",
  "const result = await Promise.resolve(a); return a ? { out: `${result}!` } : ({ 'out': '' });",
  "const all = input; return { out: all.a + '!' };",
  "const { ...rest } = input; return { ...{ out: rest.a + '!' } };",
  "const key = 'a'; return { ['o' + 'ut']: input[key] + '!' };",
  "const { a } = input; const out = a + '!'; return { out, other: 1 };",
  "const add = (a) => ({ out: a + '!' }); return add(a);",
  "const box = { input }; return { out: box.input.a + '!' };",
  "console.log(a); return { out: String(a) + '!' };",
  "const b = '!'; return { out: a + b };",
];

for (const [index, code] of SCRIPTS.entries()) {
  test(`script ${index + 1} gives the same after its fields are renamed`, async ({
    page,
    gateway,
    open,
  }) => {
    const nodes = [codeNode("n", ["a"], ["out"], code)];
    await gateway.call("workflow.save", { definition: { name: "Drawn", nodes } });
    const agent = await gateway.addAgent("agent");
    await open("/workflows/drawn");
    const { card, field, save } = editorIn(page);
    await card("n").click();
    for (const [input, output] of [
      ["console", "other"],
      ["String", "o 2"],
      ["b", "o3"],
    ] as const) {
      await field("Name of input 1").fill(input);
      await field("Name of output 1").fill(output);
      await save();
      const result = await agent.callTool({ name: "workflow__drawn", arguments: { [input]: "x" } });
      expect(result.structuredContent).toEqual({ [output]: "x!" });
    }
  });
}

test("code that keeps its own name for a field says so, and a new field is only named", async ({
  page,
  gateway,
  open,
}) => {
  const code = "const all = input; return { out: all.a + all.more };";
  await gateway.call("workflow.save", {
    definition: { name: "Drawn", nodes: [codeNode("n", ["a"], ["out"], code)] },
  });
  await open("/workflows/drawn");
  const { button, card, field, inspector, outcome, tryWith } = editorIn(page);
  await card("n").click();
  await field("Name of input 1").fill("b");
  await button("Add an input").click();
  await page.keyboard.type("more");
  await expect(inspector.getByText("The code calls it")).toHaveText(["The code calls it a"]);
  await tryWith({ b: "x", more: "y" });
  await expect(outcome).toContainText('"out": "xy"');
});

test("a condition that a rename cannot follow is a fault", async ({ page, gateway, open }) => {
  const nodes = [codeNode("from", [], ["a"], "return { a: 'x' };"), codeNode("to", [], [], "")];
  const edges = [edgeOf("from", "to", { condition: '"a" in output' })];
  await gateway.call("workflow.save", { definition: { name: "Drawn", nodes, edges } });
  await open("/workflows/drawn");
  const { button, card, field, save } = editorIn(page);
  await card("from").click();
  await field("Name of output 1").fill("b");
  await expect(button("Faults 1")).toBeVisible();
  await save();
  expect(JSON.parse(savedText(gateway, "drawn"))).toHaveProperty(
    "edges.0.data.condition",
    'The output "a" is now "b". Mend the condition, and delete this line.\n"a" in output',
  );
});
