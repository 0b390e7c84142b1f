import { expect, test } from "./support/test";

test("the first page leads through a source, a client and a first call", async ({
  page,
  gateway,
  open,
}) => {
  await open("/");
  const next = page.locator("[aria-current=step]");
  await next.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Folder" }).click();
  await page.getByLabel("Name").fill("files");
  await page.getByRole("textbox", { name: "Folder" }).fill(gateway.folder);
  await page.keyboard.press("Enter");

  await next.getByRole("button", { name: "Add a client" }).click();
  await page.getByLabel("Name").fill("coder");
  await page.keyboard.press("Enter");
  const snippet = await page.getByRole("group", { name: "Config" }).innerText();
  expect(snippet).toContain(`"url": "${gateway.url}/mcp"`);
  await page.getByRole("button", { name: "Done" }).click();
  await expect(next).toContainText("Listening for a call");

  const agent = await gateway.connect(/Bearer (\w+)/.exec(snippet)?.[1] ?? "");
  await agent.callTool({ name: "files__list_files" });
  await expect(page.getByText("coder called files.list_files")).toBeVisible();
  await open("/");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Approvals");
});
