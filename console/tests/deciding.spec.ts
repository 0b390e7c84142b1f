// No key press or tap decides what was not read, and no note is lost.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Page } from "@playwright/test";

import { hold, waitingIds, write } from "./support/held";
import { expect, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const noteOf = (page: Page) => page.getByRole("textbox", { name: "Note" });
const isReady = (page: Page) => expect(button(page, "Allow once")).toBeEnabled();

/** Lets every timer of the page run out, and then waits for what they may have sent. */
async function settle(page: Page) {
  await page.clock.runFor(5000);
  await page.reload();
  await expect(page.getByRole("article")).toBeVisible();
}

let agent: Client;
let [one, two] = ["", ""];
test.beforeEach(async ({ page, gateway, open }) => {
  await gateway.addFiles();
  agent = await gateway.addAgent("coder");
  [one, two] = [await hold(agent, write("one.md")), await hold(agent, write("two.md"))];
  await page.clock.install();
  await open(`/approvals/${one}`);
  await isReady(page);
});

test("a note outlasts a decision elsewhere, and can be used for the next call", async ({
  page,
  gateway,
}) => {
  await page.keyboard.type("nnot ");
  await gateway.call("approval.resolve", { id: one, decision: "deny" });
  await expect(page.getByRole("article")).toContainText("Denied by admin");
  await page.keyboard.type("in this project", { delay: 60 });
  await page.keyboard.press("Enter");
  await expect(noteOf(page)).toHaveValue("not in this project");
  await expect(page.getByText("your note was not sent")).toBeVisible();
  expect(await waitingIds(gateway)).toEqual([two]);

  await button(page, "Use for the next call").click();
  await expect(page.getByRole("article")).toContainText("two.md");
  await button(page, "Deny").click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  await expect(page.getByText("Not sent")).toHaveCount(0);
  expect(JSON.stringify(await agent.callTool(write("two.md")))).toContain("not in this project");
});

test("a note outlasts its call's expiry", async ({ page, gateway, open }) => {
  const { toml } = await gateway.call("config.get", {});
  await gateway.call("config.set", { toml: toml.replace("hold_", "expire_minutes = 0.1\nhold_") });
  await open(`/approvals/${await hold(agent, write("three.md"))}`);
  await noteOf(page).fill("not ");
  await expect(page.getByRole("article")).toContainText("Expired");
  await page.keyboard.type("this, kat\n");
  await expect(noteOf(page)).toHaveValue("not this, kat");
  expect(await waitingIds(gateway)).toEqual([one, two]);
});

test("a note outlasts a reload and a link, and is shown if it was never sent", async ({
  page,
  gateway,
}) => {
  await noteOf(page).fill("ask Ben");
  await page.getByRole("link", { name: "two.md" }).click();
  await expect(noteOf(page)).toHaveValue("");
  await page.reload();
  await page.getByRole("link", { name: "one.md" }).click();
  await expect(noteOf(page)).toHaveValue("ask Ben");

  await page.getByRole("link", { name: "two.md" }).click();
  await gateway.call("approval.resolve", { id: one, decision: "deny" });
  const unsent = page.getByRole("list", { name: "Unsent notes" });
  await expect(unsent).toHaveText("Not sent: ask Ben");
  await button(page, "Discard the note").click();
  await expect(unsent).toBeEmpty();
});

test("text that starts with a shortcut's letter decides nothing", async ({ page, gateway }) => {
  const texts = [
    "ask first",
    "Stop that",
    "this, no",
    "don't",
    "a typo",
    "just ask",
    "knot",
    "jas",
  ];
  for (const text of texts) {
    // A paused clock makes every gap between keys exactly this long.
    await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
    for (const key of `${text}\n`) {
      await page.keyboard.type(key);
      await page.clock.runFor(300);
    }
    await page.clock.resume();
  }
  await settle(page);
  expect(await waitingIds(gateway)).toEqual([one, two]);
});

test("text that goes on after Enter does not decide the next call", async ({ page, gateway }) => {
  await noteOf(page).fill("no.");
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await page.keyboard.press("Enter");
  const next = page.getByRole("article").filter({ hasText: "two.md" });
  await expect.poll(() => page.clock.runFor(10).then(() => next.count())).toBe(1);
  for (const key of "add") {
    await page.keyboard.type(key);
    await page.clock.runFor(300);
  }
  await page.clock.resume();
  await settle(page);
  expect(await waitingIds(gateway)).toEqual([two]);
});

test("a click takes a key back", async ({ page, gateway }) => {
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await page.keyboard.press("a");
  await page.getByRole("article").getByRole("heading").first().click({ force: true });
  await page.clock.resume();
  await settle(page);
  expect(await waitingIds(gateway)).toEqual([one, two]);
});

test("the spaces of a text do not press the button that has the focus", async ({
  page,
  gateway,
}) => {
  await button(page, "Allow once").focus();
  await page.keyboard.type("use b\n");
  await settle(page);
  expect(await waitingIds(gateway)).toEqual([one, two]);
});

test("a key that is pressed twice decides one call", async ({ page, gateway }) => {
  await page.keyboard.type("aa");
  await expect(page.getByRole("article")).toContainText("two.md");
  await settle(page);
  expect(await waitingIds(gateway)).toEqual([two]);
});

test("a row that has just moved takes no tap", async ({ page, gateway }) => {
  const three = await hold(agent, write("three.md"));
  const row = (name: string) => page.getByRole("link", { name });
  await expect(row("three.md")).toBeVisible();
  const aim = await row("two.md").boundingBox();
  // Without timers nothing is rendered, so the clock goes on in steps of less than a glance.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await gateway.call("approval.resolve", { id: two, decision: "deny" });
  await expect.poll(() => page.clock.runFor(10).then(() => row("two.md").count())).toBe(0);
  await page.mouse.click((aim?.x ?? 0) + 20, (aim?.y ?? 0) + 20);
  await page.clock.resume();
  await settle(page);
  await expect(page).toHaveURL(new RegExp(one));
  await row("three.md").click();
  await expect(page).toHaveURL(new RegExp(three));
});

test("buttons that have just moved take no tap", async ({ page }) => {
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await page.setViewportSize({ width: 900, height: 800 });
  await expect(button(page, "Allow once")).toBeDisabled();
  await page.clock.resume();
  await isReady(page);
});
