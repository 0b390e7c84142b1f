// What a slow gateway must not cost: forms neither guess at its answers nor drop a person's edits.

import type { Page } from "@playwright/test";

import { save } from "./support/access";
import { editorIn } from "./support/editor";
import { expect, test, withhold } from "./support/test";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const writing = (page: Page) => page.getByRole("switch", { name: "files.write_file" });

let toolset = "";
test.beforeEach(async ({ gateway }) => {
  await gateway.addFiles();
  const tools = [{ toolId: "files.write_file", enabled: true }];
  const { id } = (await gateway.call("toolset.create", { name: "Mine", tools })).toolset;
  await gateway.addAgent("coder", { toolsets: [id] });
  toolset = `/toolsets/${id}`;
});

test("no pattern can be added beside entries that are not shown", async ({ page, open }) => {
  await withhold(page, /"tool\.list"/);
  await open(toolset);
  await expect(page.getByRole("status", { name: "Size" })).toContainText("≈");
  await expect(page.getByLabel("New pattern")).toHaveCount(0);
});

test("no tool is shown as off before the patterns' reach is known", async ({ page, open }) => {
  await withhold(page, /"toolset\.preview"/);
  await open("/toolsets/builtin-full");
  await expect(page.getByRole("status", { name: "Size" })).toContainText("of 5 tools");
  await expect(page.getByRole("switch")).toHaveCount(0);
});

test("a flip waits for the reach of a new pattern, and so holds against it", async ({
  page,
  gateway,
  open,
}) => {
  const release = await withhold(page, /"toolset\.preview".*"files\.\*"/);
  await open(toolset);
  await expect(writing(page)).toBeChecked();
  await page.getByLabel("New pattern").fill("files.*");
  await button(page, "Add").click();
  await writing(page).press("Space");
  await expect(writing(page)).toBeFocused();
  await expect(button(page, "Save")).toBeDisabled();
  release();
  await save(page, "Mine");
  const { tools } = await gateway.call("tool.list", { client: "coder" });
  expect(tools.map(({ name }) => name)).toEqual([
    "files__edit_file",
    "files__list_files",
    "files__read_file",
    "files__search_files",
  ]);
});

test("a toolset is not deleted before its users are known", async ({ page, open }) => {
  const release = await withhold(page, /"policy\.impact"/);
  await open(toolset);
  await button(page, "Actions for Mine").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await expect(button(page, "Delete")).toBeDisabled();
  await expect(page.getByRole("dialog")).not.toContainText("No client");
  release();
  await expect(page.getByRole("dialog")).toContainText("coder loses 1 tool");
  await expect(button(page, "Delete")).toBeEnabled();
});

test("a tool node's arguments wait for their types", async ({ page, gateway, open }) => {
  const data = { title: "Write", tool: "files.write_file", arguments: { path: "a.txt" } };
  const nodes = [{ id: "write", type: "tool", position: { x: 0, y: 0 }, data }];
  await gateway.call("workflow.save", { definition: { name: "Note", nodes, edges: [] } });
  await withhold(page, /"tool\.list"/);
  await open("/workflows/note");
  await editorIn(page).card("Write").click();
  await expect(page.getByText("A caller cannot change a fixed argument")).toBeVisible();
  await expect(page.getByLabel("Source of path")).toHaveCount(0);
});

test("a form takes no edit while it is saved", async ({ page, open }) => {
  await withhold(page, /"id":"\d+","method":"(toolset|client|source|rule)\.(update|add)"/);
  const forms = [
    { route: toolset, field: page.getByLabel("Description") },
    { route: "/clients/coder", field: page.getByRole("radio", { name: /^Dynamic/ }) },
    { route: "/sources/files?view=settings", field: page.getByRole("textbox", { name: "Folder" }) },
    { route: "/rules", opener: "New rule", field: page.getByRole("textbox", { name: "Tools" }) },
    { route: "/clients", opener: "Add a client", field: page.getByLabel("Name") },
  ];
  page.on("dialog", (leaving) => void leaving.accept());
  for (const { route, opener, field } of forms) {
    await open(route);
    if (opener) await button(page, opener).click();
    await (route === "/clients/coder" ? field.click() : field.fill("other"));
    await page.getByRole("button", { name: /^(Save|Add and show the token)$/ }).click();
    await expect(field, route).toBeDisabled();
    await page.reload();
  }
});

test("a refused form gives the focus back", async ({ page, open }) => {
  const release = await withhold(page, /"client\.add"/);
  await open("/clients");
  await button(page, "Add a client").click();
  await page.getByLabel("Name").fill("coder");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Name")).not.toBeFocused();
  release();
  await expect(page.getByRole("alert")).toHaveCount(1);
  await expect(page.getByLabel("Name")).toBeFocused();
});
