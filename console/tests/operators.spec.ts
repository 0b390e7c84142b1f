import type { Page } from "@playwright/test";

import { expect, test } from "./support/test";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function takeToken(page: Page) {
  const token = await page.getByRole("group", { name: "Token" }).innerText();
  await button(page, "Done").click();
  return token.trim();
}

async function choose(page: Page, operator: string, action: string) {
  await button(page, `Actions for ${operator}`).click();
  await page.getByRole("menuitem", { name: action }).click();
  await button(page, action).click();
}

test("an operator is added, given a new token and removed", async ({ page, gateway, open }) => {
  await open("/operators");
  await button(page, "Add an operator").click();
  await page.getByLabel("Name").fill("bo");
  await button(page, "Add").dblclick();
  const first = await takeToken(page);
  await expect(page.getByRole("row", { name: "bo" })).toContainText("Approve");
  expect(gateway.run(["approvals", "--json"], first)).toContain("approvals");
  expect(() => gateway.run(["client", "list"], first)).toThrow(/missing scope/);

  await choose(page, "bo", "Issue a new token");
  const second = await takeToken(page);
  expect(() => gateway.run(["approvals"], first)).toThrow();
  expect(gateway.run(["approvals", "--json"], second)).toContain("approvals");

  await choose(page, "bo", "Remove");
  await expect(page.getByText("No other operators yet")).toBeVisible();
  expect(() => gateway.run(["approvals"], second)).toThrow();
});

test("a new token for oneself is shown, and one stays signed in", async ({ page, gateway }) => {
  const { token } = await gateway.call("operator.add", { name: "bo", scopes: ["operator.admin"] });
  await page.goto(`${gateway.url}/#/operators`);
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await page.goto(gateway.signInLink(token));
  await choose(page, "bo", "Issue a new token");
  const next = await takeToken(page);
  expect(gateway.run(["operator", "list"], next)).toContain("bo");

  await gateway.call("operator.add", { name: "later", scopes: ["operator.read"] });
  await expect(page.getByRole("row", { name: "later" })).toBeVisible();
  await choose(page, "bo", "Remove");
  await expect(page.getByText("Your session has ended")).toBeVisible();
});

test("a phone reaches the page through the account's menu", async ({ page, open }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await open("/rules");
  await button(page, "Account of admin").click();
  await page.getByRole("menuitem", { name: "Operators" }).click();
  await expect(page.getByText("No other operators yet")).toBeVisible();
});
