// What the log says of a rule before it is saved, and the rules that it suggests.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Page } from "@playwright/test";

import { type Gateway, tool } from "./support/gateway";
import { hold, write } from "./support/held";
import { expect, expectAccessible, test, withhold } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const replay = (page: Page) => page.getByRole("group", { name: "Replay" });
const rulesOf = async (gateway: Gateway) => (await gateway.call("rule.list", {})).rules;

let agent: Client;
const look = (text: string) => agent.callTool({ name: "app__look", arguments: { text } });

test.beforeEach(async ({ gateway }) => {
  await gateway.addUpstream("app", [tool("look", "read")]);
  agent = await gateway.addAgent("coder");
  for (const text of ["one", "two", "three"]) await look(text);
});

async function startRule(page: Page) {
  await button(page, "New rule").click();
  await page.getByLabel("Tools").fill("app.look");
}

test("a rule is replayed before it is added, changed and removed", async ({ page, open }) => {
  await open("/rules");
  await startRule(page);
  await expect(replay(page)).toContainText("3 would newly ask");
  await page.getByLabel("Condition").fill("args.text ==");
  await expect(replay(page)).toContainText("Mend the rule");
  await page.getByLabel("Condition").fill('args.text == "two"');
  await expect(replay(page)).toContainText(/1 would newly ask\s*2 unchanged/);
  await expect(replay(page).getByRole("listitem")).toContainText("app.look by coder");
  await expectAccessible(page);
  await button(page, "Example").click();
  await expect(page.getByRole("dialog")).toContainText("two");
  await page.keyboard.press("Escape");
  await button(page, "Save").click();

  await button(page, "Edit rule 1").click();
  await page.getByRole("radio", { name: "Block" }).click();
  await expect(replay(page)).toContainText("1 would newly be blocked");
  await button(page, "Cancel").click();

  await button(page, "Remove rule 1").click();
  await expect(replay(page)).toContainText("1 would newly run");
  await expect(button(page, "Cancel")).toBeFocused();
});

test("a call whose arguments were cut is unknown, not unchanged", async ({ page, open }) => {
  await look("long ".repeat(40_000));
  await open("/rules");
  await startRule(page);
  await page.getByLabel("Condition").fill('args.text == "none"');
  await expect(replay(page)).toContainText(/1 unknown\s*3 unchanged/);
});

test("one replay runs at a time, and an old one is never shown", async ({ page, open }) => {
  const asked: { sinceMs?: number }[] = [];
  let answer = () => {};
  await page.routeWebSocket(/\/ws$/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((frame) => {
      const { method, params } = JSON.parse(String(frame)) as { method: string; params: object };
      if (method !== "rule.replay") server.send(frame);
      else {
        asked.push(params);
        answer = () => server.send(frame);
      }
    });
  });
  await page.clock.install();
  await open("/rules");
  await startRule(page);
  await expect.poll(() => asked.length).toBe(1);
  expect((Date.now() - (asked[0]?.sinceMs ?? 0)) / 86_400_000).toBeCloseTo(7, 1);
  for (const text of ["one", "two", "none"]) {
    await page.getByLabel("Condition").fill(`args.text == "${text}"`);
    await page.clock.runFor(1000);
  }
  expect(asked).toHaveLength(1);
  answer();
  await expect.poll(() => asked.length).toBe(2);
  await expect(replay(page)).toContainText("Replaying");
  answer();
  await expect(replay(page)).toContainText("No change for the 3 logged calls");

  await page.getByLabel("Period").selectOption("Whole log");
  expect(await replay(page).textContent()).toContain("Replaying");
  await expect.poll(() => asked.length).toBe(3);
  expect(asked[2]?.sinceMs).toBeUndefined();
});

test("a slow replay does not hold up a save", async ({ page, open }) => {
  await withhold(page, /rule\.(replay|suggest)/);
  await open("/rules");
  await startRule(page);
  await expect(replay(page)).toContainText("Replaying");
  await button(page, "Save").click();
  await expect(page.getByText("Saved the rule")).toBeVisible();
});

test("nor does one that fails", async ({ page, open }) => {
  await page.routeWebSocket(/\/ws$/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((frame) => server.send(String(frame).replace("againstCurrent", "unheardOf")));
  });
  await open("/rules");
  await startRule(page);
  await expect(replay(page)).toContainText("could not be replayed");
  await button(page, "Save").click();
  await expect(page.getByText("Saved the rule")).toBeVisible();
});

test("a suggestion opens in the editor, with its replay", async ({ page, gateway, open }) => {
  await gateway.addFiles();
  for (const name of ["a", "b", "c", "d"]) {
    const call = write(`docs/${name}.md`);
    await gateway.call("approval.resolve", { id: await hold(agent, call), decision: "allow-once" });
    await agent.callTool(call);
  }
  const [suggestion] = (await gateway.call("rule.suggest", {})).suggestions;
  await open("/rules");
  const suggestions = page.getByRole("list", { name: "Suggestions" });
  await expect(suggestions).toContainText("Would have saved 4 questions");
  await expectAccessible(page);
  await button(page, "Review").click();
  await expect(page.getByLabel("Condition")).toHaveValue(suggestion?.rule.when ?? "");
  await expect(page.getByLabel("Condition")).toHaveAccessibleDescription(/is_protected\(path\)/);
  await expect(replay(page)).toContainText(/\d would newly run/);
  expect(await rulesOf(gateway)).toEqual([]);
  await button(page, "Save").click();
  await expect(button(page, "Edit rule 1")).toBeVisible();
  expect(await rulesOf(gateway)).toEqual([suggestion?.rule]);
  await expect(suggestions).toHaveCount(0);
});
