import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { Provider } from "../../e2e/harness/provider";
import { test as base, expect, expectAccessible } from "./support/test";

const ACCOUNTS = {
  ana: { email: "ana@example.com", groups: ["engineering", "approvers"] },
  bo: { email: "bo@example.com", groups: ["engineering", "approvers", "auditors"] },
  cy: { email: "cy@example.com", groups: ["engineering"] },
};

const test = base.extend<{ provider: Provider }>({
  config: "self_approval = false\n",
  provider: [
    async ({ gateway }, use) => {
      const provider = await Provider.start(ACCOUNTS);
      const client = await provider.register({
        redirect_uris: [`${gateway.url}/session/callback`],
      });
      gateway.peers.push(provider.issuer);
      await gateway.restartWith(`
        [identity]
        issuer = "${provider.issuer}"
        subject_claim = "email"
        [identity.console]
        client_id = "${client.client_id}"
        client_secret = "${client.client_secret ?? ""}"
        [[identity.operators]]
        claims = { groups = "approvers" }
        scopes = ["operator.approvals"]
        [[identity.operators]]
        claims = { groups = "auditors" }
        scopes = ["operator.read"]
        [clients.engineers]
        claims = { groups = "engineering" }
        toolsets = "ALL"
      `);
      await use(provider);
      await provider.close();
    },
    { auto: true },
  ],
});

const leave = (page: Page) => page.getByRole("button", { name: "Continue with 127.0.0.1" }).click();

async function logIn(page: Page, account: string) {
  await page.getByLabel("Account", { exact: true }).fill(account);
  await page.keyboard.press("Enter");
}

test("people sign in at the provider, and allow each other's calls but not their own", async ({
  page,
  gateway,
  provider,
}) => {
  await gateway.addFiles();
  const token = provider.sign({ ...ACCOUNTS.ana, aud: `${gateway.url}/mcp` });
  const agent = await gateway.connect(token);
  const writing = agent.callTool({
    name: "files__write_file",
    arguments: { path: "a.md", content: "Hello\n" },
  });
  await page.goto(`${gateway.url}/#/approvals`);
  await leave(page);
  await logIn(page, "ana");
  await expect(page.getByRole("navigation", { name: "Pages" })).not.toContainText("Activity");
  await expect(page.getByRole("article")).toContainText("ana@example.com via engineers asked");
  await page.getByRole("button", { name: "Allow once" }).click();
  await expect(page.getByText("someone else must allow it")).toBeVisible();

  await page.getByRole("button", { name: "Account of ana@example.com" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await page.context().clearCookies();
  await leave(page);
  await logIn(page, "bo");
  await page.getByRole("button", { name: "Allow once" }).click();
  await writing;
  expect(readFileSync(join(gateway.folder, "a.md"), "utf8")).toBe("Hello\n");

  await page.goto(`${gateway.url}/#/activity`);
  const log = page.getByRole("table", { name: "Audit log" });
  await expect(log).toContainText("bo@example.com");
  await page.getByLabel("Exact subject").fill("ana@example.com");
  await expect(log).not.toContainText("bo@example.com");
  await expect(log).toContainText("files.write_file");
  await expectAccessible(page);
  await page.goto(`${gateway.url}/#/clients/engineers`);
  await expect(page.getByText("groups has engineering")).toBeVisible();
});

test("a sign-in ends where it began, though the gateway forgot all in between", async ({
  page,
  gateway,
}) => {
  await page.goto(`${gateway.url}/#/rules`);
  await leave(page);
  await expect(page).toHaveTitle("Provider");
  await gateway.restartWith("");
  await logIn(page, "bo");
  await expect(page.getByText("No rules yet")).toBeVisible();
  await expect(page).toHaveURL(`${gateway.url}/#/rules`);
});

test("whoever is not let in is told why", async ({ page, gateway, provider }) => {
  await page.goto(gateway.url);
  for (const [account, why] of [
    ["nobody", "the identity provider refused the sign-in (access_denied)"],
    ["cy", "cy@example.com is no operator of this gateway"],
  ] as const) {
    await leave(page);
    await logIn(page, account);
    await expect(page.getByText(why)).toBeVisible();
  }
  await expectAccessible(page);

  await page.goto(`${gateway.url}/session/callback?code=a&state=b`);
  await expect(page.getByText("not begun in this tab")).toBeVisible();

  provider.isDown = true;
  await gateway.restartWith("");
  await leave(page);
  await expect(page.getByText("the identity provider cannot be reached")).toBeVisible();
});
