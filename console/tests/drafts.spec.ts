// What all drafts share, shown on a rule's.

import type { Page } from "@playwright/test";

import type { Gateway } from "./support/gateway";
import { expect, test } from "./support/test";

async function signOut(page: Page) {
  await page.getByRole("button", { name: /^Account of/ }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
}

const INTERRUPTIONS: Record<string, (page: Page, gateway: Gateway) => Promise<unknown>> = {
  "a reload": (page) => page.reload(),
  "a link": async (page) => {
    await page.getByRole("link", { name: "Clients" }).click();
    await page.getByRole("button", { name: "Keep as a draft" }).click();
    await page.getByRole("link", { name: "Rules" }).click();
  },
  "signing out and in": async (page, gateway) => {
    await signOut(page);
    await page.goto(gateway.signInLink());
  },
  "a sign-in in another tab": async (page, gateway) => {
    const field = await page.getByLabel("Tools").elementHandle();
    await (await page.context().newPage()).goto(gateway.signInLink());
    // The new session shows the page anew.
    await field.waitForElementState("hidden");
  },
};

test.beforeEach(async ({ page, open }) => {
  await open("/rules");
  await page.getByRole("button", { name: "New rule" }).click();
  await page.getByLabel("Tools").fill("half.typed");
});

for (const [name, interrupt] of Object.entries(INTERRUPTIONS)) {
  test(`a draft survives ${name}`, async ({ page, gateway }) => {
    await interrupt(page, gateway);
    await expect(page.getByLabel("Tools")).toHaveValue("half.typed");
    await page.getByRole("button", { name: "Save" }).click();
    await expect(page.getByRole("button", { name: "Edit rule 1" })).toBeVisible();
    await page.reload();
    await expect(page.getByRole("button", { name: "New rule" })).toBeEnabled();
  });
}

test("a draft is its operator's, in a new tab too, until it is discarded", async ({
  page,
  context,
  gateway,
}) => {
  await signOut(page);
  await page.close();
  const { token } = await gateway.call("operator.add", { name: "bo", scopes: ["operator.admin"] });
  const tab = await context.newPage();
  await tab.goto(gateway.signInLink(token));
  await expect(tab.getByText("No rules yet")).toBeVisible();

  await tab.goto(gateway.signInLink());
  await expect(tab.getByLabel("Tools")).toHaveValue("half.typed");
  await tab.getByRole("link", { name: "Clients" }).click();
  await tab.getByRole("button", { name: "Discard changes" }).click();
  await tab.getByRole("link", { name: "Rules" }).click();
  await expect(tab.getByText("No rules yet")).toBeVisible();
  expect(JSON.stringify(await context.storageState())).not.toContain("half.typed");
});
