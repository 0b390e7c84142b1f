// Allowing a call along with similar ones.

import { join } from "node:path";

import type { Page } from "@playwright/test";

import { type Gateway, tool } from "./support/gateway";
import { hold, waitingIds, write } from "./support/held";
import { expect, expectAccessible, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

const offers = (page: Page) =>
  page.getByRole("group", { name: "Allow this call and similar ones" }).getByRole("button");
const standingOf = async (gateway: Gateway) =>
  (await gateway.call("approval.standing", {})).standing;

/** A session whose folder is that of the source `files`, or one inside it. */
async function startSession(gateway: Gateway, project = "project") {
  await gateway.addFiles();
  const settings = { toolsets: "ALL" as const };
  const { token } = await gateway.call("client.add", { name: "coder", settings });
  return gateway.startSession(token ?? "", project);
}

test("one key allows a folder, the queue follows, and it can be revoked", async ({
  page,
  gateway,
  open,
}) => {
  const { agent, folder } = await startSession(gateway);
  const first = await hold(agent, write("one.md"));
  await hold(agent, write("docs/two.md"));
  const protectedFile = await hold(agent, write(".github/workflows/ci.yml"));
  await open(`/approvals/${first}`);
  await expect(offers(page).first()).toContainText(`Writes by files inside ${folder}`);
  await expect(offers(page).first()).toContainText("30 days");
  await expect(offers(page).last()).toContainText(/for this session\s8 hours at most/);
  await expect(offers(page).first()).toBeEnabled();
  await expectAccessible(page);
  await page.keyboard.press("1");

  await expect(page.getByRole("article")).toContainText("ci.yml");
  await expect(page.getByRole("list", { name: "Approvals" }).getByRole("link")).toHaveCount(1);
  await expect(offers(page)).toHaveCount(0);
  expect(await waitingIds(gateway)).toEqual([protectedFile]);

  await open(`/approvals/history/${first}`);
  await expect(page.getByRole("article")).toContainText("similar calls (same folder), by admin");
  await expect(page.getByRole("link", { name: "one.md" })).toContainText("same folder");

  await open("/approvals/standing");
  const row = page.getByRole("row", { name: "Similar calls" });
  await expect(row).toContainText("in 30 days");
  await expect(row).not.toContainText("write_file");
  await row.getByRole("button", { name: "Writes by files" }).click();
  await expect(page.getByRole("dialog")).toContainText(`inside ${folder}, except`);
  await page.keyboard.press("Escape");
  await row.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByText("No standing approvals")).toBeVisible();
});

test("digits in a note, in a number or without an offer decide nothing", async ({
  page,
  gateway,
  open,
}) => {
  const { agent } = await startSession(gateway);
  const id = await hold(agent, write("one.md"));
  await page.clock.install();
  await open(`/approvals/${id}`);
  for (const text of ["12", "1 more", "v2", "1a", "a1", "9"]) {
    await expect(offers(page).first()).toBeEnabled();
    await page.keyboard.type(text);
    await page.clock.runFor(5000);
  }
  await page.keyboard.type("n1");
  await page.clock.runFor(5000);
  await expect(page.getByRole("textbox", { name: "Note" })).toHaveValue("1");
  await page.reload();
  await expect(offers(page).first()).toBeEnabled();
  expect(await waitingIds(gateway)).toEqual([id]);
});

test("a click allows recipients, each with a standing approval", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("mail", [
    tool("send", "write", { annotations: { destructiveHint: false, openWorldHint: false } }),
  ]);
  const agent = await gateway.addAgent("coder");
  const send = { name: "mail__send", arguments: { to: ["ops@example.com", "team@example.com"] } };
  await open(`/approvals/${await hold(agent, send)}`);
  await offers(page).filter({ hasText: "mail.send to ops@example.com, team@example.com" }).click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  const scopes = (await standingOf(gateway)).map(({ answer }) => answer.scope);
  expect(scopes).toEqual(["recipient", "recipient"]);
});

test("a session's scope leaves the Standing page with its session", async ({
  page,
  gateway,
  open,
}) => {
  const { agent } = await startSession(gateway);
  await open(`/approvals/${await hold(agent, write("one.md"))}`);
  await offers(page).last().click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  await open("/approvals/standing");
  await expect(page.getByRole("row", { name: "for this session" })).toContainText("at the latest");
  await agent.close();
  await expect(page.getByText("No standing approvals")).toBeVisible();
});

test("a long folder wraps on a phone", async ({ page, gateway, open }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  const { agent, folder } = await startSession(gateway, join("project", "unbroken".repeat(12)));
  await open(`/approvals/${await hold(agent, write(join(folder, "one.md")))}`);
  await expect(offers(page).first()).toContainText(folder);
  const overflow = await offers(page)
    .first()
    .evaluate((it) => it.scrollWidth - it.clientWidth);
  expect(overflow).toBe(0);
  await expect(offers(page).first()).toBeInViewport({ ratio: 1 });
  await expect(page.getByRole("button", { name: "Deny" })).toBeInViewport({ ratio: 1 });
});
