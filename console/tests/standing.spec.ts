// Standing approvals, the history, and lists of more than a page.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import type { Locator } from "@playwright/test";

import { type Gateway, tool } from "./support/gateway";
import { addFilesystemServer, hold, waitingIds, write } from "./support/held";
import { expect, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

test.beforeEach(({ gateway }) => gateway.addFiles());

/** Python is used for its SQLite, which Node.js 20 lacks. */
function runSql(gateway: Gateway, sql: string) {
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 30).executescript(sys.argv[2])";
  execFileSync("python3", ["-c", script, join(gateway.home, "state.db"), sql]);
}

test("a tool that is allowed for a time takes its other calls along, as one row", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("send", "write")]);
  const agent = await gateway.addAgent("coder");
  const send = (path: string) => ({ name: "app__send", arguments: { path } });
  for (const path of ["one", "two"]) await hold(agent, send(path));
  const guarded = await hold(agent, send("app/.env"));
  await open("/approvals");
  const allow = page.getByRole("button", { name: "Allow tool for 1 h" });
  await expect(page.getByText("also allows 2 other waiting calls, unless a guard")).toBeVisible();
  await allow.click();
  await expect(page.getByRole("group", { name: "At stake" })).toBeVisible();
  expect(await waitingIds(gateway)).toEqual([guarded]);
  await allow.click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();

  await page.getByRole("link", { name: "Standing" }).click();
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByText("No standing approvals")).toBeVisible();
  for (const path of ["one", "two", "three"]) await hold(agent, send(path));
});

test("a second tap on Revoke does not hit the row that moves up", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder");
  for (const path of ["one.md", "two.md", "three.md"]) {
    const id = await hold(agent, write(path));
    await gateway.call("approval.resolve", { id, decision: "allow-always" });
  }
  await page.clock.install();
  await open("/approvals/standing");
  const revoke = page.getByRole("button", { name: "Revoke" });
  await revoke.first().click({ trial: true });
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 1000);
  const { x = 0, y = 0 } = (await revoke.first().boundingBox()) ?? {};
  await page.mouse.dblclick(x + 9, y + 9);
  await expect.poll(() => page.clock.runFor(10).then(() => revoke.count())).toBeLessThan(3);
  await page.mouse.click(x + 9, y + 9);
  await page.clock.resume();
  await page.reload();
  await expect(page.getByRole("rowgroup").getByRole("row")).toHaveText([/two\.md/, /three\.md/]);
});

test("an allowed call that fails is not said to have run", async ({ page, gateway, open }) => {
  await addFilesystemServer(gateway);
  const agent = await gateway.addAgent("coder");
  const move = { name: "fs__move_file", arguments: { source: "none", destination: "other" } };
  const id = await hold(agent, move);
  await gateway.call("approval.resolve", { id, decision: "allow-once" });
  expect((await agent.callTool(move)).isError).toBe(true);
  await open("/approvals/history");
  await expect(page.getByRole("article")).toContainText("Failed");
  await expect(page.getByRole("list", { name: "Approvals" })).toContainText("Failed");
});

test("a link shows its approval, whatever its state", async ({ page, gateway, open }) => {
  const agent = await gateway.addAgent("coder");
  await hold(agent, write("one.md"));
  const id = await hold(agent, write("two.md"));
  await open("/activity?kind=call");
  await page.getByRole("button", { name: "two.md" }).click();
  await page.getByRole("link", { name: id }).click();
  const article = page.getByRole("article");
  await expect(article).toContainText(/Waiting.*two\.md/);
  await open(`/approvals/history/${id}`);
  await expect(article).toContainText(/Waiting.*two\.md/);

  await gateway.call("approval.resolve", { id, decision: "deny" });
  await open(`/approvals/${id}`);
  await expect(article).toContainText(/Denied.*two\.md/);
  await open("/approvals/history/gone");
  await expect(article).toContainText("This approval is not here");
});

async function scrollTo(scroller: Locator, text: string) {
  await expect(async () => {
    await scroller.evaluate((it) => it.scrollTo(0, it.scrollHeight));
    await expect(scroller).toContainText(text, { timeout: 200 });
  }).toPass({ intervals: [50] });
}

test("lists of more than 1,000 are counted, and read 250 at a time", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder");
  const id = await hold(agent, write("first.md"));
  await gateway.call("approval.resolve", { id, decision: "allow-always" });
  await hold(agent, write("first.md", "again"));
  const copies = "WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n + 1 FROM c WHERE n < 1100)";
  const body = "replace(replace(body, id, id || n), 'first.md', 'copy' || n || '.md')";
  runSql(
    gateway,
    `${copies} INSERT INTO approvals SELECT id || n, revision, id || n, client, state, open,
       created_at_ms, changed_at_ms, expires_at_ms, ${body}, subject FROM c, approvals ORDER BY n;
     ${copies} INSERT INTO standing SELECT id || n, n, client, expires_at_ms, ${body}
       FROM c, standing ORDER BY n`,
  );

  await open("/approvals");
  await expect(page).toHaveTitle(/^\(1,?101\) /);
  await expect(page.getByRole("navigation", { name: "Views" })).toHaveText(
    /Waiting1,?101Standing1,?101/,
  );
  const queue = page.getByRole("list", { name: "Approvals" }).locator("..");
  await scrollTo(queue, "copy1100.md");
  await open("/approvals/history");
  await expect(page.getByText("Older calls are in Activity")).toBeVisible();
  await scrollTo(queue, "first.md");
  await open("/approvals/standing");
  await expect(page.getByRole("table")).toHaveAttribute("aria-rowcount", "251");
  await scrollTo(page.getByRole("table"), "copy1100.md");
});
