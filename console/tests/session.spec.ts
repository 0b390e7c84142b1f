import type { Scope } from "~/api/schema";

import { ADMIN_TOKEN, type Gateway } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

async function linkFor(gateway: Gateway, scope: Scope) {
  const { token } = await gateway.call("operator.add", { name: "bo", scopes: [scope] });
  return gateway.run(["console"], token);
}

test("a link leaves the address bar, and does not work again after signing out", async ({
  page,
  gateway,
  open,
}) => {
  const link = gateway.signInLink();
  await page.goto(link);
  await expect(page.getByRole("heading", { name: "Connect your first agent" })).toBeVisible();
  await open("/rules");
  await page.goBack();
  await expect(page).toHaveURL(`${gateway.url}/#/start`);
  expect(await page.context().cookies()).toEqual([]);

  await page.getByRole("button", { name: "Account of admin" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await page.goto(link);
  await expect(page.getByText("That link was used already")).toBeVisible();
  await expectAccessible(page);
});

test("a pasted token signs in, and is not kept", async ({ page, gateway }) => {
  await page.goto(`${gateway.url}/#/rules`);
  await page.getByLabel("Operator token").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByText("not an operator's token")).toBeVisible();
  await page.getByLabel("Operator token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await expect(page.getByText("No rules yet")).toBeVisible();
  expect(JSON.stringify(await page.context().storageState())).not.toContain(ADMIN_TOKEN);
});

test("an approver sees only approvals, until their token is revoked", async ({ page, gateway }) => {
  await page.goto(await linkFor(gateway, "operator.approvals"));
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  await expect(page.getByRole("navigation", { name: "Pages" })).toHaveText("Approvals");
  await page.goto(`${gateway.url}/#/sources`);
  await expect(page.getByText("Your scopes do not cover this page")).toBeVisible();

  await gateway.call("operator.remove", { name: "bo" });
  await expect(page.getByText("Your session has ended")).toBeVisible();
});

test("a reader is offered no control that changes anything", async ({ page, gateway }) => {
  await gateway.addFiles();
  await gateway.addAgent("coder");
  await gateway.call("rule.add", { rule: { tools: ["*"], then: "ask" } });
  await page.goto(await linkFor(gateway, "operator.read"));
  await expect(page.getByRole("heading", { name: "Activity" })).toBeVisible();
  await expect(page.getByRole("link", { name: "Approvals" })).toHaveCount(0);
  for (const [route, text, buttons] of [
    ["/toolsets", "Full Access", ["Export"]],
    ["/clients", "Ask a person", []],
    ["/clients/coder", "Now and in future", []],
    ["/sources", "Ready", []],
    ["/sources/files?view=settings", "Safeguards", []],
    ["/rules", "for every client", ["Set a folder"]],
    ["/secrets", "No secrets yet", []],
  ] as const) {
    await page.goto(`${gateway.url}/#${route}`);
    await expect(page.getByText(text)).toBeVisible();
    await expect(page.getByRole("main").getByRole("button")).toHaveText(buttons);
    await expect(page.getByRole("checkbox", { disabled: false })).toHaveCount(0);
  }
});

test("what changed while the gateway was away shows once it is back", async ({
  page,
  gateway,
  open,
}) => {
  await open("/clients");
  await expect(page.getByText("No clients yet")).toBeVisible();
  await gateway.stop();
  gateway.run(["client", "add", "meanwhile"]);
  await gateway.start();
  await expect(page.getByRole("link", { name: "meanwhile" })).toBeVisible();
});

test("a page that is first opened while the gateway is away shows once it is back", async ({
  page,
  gateway,
  open,
}) => {
  await open("/clients");
  await gateway.stop();
  await expect(page.getByText("Reconnecting to the gateway")).toBeVisible();
  await page.getByRole("link", { name: "Rules" }).click();
  await expect(page.getByRole("status", { name: "Loading" })).toBeVisible();
  await gateway.start();
  await expect(page.getByText("No rules yet")).toBeVisible();
});

test("so does one whose code was on its way when the gateway went", async ({
  page,
  gateway,
  open,
}) => {
  await open("/clients");
  await page.route(/RulesPage.*js$/, (route) => route.abort());
  await page.getByRole("link", { name: "Rules" }).click();
  await expect(page.getByText("This page could not be shown")).toBeVisible();
  await page.unrouteAll();
  await gateway.stop();
  await expect(page.getByText("Reconnecting to the gateway")).toBeVisible();
  await gateway.start();
  await expect(page.getByText("No rules yet")).toBeVisible();
});

test.describe("a sign-in link leads to the approval that was asked for", () => {
  test.use({ config: "hold_seconds = 0" });

  for (const where of ["that tab", "a new tab"]) {
    test(`in ${where}`, async ({ page, context, gateway }) => {
      await gateway.addFiles();
      const agent = await gateway.addAgent("coder");
      for (const path of ["first.md", "second.md"])
        await agent.callTool({ name: "files__write_file", arguments: { path, content: path } });
      const { approvals } = await gateway.call("approval.list", {});
      const wanted = `${gateway.url}/#/approvals/${approvals[1]?.id ?? ""}`;
      await page.goto(wanted);
      await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();

      const tab = where === "that tab" ? page : await context.newPage();
      await tab.goto(gateway.signInLink());
      await expect(tab.getByRole("group", { name: "Diff" })).toContainText("second.md");
      await expect(tab).toHaveURL(wanted);
    });
  }
});
