import { readFileSync } from "node:fs";

import { button, choose, custom, toggle } from "./support/access";
import { tool } from "./support/gateway";
import { expect, test } from "./support/test";

test.beforeEach(({ gateway }) => gateway.addFiles());

test("toolsets that are created, edited, duplicated and deleted are as left after a restart", async ({
  page,
  gateway,
  open,
}) => {
  await open("/toolsets");
  await page.getByRole("link", { name: "New toolset" }).click();
  await page.getByLabel("Name").fill("Docs");
  await toggle(page, "All of files").click();
  await toggle(page, "files.write_file").click();
  await expect(page.getByRole("status", { name: "Size" })).toContainText("4 of 5 tools");
  await button(page, "Create").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Docs");

  await toggle(page, "files.edit_file").click();
  await page.getByLabel("Description").fill("Reads only");
  await button(page, "Save").click();
  await expect(page.getByText("Saved Docs")).toBeVisible();

  await choose(page, "Docs", "Duplicate");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Docs (Copy)");
  await choose(page, "Docs (Copy)", "Make the default");
  await open("/toolsets");
  await choose(page, "Docs", "Delete");
  await button(page, "Delete").click();
  await expect(page.getByText("Deleted Docs")).toBeVisible();

  await gateway.stop();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await gateway.start();
  await expect(page.getByText("Reconnecting")).toHaveCount(0);
  await page.reload();
  const names = page.getByRole("table").getByRole("link");
  await expect(names).toHaveText(["Minimal", "Standard", "Full Access", "Docs (Copy)"]);
  await expect(page.getByRole("row", { name: "Docs (Copy)" })).toContainText("DefaultReads only");
  await names.last().click();
  await expect(page.getByRole("switch", { checked: true })).toHaveCount(3);
  await expect(toggle(page, "files.edit_file")).not.toBeChecked();
});

test("a built-in can only be duplicated", async ({ page, open }) => {
  await open("/toolsets/builtin-minimal");
  await expect(toggle(page, "files.read_file")).toBeChecked();
  await expect(toggle(page, "files.read_file")).toBeDisabled();
  await expect(button(page, "Save")).toHaveCount(0);
  await button(page, "Duplicate to edit").click();
  await expect(toggle(page, "files.read_file")).toBeEnabled();
});

test("switches make exceptions to patterns, and yield to one that withholds", async ({
  page,
  gateway,
  open,
}) => {
  await open("/toolsets/new");
  await page.getByLabel("Name").fill("Most");
  await page.getByLabel("New pattern").fill("files.*");
  await expect(page.getByText("Matches 5 tools")).toBeVisible();
  await button(page, "Add").click();
  await expect(toggle(page, "files.list_files")).toBeChecked();
  await toggle(page, "files.list_files").click();

  await page.getByLabel("New pattern").fill("write-files");
  await page.getByLabel("Grant or withhold").selectOption("Withhold");
  await button(page, "Add").click();
  await expect(toggle(page, "files.write_file")).toBeDisabled();
  await expect(page.getByRole("status", { name: "Size" })).toContainText("2 of 5 tools");
  await button(page, "Create").click();
  await expect(page.getByText("Created Most")).toBeVisible();
  expect((await custom(gateway))[0]?.tools).toEqual([
    { toolId: "files.*", enabled: true },
    { toolId: "write-files", enabled: false },
    { toolId: "files.list_files", enabled: false },
  ]);
});

test("a refused or conflicting save keeps what was typed", async ({ page, gateway, open }) => {
  const { id } = (await gateway.call("toolset.create", { name: "Mine", tools: [] })).toolset;
  await open(`/toolsets/${id}`);
  await page.getByLabel("Name").fill("minimal");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("already exists");
  await expect(page.getByLabel("Name")).toHaveValue("minimal");

  await page.getByLabel("Name").fill("Ours");
  await gateway.call("toolset.update", { id, patch: { name: "Theirs" } });
  await expect(page.getByText("Someone else has changed")).toBeVisible();
  await expect(page.getByRole("list", { name: "Their changes" })).toContainText(
    "Name: Mine → Theirs",
  );
  await expect(button(page, "Save")).toBeDisabled();
  await page.getByRole("link", { name: "Rules" }).click();
  await expect(page.getByRole("dialog")).toContainText("Leave without saving?");
  await button(page, "Cancel").click();
  expect((await custom(gateway))[0]?.name).toBe("Theirs");

  await button(page, "Keep both").click();
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Ours");
});

test("an export can be imported again", async ({ page, gateway, open }) => {
  const { toolset } = await gateway.call("toolset.create", { name: "Kept", tools: [] });
  await open("/toolsets");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Export").click(),
  ]);
  const path = await download.path();
  await gateway.call("toolset.delete", { id: toolset.id });
  await expect(page.getByRole("link", { name: "Kept" })).toHaveCount(0);

  await button(page, "Import").click();
  await page.locator("input[type=file]").setInputFiles(path);
  await expect(page.getByLabel("JSON")).toHaveValue(readFileSync(path, "utf8"));
  await page.getByRole("dialog").getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("link", { name: "Kept" })).toBeVisible();
});

test("of 1,000 tools only those in view are rendered, and all can be found and switched", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream(
    "big",
    Array.from({ length: 1000 }, (_, n) => tool(`tool_${n}`, "read")),
  );
  await open("/toolsets/new");
  await toggle(page, "All of big").click();
  await expect(page.getByRole("status", { name: "Size" })).toContainText("1,000 of 1,005 tools");
  expect(await page.getByRole("row").count()).toBeLessThan(60);

  await page.keyboard.press("/");
  await page.keyboard.type("tool_999");
  await toggle(page, "big.tool_999").click();
  await page.getByLabel("Name").fill("Big");
  await button(page, "Create").click();
  await expect(page.getByText("Created Big")).toBeVisible();
  expect((await custom(gateway))[0]?.tools).toHaveLength(999);
});
