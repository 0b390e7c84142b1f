import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { tool } from "./support/gateway";
import { write } from "./support/held";
import { expect, test, withhold } from "./support/test";

async function press(page: Page, key: string) {
  await expect(page.getByRole("button", { name: "Allow once" })).toBeEnabled();
  // A key that closely follows another is text.
  await page.waitForTimeout(700);
  await page.keyboard.press(key);
}

test.beforeEach(({ gateway }) => gateway.addFiles());

test("a held write is approved with one key, and lands on disk", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder");
  await open("/approvals");
  await expect(page.getByText("Nothing is waiting")).toBeVisible();

  const call = agent.callTool(write("notes.md"));
  await expect(page.getByRole("group", { name: "Diff" })).toContainText("+hello");
  await expect(page).toHaveTitle("(1) Approvals · toolcrib");
  expect(existsSync(join(gateway.folder, "notes.md"))).toBe(false);

  await press(page, "a");
  expect((await call).isError).toBeFalsy();
  expect(readFileSync(join(gateway.folder, "notes.md"), "utf8")).toBe("hello\n");
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  await expect(page).toHaveTitle("Approvals · toolcrib");
});

test("a decision moves on only with a fresh list, though its event comes late", async ({
  page,
  gateway,
  open,
}) => {
  const events: (() => void)[] = [];
  const lists: (() => void)[] = [];
  let isHolding = false;
  await page.routeWebSocket(/\/ws$/, (socket) => {
    const server = socket.connectToServer();
    const relay =
      (to: typeof socket, word: string, held: typeof lists) => (frame: string | Buffer) => {
        if (isHolding && String(frame).includes(word)) held.push(() => to.send(frame));
        else to.send(frame);
      };
    socket.onMessage(relay(server, '"approval.list"', lists));
    server.onMessage(relay(socket, '"approval.changed"', events));
  });
  const agent = await gateway.addAgent("coder");
  await open("/approvals");
  const call = agent.callTool(write("notes.md"));
  await expect(page.getByRole("button", { name: "Allow once" })).toBeEnabled();

  isHolding = true;
  await page.keyboard.press("a");
  await call;
  await expect.poll(() => lists.length > 0 && events.length > 0).toBe(true);
  const asked = lists.length;
  for (const send of events) send();
  await expect.poll(() => lists.length).toBeGreaterThan(asked);
  expect(await page.getByText("Allowed files.write_file once").count()).toBe(0);

  isHolding = false;
  for (const send of lists) send();
  await expect(page.getByText("Allowed files.write_file once")).toBeVisible();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
});

test("a diff shows its note, and not its file names as changes", async ({
  page,
  gateway,
  open,
}) => {
  writeFileSync(join(gateway.folder, "query.sql"), "\ufeff-- old\n", "utf16le");
  const call = (await gateway.addAgent("coder")).callTool(write("query.sql", "++ new\n"));
  await open("/approvals");
  await expect(page.getByRole("group", { name: "Diff" }).locator("pre > span")).toHaveText([
    /^\[The encoding changes from UTF-16/,
    /^@@/,
    "1--- old",
    "1+++ new",
  ]);
  await press(page, "d");
  await call;
});

test("a call that arrives does not call back a person who is leaving", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder");
  await open("/approvals");
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route(/ActivityPage.*\.js$/, (route) => released.then(() => route.continue()));
  await page.getByRole("link", { name: "Activity" }).click();

  const call = agent.callTool(write("notes.md"));
  await expect(page).toHaveTitle(/^\(1\) /);
  release();
  await expect(page.getByRole("heading", { name: "Activity" })).toBeVisible();
  await open("/approvals");
  await press(page, "d");
  await call;
});

test("a decision does not call back a person who is leaving", async ({ page, gateway, open }) => {
  const release = await withhold(page, /"approval\.resolve"/);
  const call = (await gateway.addAgent("coder")).callTool(write("notes.md"));
  await open("/approvals");
  await page.getByRole("button", { name: "Deny" }).click();
  await page.getByRole("link", { name: "Activity" }).click();
  release();
  await call;
  await expect(page.getByText("Denied files.write_file")).toBeVisible();
  await expect(page.getByRole("heading", { name: "Activity" })).toBeVisible();
  await expect(page).toHaveURL(/activity$/);
});

test("a denial's note reaches the agent", async ({ page, gateway, open }) => {
  const call = (await gateway.addAgent("coder")).callTool(write("notes.md"));
  await open("/approvals");
  await press(page, "n");
  await page.keyboard.type("Ask about docs first");
  await page.keyboard.press("Enter");
  expect(JSON.stringify(await call)).toContain("Ask about docs first");
  expect(existsSync(join(gateway.folder, "notes.md"))).toBe(false);
});

test("a tool is allowed for a time, until that is revoked", async ({ page, gateway, open }) => {
  const agent = await gateway.addAgent("coder");
  const first = agent.callTool(write("one.md"));
  await open("/approvals");
  await press(page, "t");
  await first;
  expect((await agent.callTool(write("two.md"))).isError).toBeFalsy();

  await page.getByRole("link", { name: "Standing" }).click();
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByText("No standing approvals")).toBeVisible();
  expect((await gateway.call("approval.standing", {})).standing).toEqual([]);
});

test.describe("after the hold has run out", () => {
  test.use({ config: "hold_seconds = 0.01" });

  test("a person who is looking elsewhere is notified, and a click leads to the call", async ({
    page,
    gateway,
    open,
  }) => {
    // A headless browser shows no notification, so this stands in for one that is clicked.
    await page.addInitScript(() => {
      document.hasFocus = () => false;
      class Clicked {
        static permission = "granted";
        onclick?: () => void;
        constructor(title: string) {
          document.body.dataset.notified = title;
          setTimeout(() => this.onclick?.());
        }
        close = () => undefined;
      }
      Object.assign(window, { Notification: Clicked });
    });
    await open("/rules");
    await (await gateway.addAgent("coder")).callTool(write("notes.md"));
    await expect(page.locator("body")).toHaveAttribute("data-notified", "coder asks for approval");
    await expect(page.getByRole("article")).toContainText("notes.md");
  });

  test("a decision moves on to the next call, and J and K move between them", async ({
    page,
    gateway,
    open,
  }) => {
    const agent = await gateway.addAgent("coder");
    for (const path of ["one.md", "two.md", "three.md"]) await agent.callTool(write(path));
    await open("/approvals");
    await expect(page.getByRole("article")).toContainText("one.md");
    for (const [key, shown] of [
      ["j", "two.md"],
      ["d", "three.md"],
      ["k", "one.md"],
    ] as const) {
      await press(page, key);
      await expect(page.getByRole("article")).toContainText(shown);
    }
    await expect(page).toHaveTitle("(2) Approvals · toolcrib");
  });

  test("the result's link asks who is there, then shows the call on a phone", async ({
    page,
    gateway,
  }) => {
    const agent = await gateway.addAgent("coder");
    const pending = JSON.stringify(await agent.callTool(write("notes.md")));
    await page.setViewportSize({ width: 390, height: 780 });
    await page.goto(/http:\S+#\/approvals\/\w+/.exec(pending)?.[0] ?? "");
    await page.getByLabel("Operator token").fill(gateway.signInLink());
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByRole("button", { name: "Always allow" }).click();
    await expect(page.getByText("Nothing is waiting")).toBeVisible();
    expect((await agent.callTool(write("notes.md"))).isError).toBeFalsy();
  });

  test("another operator's decision does not slide the next call under the keys", async ({
    page,
    gateway,
    open,
  }) => {
    const agent = await gateway.addAgent("coder");
    await agent.callTool(write("one.md"));
    await agent.callTool(write("two.md"));
    await open("/approvals");
    await expect(page.getByRole("article")).toContainText("one.md");

    const { approvals } = await gateway.call("approval.list", {});
    await gateway.call("approval.resolve", { id: approvals[0]?.id ?? "", decision: "deny" });
    await expect(page.getByRole("article")).toContainText("Denied by admin");
    await expect(page.getByRole("button", { name: "Allow once" })).toHaveCount(0);
  });

  test("arguments are shown with every digit and every hidden character", async ({
    page,
    gateway,
    open,
  }) => {
    await gateway.addUpstream("bank", [tool("pay", "unknown")]);
    await gateway.addAgent("coder");
    const sent = '{"to": 12345678901234567890123, "memo": "a\u202eb<script>", "__proto__": 7}';
    gateway.run([
      "api",
      "tool.call",
      `{"client": "coder", "tool": "bank.pay", "arguments": ${sent}}`,
    ]);
    await open("/approvals");
    const shown = page.getByRole("group", { name: "Arguments" });
    await expect(shown).toContainText('"to": 12345678901234567890123');
    await expect(shown).toContainText('"memo": "a\\u202eb<script>"');
    await expect(shown).toContainText('"__proto__": 7');
  });
});
