import { tool } from "./support/gateway";
import { hold, write } from "./support/held";
import { expect, test } from "./support/test";
import { backfill } from "./support/workshop";

test.beforeEach(({ gateway }) => gateway.addFiles());

test("calls appear as they happen, and can be filtered and opened", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder", { toolsets: "ALL", approval: "reject_all" });
  await open("/activity?kind=call");
  await expect(page.getByText("No records")).toBeVisible();
  await agent.callTool({ name: "files__list_files" });
  await agent.callTool({ name: "files__write_file", arguments: { path: "a", content: "b" } });
  const rows = page.getByRole("rowgroup").getByRole("row");
  await expect(rows).toHaveText([/write_file.*Refused/, /list_files.*OK/]);
  await expect(page.getByRole("figure", { name: "Calls" })).toContainText("2 in all 1 refused");

  await page.getByLabel("Filter by tool").fill("files__write");
  await expect(rows).toHaveCount(1);
  await page.reload();
  await rows.getByRole("button").click();
  await expect(page.getByRole("dialog")).toContainText("approval mode is to reject all");
});

test("a tool is found by any name that a client has for it", async ({ page, gateway, open }) => {
  const long = `get_${"very_".repeat(10)}long`;
  const tools = ["issues.list", "getUser", long].map((name) => tool(name, "read"));
  await gateway.addUpstream("a__b", tools);
  const agent = await gateway.addAgent("coder");
  const names = (await agent.listTools()).tools.filter(({ name }) => name.startsWith("a__b"));
  expect(names).toHaveLength(3);
  for (const { name } of names) await agent.callTool({ name });
  for (const [text, id] of [
    ["a__b__issues_list", "a__b.issues.list"],
    ["Issues.List", "a__b.issues.list"],
    ["getuser", "a__b.getUser"],
    [names.find(({ name }) => name.includes("very"))?.name, `a__b.${long}`],
  ] as const) {
    await open(`/activity?tool=${text}`);
    await expect(page.getByRole("rowgroup").getByRole("row")).toContainText([id]);
    await expect(page.getByRole("figure").first()).toContainText("1 in all");
  }
});

test("the search field follows the URL", async ({ page, open }) => {
  await open("/activity");
  const search = page.getByLabel("Filter by tool");
  await search.fill("write ");
  await expect(page).toHaveURL(/tool=write$/);
  await expect(search).toHaveValue("write ");
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(search).toHaveValue("");
  await page.goBack();
  await expect(search).toHaveValue("write");
});

test("100,000 records are read a page at a time, and stay still under the reader", async ({
  page,
  gateway,
  open,
}) => {
  backfill(gateway, 100_000);
  const agent = await gateway.addAgent("coder");
  await open("/activity?period=7d&kind=call");
  await expect(page.getByRole("figure", { name: "Calls" })).toContainText("100,000 in all");

  const log = page.getByRole("table");
  for (const rows of ["251", "501", "751"]) {
    await expect(log).toHaveAttribute("aria-rowcount", rows);
    await log.evaluate((table) => table.scrollTo(0, table.scrollHeight));
  }
  await expect(log).toContainText('{"n":99250}');
  expect(await page.getByRole("row").count()).toBeLessThan(60);

  await agent.callTool({ name: "files__list_files" });
  const news = page.getByRole("button", { name: "New records" });
  await expect(news).toBeVisible();
  await expect(log).toContainText('{"n":99250}');
  await news.click();
  await expect(page.getByRole("rowgroup").getByRole("row").first()).toContainText("list_files");
});

test.describe("the chart and the rows", () => {
  test.use({ config: "hold_seconds = 0.01" });

  test("answer the same filters", async ({ page, gateway, open }) => {
    const agent = await gateway.addAgent("coder");
    await agent.callTool({ name: "files__list_files" });
    await agent.callTool({ name: "files__read_file", arguments: { path: "none" } });
    await agent.callTool({ name: "unknown" }).catch(() => undefined);
    await gateway.call("approval.resolve", { id: await hold(agent, write("a")), decision: "deny" });
    const changes = (await gateway.call("audit.list", { kind: "admin" })).records.length;
    for (const [query, rows, rest] of [
      ["kind=call", 4, "1 refused 1 denied 1 error"],
      ["status=refused", 1, "1 refused 0 denied"],
      ["status=denied", 1, "0 refused 1 denied"],
      ["outcome=allow&kind=call", 2, "0 refused 0 denied 1 error"],
      ["kind=admin", changes, "0 refused"],
      ["period=1h", changes + 4, "1 refused"],
    ] as const) {
      await open(`/activity?${query}`);
      await expect(page.getByRole("figure").first()).toContainText(`${rows} in all ${rest}`);
      await expect(page.getByRole("rowgroup").getByRole("row")).toHaveCount(rows);
    }
  });

  test("keep to one window as it moves", async ({ page, gateway, open }) => {
    const agent = await gateway.addAgent("coder");
    await agent.callTool({ name: "files__list_files" });
    const [call] = (await gateway.call("audit.list", { kind: "call" })).records;
    const timeMs = call?.timeMs ?? 0;
    const chart = page.getByRole("figure", { name: "Calls" });
    await page.clock.install();
    // A browser's clock can be behind the gateway's.
    for (const age of [-120_000, 3_599_999]) {
      await page.clock.setFixedTime(timeMs + age);
      await open("/activity?period=1h&kind=call");
      await page.reload();
      await expect(chart).toContainText("1 in all");
      await expect(page.getByRole("rowgroup").getByRole("row")).toHaveCount(1);
    }
    await page.clock.setFixedTime(timeMs + 3_610_000);
    await page.clock.runFor(10_000);
    await expect(chart).toContainText("0 in all");
    await expect(page.getByText("No records")).toBeVisible();
  });
});
