// The console's rows of `docs/reference/limits.md`, each at its value and one above.

import type { Locator, WebSocketRoute } from "@playwright/test";

import { isFull, nextBefore, PERIODS } from "~/pages/activity/reach";
import { begin, record, redo, undo } from "~/pages/workflows/model/timeline";

import { editorIn, GREETING } from "./support/editor";
import { tool } from "./support/gateway";
import { expect, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

/** `n0001`, `n0002` and so on, which sort as they count. */
const names = (count: number) =>
  Array.from({ length: count }, (_, index) => `n${String(index + 1).padStart(4, "0")}`);

/** Of `count` lines, 1,000 are shown, and the one beyond them on request. */
async function expectLines(block: Locator, count: 1000 | 1001, last: string | RegExp) {
  const lines = block.locator("pre > span");
  await expect(lines).toHaveCount(1000);
  if (count > 1000) {
    await block.getByText("1 more line").getByRole("button", { name: "Show more" }).click();
    await expect(lines).toHaveCount(count);
  }
  await expect(lines.last()).toHaveText(last);
  await expect(block.locator("button")).toHaveCount(0);
}

test("a diff and JSON show 1,000 lines, and the rest on request", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addFiles();
  await gateway.addUpstream("app", [tool("send", "write")]);
  const agent = await gateway.addAgent("coder");
  const openHeld = async (name: string, args: Record<string, unknown>, label: string) => {
    await agent.callTool({ name, arguments: args });
    const { approvals } = await gateway.call("approval.list", {});
    await open(`/approvals/${approvals.at(-1)?.id}`);
    return page.getByRole("group", { name: label });
  };
  for (const count of [1000, 1001] as const) {
    // The hunk's header is a line, and so is each of the JSON's four brackets.
    const content = `${names(count - 2).join("\n")}\nlast\n`;
    const diff = await openHeld("files__write_file", { path: "long.md", content }, "Diff");
    await expectLines(diff, count, /\+last$/);
    const json = await openHeld("app__send", { to: names(count - 4) }, "Arguments");
    await expectLines(json, count, "}");
  }
});

test("a log shows 1,000 lines, and the rest on request", async ({ page, gateway, open }) => {
  // A trace keeps only 1,000 entries of a node, so these lines are one entry.
  const code = 'console.log("line\\n".repeat(count - 1) + `last of ${count}`);\nreturn {};';
  const data = { title: "Talk", code, spec: { inputs: [{ name: "count", type: "number" }] } };
  const nodes = [{ id: "talk", type: "code", data }];
  await gateway.call("workflow.save", { definition: { name: "Chatty", nodes, edges: [] } });
  await open("/workflows/chatty");
  const { button, outcome } = editorIn(page);
  await button("Test").click();
  for (const count of [1000, 1001] as const) {
    await page.getByRole("form", { name: "Test arguments" }).getByLabel("count").fill(`${count}`);
    await button("Run").click();
    await page.getByRole("list", { name: "Steps" }).getByText("Talk").click();
    await expectLines(outcome.getByRole("group", { name: "Logs" }), count, `last of ${count}`);
  }
});

test("the matrix shows 6 clients, and the rest on request", async ({ page, gateway, open }) => {
  await gateway.addFiles();
  for (const name of names(6))
    await gateway.call("client.add", { name, settings: { toolsets: ["builtin-minimal"] } });
  await open("/clients?view=matrix");
  const headers = page.getByRole("columnheader");
  const write = page.getByRole("row", { name: "write_file" });
  const next = page.getByRole("button", { name: "Next clients" });
  await expect(headers).toHaveText(["Tool", "Effect", ...names(6)]);
  await expect(next).toHaveCount(0);

  await gateway.call("client.add", { name: "seventh", settings: { toolsets: "ALL" } });
  await expect(page.getByText("Clients 1–6 of 7")).toBeVisible();
  await expect(headers).toHaveText(["Tool", "Effect", ...names(6)]);
  await next.click();
  await expect(headers).toHaveText(["Tool", "Effect", "seventh"]);
  await expect(write).toContainText("ask");
  await expect(next).toBeDisabled();
  await page.getByRole("button", { name: "Previous clients" }).click();
  await expect(write.getByRole("img", { name: "not granted" })).toHaveCount(6);
});

test("25 changed tools are shown, and the rest once those are accepted", async ({
  page,
  gateway,
  open,
}) => {
  const described = (description: string) =>
    names(26).map((name) => tool(name, "read", { description }));
  await gateway.addUpstream("app", described("Looks"));
  gateway.upstream("app", described("Looks closely"));
  await gateway.call("source.restart", { name: "app" });
  await open("/sources/app?view=review");
  const diffs = page.getByRole("group", { name: "Changes to" });
  await expect(page.getByText("26 tools to review")).toBeVisible();
  await expect(diffs).toHaveCount(25);

  await page.getByRole("button", { name: "Accept these 25" }).click();
  await expect(diffs).toHaveCount(1);
  await expect(diffs).toHaveAccessibleName("Changes to app.n0026");
  expect((await gateway.call("source.review", { name: "app" })).changes).toHaveLength(1);
});

test("the editor's picker shows 100 tools, and the rest by searching", async ({
  page,
  gateway,
  open,
}) => {
  const tools = names(100).map((name) => tool(name, "read"));
  await gateway.addUpstream("app", [...tools, tool("odd", "read")]);
  await gateway.call("workflow.save", { definition: GREETING });
  await open("/workflows/greeting");
  const { button, inspector } = editorIn(page);
  await button("Declare a tool").click();
  const picker = page.getByRole("dialog");
  const options = picker.getByRole("option");
  await expect(picker).toHaveAccessibleDescription("101 tools. These are the first 100.");
  await expect(options).toHaveCount(100);
  await expect(picker).not.toContainText("app.odd");

  await picker.getByRole("combobox").fill("app.n0");
  await expect(picker).toHaveAccessibleDescription("100 tools");
  await expect(options).toHaveCount(100);
  await picker.getByRole("combobox").fill("odd");
  await options.filter({ hasText: "app.odd" }).click();
  await expect(picker).toHaveCount(0);
  await expect(inspector).toContainText("app.odd");
});

test("a tool's form has 100 fields, and the rest are given as JSON", async ({
  page,
  gateway,
  open,
}) => {
  const properties = Object.fromEntries(names(101).map((name) => [name, { type: "string" }]));
  await gateway.addUpstream("app", [
    tool("look", "read", { inputSchema: { type: "object", properties } }),
  ]);
  await gateway.addAgent("coder");
  await open("/sources/app");
  await page.getByRole("button", { name: "look" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("n0100").fill("form");
  await expect(dialog.getByRole("textbox")).toHaveCount(100);
  await expect(dialog.getByLabel("n0101")).toHaveCount(0);

  await dialog.getByRole("radio", { name: "JSON" }).click();
  const json = dialog.getByLabel("Arguments");
  await json.fill((await json.inputValue()).replace("}", ', "n0101": "json" }'));
  await dialog.getByRole("button", { name: "Run" }).click();
  await expect(dialog.getByRole("group", { name: "Result" })).toContainText(
    '{"n0100":"form","n0101":"json"}',
  );
});

test("200 steps are undone, and an older one is dropped", () => {
  for (const steps of [200, 201]) {
    let timeline = begin(0);
    for (let step = 1; step <= steps; step++) timeline = record(timeline, step);
    for (let step = 1; step <= 200; step++) {
      timeline = undo(timeline);
      expect(timeline.present).toBe(steps - step);
    }
    expect(undo(timeline)).toBe(timeline);
    for (let step = 1; step <= 200; step++) timeline = redo(timeline);
    expect(timeline.present).toBe(steps);
  }
});

test("Activity reads 400 pages of 250 records, over at most a year", () => {
  const page = Array.from({ length: 250 }, (_, index) => ({ id: 250 - index }));
  expect([nextBefore(page, 399), isFull(399 * 250)]).toEqual([1, false]);
  expect([nextBefore(page, 400), isFull(400 * 250)]).toEqual([undefined, true]);
  expect([nextBefore(page.slice(1), 1), isFull(99_999)]).toEqual([undefined, false]);
  expect(Math.max(...Object.values(PERIODS).map((it) => it.spanMs))).toBe(365 * 86_400_000);
});

test("a socket that is silent for 70 seconds is given up", async ({ page, open }) => {
  let line: { socket: WebSocketRoute; server: WebSocketRoute } | undefined;
  await page.routeWebSocket(/\/ws$/, (socket) => {
    line = { socket, server: socket.connectToServer() };
  });
  await page.clock.install();
  await open("/activity");
  await expect(page.getByRole("heading", { name: "Activity" })).toBeVisible();
  line?.server.onMessage(() => {});
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 30_000);
  // The last frame is one that the console answers, which shows that it has arrived.
  await new Promise<void>((resolve) => {
    line?.socket.onMessage((frame) => String(frame).includes('"connect"') && resolve());
    line?.socket.send(JSON.stringify({ type: "event", event: "connect.challenge" }));
  });

  const notice = page.getByText("Reconnecting");
  await page.clock.runFor(69_999);
  expect(await notice.count()).toBe(0);
  await page.clock.runFor(1);
  await expect(notice).toBeVisible();
});
