import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { expect, test } from "./support/test";

const VALUE = "a-value-for-nobody";
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test("a missing secret is set, its source starts, and removing it names that source", async ({
  page,
  gateway,
  open,
}) => {
  const settings = { ...gateway.upstream("mail", []), env: { KEY: "${secret:mail-key}" } };
  await gateway.call("source.add", { name: "mail", settings });
  const state = async () => (await gateway.call("source.status", { name: "mail" })).source.state;
  await open("/secrets");
  const row = page.getByRole("row", { name: "mail-key" });
  await expect(row).toContainText(/No value\s*Used by mail/);

  await button(page, "Set mail-key").click();
  await page.getByLabel("Value").fill(` ${VALUE} `);
  const stored = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  expect(await stored()).not.toContain(VALUE);
  await button(page, "Store").click();
  await expect(row).not.toContainText("No value");
  await expect.poll(state).toBe("ready");
  expect(readFileSync(join(gateway.home, "secrets.toml"), "utf8")).toContain(`"${VALUE}"`);
  expect(await page.content()).not.toContain(VALUE);

  await button(page, "Remove mail-key").click();
  await expect(page.getByRole("dialog")).toContainText(/stop working.*The source mail/);
  await button(page, "Remove").click();
  await expect(row).toContainText("No value");
  await expect.poll(state).toBe("failed");
});

test("a taken name is told before it is replaced, and pasted lines stay lines", async ({
  page,
  context,
  gateway,
  open,
}) => {
  await gateway.call("secret.set", { name: "key", value: VALUE });
  await open("/secrets");
  await button(page, "Add a secret").click();
  await page.getByLabel("Name").fill("a b");
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText("first line\nsecond line\n"));
  await page.getByLabel("Value").press("ControlOrMeta+v");
  await button(page, "Store").click();
  await expect(page.getByRole("alert")).toContainText("a b cannot name a secret");

  await page.getByLabel("Name").fill("key");
  await expect(page.getByRole("dialog")).toContainText("This replaces its present value");
  await button(page, "Replace").click();
  await expect(page.getByText("Stored key")).toBeVisible();
  const file = readFileSync(join(gateway.home, "secrets.toml"), "utf8");
  expect(file).toMatch(/first line(\n|\\n)second line"/);
});

test("a value that is too short to be masked, or too long, is told", async ({ page, open }) => {
  await open("/secrets");
  await button(page, "Add a secret").click();
  await page.getByLabel("Name").fill("pin");
  const note = page.getByText("is not masked");
  await page.getByLabel("Value").fill("hunter2");
  await expect(note).toBeVisible();
  await page.getByLabel("Value").fill("hunter22");
  await expect(note).toHaveCount(0);
  await page.getByLabel("Value").fill("x".repeat(70_000));
  await button(page, "Store").click();
  await expect(page.getByRole("alert")).toHaveText("Value: is longer than 64 KiB");
});
