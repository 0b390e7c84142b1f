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

  await page.getByLabel("Filter by tool").fill("write");
  await expect(rows).toHaveCount(1);
  await page.reload();
  await rows.getByRole("button").click();
  await expect(page.getByRole("dialog")).toContainText("approval mode is reject_all");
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
