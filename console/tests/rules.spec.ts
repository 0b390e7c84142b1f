import { expect, test } from "./support/test";

test("a rule's error shows in place, and the rule is tried before it is saved", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  await gateway.addAgent("coder");
  await open("/rules");
  const verdict = page.getByRole("status", { name: "Verdict" });
  await page.getByLabel("Tool", { exact: true }).fill("files.write_file");
  await page.getByLabel("Arguments").fill('{"path": "docs/a.md", "content": ""}');
  await expect(verdict).toContainText("It would wait for a person");

  await page.getByRole("button", { name: "New rule" }).click();
  await page.getByRole("radio", { name: "Allow" }).click();
  await page.getByLabel("Tools").fill("files.{write,edit}_file");
  const condition = page.getByLabel("Condition");
  await condition.fill("within(args.path,");
  await expect(condition).toHaveAccessibleDescription(/does not compile/);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("form", { name: "Rule" }).getByRole("alert")).toBeVisible();
  await expect(condition).toHaveValue("within(args.path,");

  await condition.fill('within(args.path, "docs")');
  await expect(verdict).toContainText("It would run");
  expect((await gateway.call("rule.list", {})).rules).toEqual([]);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("button", { name: "Edit rule 1" })).toBeVisible();
  expect((await gateway.call("rule.list", {})).rules).toEqual([
    { tools: ["files.{write,edit}_file"], when: 'within(args.path, "docs")', then: "allow" },
  ]);
});

test("an edit follows its rule when someone removes an earlier one", async ({
  page,
  gateway,
  open,
}) => {
  for (const id of ["a.*", "b.*", "c.*"])
    await gateway.call("rule.add", { rule: { tools: [id], then: "ask" } });
  await open("/rules");
  await page.getByRole("button", { name: "Edit rule 2" }).click();
  await page.getByRole("radio", { name: "Block" }).click();
  await gateway.call("rule.remove", { number: 1 });
  await expect(page.getByRole("heading", { name: "Rule 1" })).toBeVisible();
  await page.getByRole("button", { name: "Save" }).click();

  await expect(page.getByText("Saved the rule")).toBeVisible();
  await page.getByRole("button", { name: "Remove rule 2" }).click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await expect(page.getByText("Removed the rule")).toBeVisible();
  expect((await gateway.call("rule.list", {})).rules).toEqual([{ tools: ["b.*"], then: "block" }]);
});

test("slips in names are told while typing, and again after saving", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  await gateway.addAgent("coder");
  await open("/rules");
  await page.getByRole("button", { name: "New rule" }).click();
  const warnings = page.getByRole("status", { name: "Warnings" });
  await page.getByLabel("Tools").fill("files.wrte_file");
  await expect(warnings).toContainText(
    /files\.wrte_file, which matches no tool.*files\.write_file/,
  );
  await page.getByLabel("Tools").fill("files.write_file");
  await page.getByLabel("Condition").fill('args.pth == "a"');
  await expect(warnings).toContainText(/argument pth, which none of its tools has.*path/);

  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved the rule, with 1 warning")).toBeVisible();
  await expect(page.getByRole("form", { name: "Rule" })).toHaveCount(0);
  await expect(warnings).toContainText("argument pth");

  await page.getByRole("button", { name: "Edit rule 1" }).click();
  await page.getByLabel("Condition").fill("");
  await page.getByLabel("Clients").fill("codr");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("form", { name: "Rule" })).toHaveCount(0);
  await expect(warnings).toContainText(/codr, which matches no client.*coder/);
  await expect(warnings).not.toContainText("pth");
});

test("a malformed glob is a fault in its field", async ({ page, open }) => {
  await open("/rules");
  await page.getByRole("button", { name: "New rule" }).click();
  const [tools, clients] = [page.getByLabel("Tools"), page.getByLabel("Clients")];
  await tools.fill("git.[push");
  await expect(tools).toHaveAttribute("aria-invalid", "true");
  await expect(tools).toHaveAccessibleDescription(/git\.\[push/);
  await tools.fill("*");
  await clients.fill("ci-{a");
  await expect(clients).toHaveAttribute("aria-invalid", "true");
  await expect(tools).toHaveAttribute("aria-invalid", "false");
});
