import type { Page } from "@playwright/test";

import type { Gateway } from "./support/gateway";
import { expect, test } from "./support/test";

const rulesOf = async (gateway: Gateway) => (await gateway.call("rule.list", {})).rules;
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function addTwins(gateway: Gateway) {
  const rule = { tools: ["a.*"], then: "ask" as const };
  for (let number = 1; number <= 2; number++) await gateway.call("rule.add", { rule });
  return rule;
}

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
  await expect(verdict).toContainText("Mend the rule");
  await expect(page.getByRole("main")).not.toContainText(/params|rule\.try|when does/i);

  await condition.fill('within(args.path, "docs")');
  await expect(verdict).toContainText("It would run");
  await expect(page.getByRole("alert")).toHaveCount(0);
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

test("a rule that a command added says so, also after an edit", async ({ page, gateway, open }) => {
  await gateway.call("rule.add", { rule: { tools: ["a.*"], then: "allow", added_by: "connect" } });
  await open("/rules");
  await page.getByRole("button", { name: "Edit rule 1" }).click();
  await page.getByLabel("Reason").fill("They are harmless.");
  await page.getByRole("button", { name: "Save" }).click();

  await expect(page.getByText("Saved the rule")).toBeVisible();
  await expect(page.getByText("“They are harmless.”")).toBeVisible();
  await expect(page.getByText("Added by toolcrib connect")).toBeVisible();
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
  await expect(page.getByLabel("Tools")).toHaveAccessibleDescription(
    /files\.wrte_file ?, which matches no tool.*files\.write_file/,
  );
  await page.getByLabel("Tools").fill("files.write_file");
  await page.getByLabel("Condition").fill('args.pth == "a"');
  await expect(page.getByLabel("Condition")).toHaveAccessibleDescription(
    /argument pth ?, which none of its tools has.*path/,
  );

  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved the rule, with 1 warning")).toBeVisible();
  await expect(page.getByRole("form", { name: "Rule" })).toHaveCount(0);
  await expect(warnings).toContainText("argument pth");

  await page.getByRole("button", { name: "Edit rule 1" }).click();
  await page.getByLabel("Condition").fill("");
  await page.getByLabel("Clients").fill("codr");
  await expect(page.getByLabel("Clients")).toHaveAccessibleDescription(/no client.*coder/);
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

test("a pattern that is no regular expression is a fault in its field", async ({
  page,
  gateway,
  open,
}) => {
  await open("/rules");
  await button(page, "New rule").click();
  await page.getByLabel("Tools").fill("*");
  await page.getByLabel("Condition").fill('tool.matches("[")');
  await expect(page.getByLabel("Condition")).toHaveAccessibleDescription(/unclosed character/);
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Condition: [ is no regular expression");
  expect(await rulesOf(gateway)).toEqual([]);
});

test("of two equal rules, the chosen one is opened, changed and removed", async ({
  page,
  gateway,
  open,
}) => {
  const rule = await addTwins(gateway);
  await open("/rules");
  await button(page, "Edit rule 2").click();
  await expect(page.getByRole("heading", { name: "Rule 2" })).toBeVisible();
  await page.getByRole("radio", { name: "Block" }).click();
  await button(page, "Save").click();
  await button(page, "Remove rule 2").click();
  expect(await rulesOf(gateway)).toEqual([rule, { ...rule, then: "block" }]);

  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(/block\s*a\.\*.*no longer be refused/);
  await gateway.call("rule.remove", { number: 1 });
  await expect(dialog).toContainText("Remove rule 1?");
  await button(page, "Remove").click();
  await expect(page.getByText("No rules yet")).toBeVisible();
});

test("an edit of one of two equal rules outlasts the other's removal", async ({
  page,
  gateway,
  open,
}) => {
  const rule = await addTwins(gateway);
  await open("/rules");
  await button(page, "Edit rule 2").click();
  await page.getByRole("radio", { name: "Block" }).click();
  await gateway.call("rule.remove", { number: 1 });
  await expect(page.getByRole("heading", { name: "Rule 1" })).toBeVisible();
  await button(page, "Save").click();
  await expect(button(page, "Edit rule 1")).toBeVisible();
  expect(await rulesOf(gateway)).toEqual([{ ...rule, then: "block" }]);
});

test("someone else's change to the same rule is shown, and both are kept", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("rule.add", { rule: { tools: ["a.*"], then: "ask" } });
  await open("/rules");
  await button(page, "Edit rule 1").click();
  await page.getByLabel("Tools").fill("a.*, mine.*");
  await gateway.call("rule.update", { number: 1, rule: { tools: ["a.*", "b.*"], then: "block" } });
  const theirs = page.getByRole("list", { name: "Their changes" }).getByRole("listitem");
  await expect(theirs).toHaveText(["Outcome: ask → block", "Tools: a.* → a.*, b.*"]);
  await expect(button(page, "Save")).toBeDisabled();

  await button(page, "Keep both").click();
  await button(page, "Save").click();
  await expect(button(page, "Edit rule 1")).toBeVisible();
  expect(await rulesOf(gateway)).toEqual([{ tools: ["a.*", "b.*", "mine.*"], then: "block" }]);
});

test("two people's removals from a rule's list are both kept", async ({ page, gateway, open }) => {
  const rule = { tools: ["git.push"], then: "allow" as const };
  await gateway.call("rule.add", { rule: { ...rule, clients: ["a", "b", "c"] } });
  await open("/rules");
  await button(page, "Edit rule 1").click();
  await page.getByLabel("Clients").fill("b, c");
  await gateway.call("rule.update", { number: 1, rule: { ...rule, clients: ["a", "c"] } });
  await button(page, "Keep both").click();
  await expect(page.getByLabel("Clients")).toHaveValue("c");
});

test("a draft never lands on another rule", async ({ page, context, gateway, open }) => {
  await gateway.call("rule.add", { rule: { tools: ["git.log"], then: "ask" } });
  await gateway.call("rule.add", { rule: { tools: ["git.push"], then: "block" } });
  await open("/rules");
  const [second, third] = [await context.newPage(), await context.newPage()];
  await second.goto(page.url());
  await expect(button(second, "Edit rule 2")).toBeEnabled();
  await button(page, "Edit rule 1").click();
  await page.getByRole("radio", { name: "Allow" }).click();
  await button(second, "Edit rule 2").click();
  await third.goto(page.url());
  await expect(third.getByRole("radio", { name: "Block" })).toBeChecked();

  const { toml } = await gateway.call("config.get", {});
  await gateway.call("config.set", { toml: toml.replace("git.log", "git.reset") });
  await expect(page.getByText("Someone else has removed this rule")).toBeVisible();
  await expect(page.getByLabel("Tools")).toHaveValue("git.log");
});

test("a double click on Save adds one rule", async ({ page, gateway, open }) => {
  await open("/rules");
  await button(page, "New rule").click();
  await page.getByLabel("Tools").fill("*");
  await button(page, "Save").dblclick();
  await expect(button(page, "Edit rule 1")).toBeVisible();
  expect(await rulesOf(gateway)).toHaveLength(1);
});

test.describe("a trial", () => {
  test.use({ config: "hold_seconds = 0" });

  test("knows of standing approvals and invalid arguments, and of nothing while offline", async ({
    page,
    gateway,
    open,
  }) => {
    await gateway.addFiles();
    const agent = await gateway.addAgent("coder");
    await open("/rules");
    const verdict = page.getByRole("status", { name: "Verdict" });
    await page.getByLabel("Tool", { exact: true }).fill("files.write_file");
    await page.getByLabel("Arguments").fill('{"path": "a.md"}');
    await expect(verdict).toContainText(/It would be refused\s*Invalid arguments/);
    await page.getByLabel("Arguments").fill('{"path": "a.md", "content": ""}');
    await expect(verdict).toContainText("It would wait");

    await agent.callTool({ name: "files__write_file", arguments: { path: "b", content: "" } });
    const id = (await gateway.call("approval.list", {})).approvals[0]?.id ?? "";
    await gateway.call("approval.resolve", { id, decision: "allow-tool", forSeconds: 3600 });
    await expect(verdict).toContainText(/It would run\s*A standing approval by admin/);
    await gateway.call("approval.revoke", { id });
    await expect(verdict).toContainText("It would wait");

    await gateway.stop();
    await expect(verdict).toHaveText("No verdict, since the gateway cannot be reached.");
  });
});
