// Changes to toolsets and clients say whom they affect, and none is lost or made twice.

import {
  addToolset,
  affected,
  button,
  choose,
  custom,
  granting,
  save,
  toggle,
  toolsOf,
} from "./support/access";
import { expect, test, withhold } from "./support/test";

test.beforeEach(({ gateway }) => gateway.addFiles());

test("keeping both changes to a toolset grants nothing again that was revoked", async ({
  page,
  gateway,
  open,
}) => {
  const id = await addToolset(gateway, "Docs", "files.read_file", "files.write_file");
  const agent = await gateway.addAgent("coder", { toolsets: [id] });
  await open(`/toolsets/${id}`);
  await page.getByLabel("New pattern").fill("files.*");
  await button(page, "Add").click();
  await toggle(page, "files.edit_file").click();
  await gateway.call("toolset.update", { id, patch: { tools: granting("files.read_file") } });
  await expect(page.getByRole("list", { name: "Their changes" })).toHaveText(
    "No longer grants files.write_file",
  );
  await button(page, "Keep both").click();
  await save(page, "Docs");
  expect(await toolsOf(agent)).toEqual([
    "files__list_files",
    "files__read_file",
    "files__search_files",
  ]);
});

test("two operators' changes to a client are both kept, and the stricter where they clash", async ({
  page,
  gateway,
  open,
}) => {
  const [a, b] = [await addToolset(gateway, "A, or so"), await addToolset(gateway, "B")];
  await gateway.addAgent("coder", { toolsets: ["builtin-full"] });
  await open("/clients/coder");
  await page.getByRole("checkbox", { name: "Full Access" }).click();
  await page.getByRole("radio", { name: "Approve all" }).click();
  await page.getByLabel("Never offer", { exact: true }).selectOption("A, or so");
  const patch = { toolsets: ["builtin-full", "Minimal"], denylist: ["B"], approval: "reject_all" };
  await gateway.call("client.update", { name: "coder", patch });
  await expect(page.getByRole("list", { name: "Their changes" }).getByRole("listitem")).toHaveText([
    "Toolsets: added Minimal",
    "Approvals: Ask a person → Reject all",
    "Never offer: added B",
  ]);
  await button(page, "Keep both").click();
  await expect(affected(page)).toContainText("coder loses 2 tools, with the toolset Full Access");
  await save(page, "coder");
  const [client] = (await gateway.call("client.list", {})).clients;
  expect(client?.settings).toEqual({
    toolsets: ["builtin-minimal"],
    denylist: [a, b],
    approval: "reject_all",
  });
});

test("a save that crosses another's on the way does not bring Full Access back", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addAgent("coder", { toolsets: ["builtin-full"] });
  const release = await withhold(page, /^(?!.*policy\.impact).*"client\.update"/);
  await open("/clients/coder");
  await page.getByRole("checkbox", { name: "Minimal" }).click();
  await button(page, "Save").click();
  await gateway.call("client.update", { name: "coder", patch: { toolsets: [] } });
  release();
  await button(page, "Keep both").click();
  await save(page, "coder");
  expect((await gateway.call("client.list", {})).clients[0]?.toolsetIds).toEqual([
    "builtin-minimal",
  ]);
});

test("deleting a toolset names who loses and who gains, and an emptied limit can be cleared", async ({
  page,
  gateway,
  open,
}) => {
  const id = await addToolset(gateway, "Writes", "write-files");
  const planner = await gateway.addAgent("planner", { toolsets: "ALL", denylist: [id] });
  const limited = await gateway.addAgent("coder", { toolsets: "ALL", allowlist: [id] });
  expect(await toolsOf(planner)).toEqual([]);
  await open("/toolsets");
  await choose(page, "Writes", "Duplicate");
  await expect(affected(page)).toContainText("planner gains 2 tools");
  await button(page, "Cancel").click();
  await choose(page, "Writes", "Delete");
  await expect(affected(page).getByRole("listitem")).toHaveText([
    /^planner gains 5 tools/,
    /^coder loses 2 tools/,
  ]);
  await button(page, "Delete").click();
  await expect(page.getByText("Deleted Writes")).toBeVisible();
  expect([(await toolsOf(planner)).length, await toolsOf(limited)]).toEqual([5, []]);

  await open("/clients/coder?view=tools");
  await expect(page.getByText("Its “Offer only” is empty")).toBeVisible();
  await page.getByRole("link", { name: "See its access" }).click();
  await button(page, "Clear this limit").click();
  await save(page, "coder");
  expect(await toolsOf(limited)).toHaveLength(5);
});

test("Replace is previewed, and importing a toolset again brings its grants back", async ({
  page,
  gateway,
  open,
}) => {
  await addToolset(gateway, "Docs", "read-docs");
  const agent = await gateway.addAgent("coder", { toolsets: ["Docs"] });
  const document = await gateway.call("toolset.export", {});
  await open("/toolsets");
  await button(page, "Import").click();
  await page.getByLabel("JSON").fill('{"version": 1, "toolsets": []}');
  await page.getByRole("radio", { name: "Replace" }).click();
  await expect(affected(page)).toContainText("coder loses 2 tools, with the toolset Docs");
  await page.getByRole("dialog").getByRole("button", { name: "Import" }).click();
  await expect(page.getByText("1 deleted")).toBeVisible();
  expect(await toolsOf(agent)).toEqual([]);

  await gateway.call("toolset.import", { document });
  expect(await toolsOf(agent)).toHaveLength(2);
});

test("adding anonymous says what it opens, before and after, and removing a client what ends", async ({
  page,
  open,
}) => {
  await open("/clients");
  await button(page, "Add a client").click();
  await page.getByLabel("Name").fill("anonymous");
  await expect(page.getByRole("dialog")).toContainText("any program or user");
  await expect(affected(page)).toContainText("anonymous gains 3 tools");
  await button(page, "Add without a token").click();
  await expect(page.getByRole("dialog", { name: "Connect anonymous" })).toContainText(
    "needs no token",
  );
  await button(page, "Done").click();

  await open("/clients/anonymous");
  await choose(page, "anonymous", "Remove");
  await expect(affected(page)).toContainText("anonymous loses 3 tools");
});

test("drafts survive a reload, and the removal of what they change", async ({
  page,
  gateway,
  open,
}) => {
  page.on("dialog", (dialog) => void dialog.accept());
  const id = await addToolset(gateway, "Docs", "read-docs");
  await gateway.addAgent("coder", { toolsets: [] });
  const leave = async (route: string) => {
    await page.getByRole("link", { name: "Rules" }).click();
    await button(page, "Keep as a draft").click();
    await open(route);
  };
  await open("/toolsets/new");
  await page.getByLabel("Name").fill("Fresh");
  await page.getByLabel("New pattern").fill("files.l*");
  await page.reload();
  await expect(page.getByLabel("Name")).toHaveValue("Fresh");
  await expect(page.getByLabel("New pattern")).toHaveValue("files.l*");

  await leave(`/toolsets/${id}`);
  await toggle(page, "files.edit_file").click();
  await gateway.call("toolset.delete", { id });
  await page.reload();
  await expect(page.getByText("Someone else has deleted this toolset")).toBeVisible();
  await expect(toggle(page, "files.edit_file")).toBeChecked();

  await leave("/clients/coder");
  await page.getByRole("checkbox", { name: "Standard" }).click();
  await page.reload();
  await expect(page.getByRole("checkbox", { name: "Standard" })).toBeChecked();
  await gateway.call("client.remove", { name: "coder" });
  await expect(page.getByRole("list", { name: "Your changes" })).toHaveText(
    "Toolsets: added Standard",
  );

  await open("/clients");
  await button(page, "Add a client").click();
  await page.getByLabel("Name").fill("half-typed");
  await page.reload();
  await expect(page.getByLabel("Name")).toHaveValue("half-typed");
});

test("a double click creates one toolset and one copy", async ({ page, gateway, open }) => {
  await open("/toolsets/builtin-minimal");
  await button(page, "Duplicate to edit").dblclick();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Minimal (Copy)");
  await open("/toolsets/new");
  await page.getByLabel("Name").fill("One");
  await button(page, "Create").dblclick();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("One");
  expect((await custom(gateway)).map(({ name }) => name)).toEqual(["Minimal (Copy)", "One"]);
});

test("a token stays on screen through a stray click or key", async ({ page, gateway, open }) => {
  await gateway.addAgent("coder");
  await open("/clients/coder");
  await choose(page, "coder", "Issue a new token");
  await button(page, "Issue a new token").dblclick();
  const token = page.getByRole("group", { name: "Token" });
  await expect(token).toBeVisible();
  await page.mouse.click(5, 5);
  await page.keyboard.press("Escape");
  await expect(page.getByText("Copy the token first")).toBeVisible();
  await gateway.connect(await token.innerText());
  await button(page, "Done").click();
  await expect(token).toHaveCount(0);
});

test("a new toolset names who gains by it, and one that is never offered says so", async ({
  page,
  gateway,
  open,
}) => {
  const id = await addToolset(gateway, "Writes", "write-files");
  await gateway.addAgent("planner", { toolsets: "ALL", denylist: [id] });
  const coder = await gateway.addAgent("coder", { toolsets: [id], approval: "approve_all" });
  await coder.callTool({ name: "files__write_file", arguments: { path: "a.md", content: "" } });

  await open("/toolsets/new");
  await toggle(page, "files.write_file").click();
  await expect(affected(page)).toContainText("planner gains 1 tool");
  await button(page, "Discard").click();

  await open("/clients/coder?view=suggestion");
  await button(page, "Use this toolset").click();
  await expect(affected(page)).toContainText("planner gains 1 tool");
  await button(page, "Cancel").click();

  await open(`/toolsets/${id}`);
  await expect(page.getByText("Never offered to planner")).toBeVisible();
});

test("flips that come faster than the gateway answers all count", async ({
  page,
  gateway,
  open,
}) => {
  const id = await addToolset(gateway, "Files", "files.*");
  const coder = await gateway.addAgent("coder", { toolsets: [id] });
  const release = await withhold(page, /toolset\.preview.*"enabled":false/);
  await open(`/toolsets/${id}`);
  for (const name of ["edit_file", "write_file", "read_file", "read_file"])
    await toggle(page, `files.${name}`).click({ force: true });
  release();
  await save(page, "Files");
  expect(await toolsOf(coder)).toEqual([
    "files__list_files",
    "files__read_file",
    "files__search_files",
  ]);
});

test("a source that is off shows how much of it is granted, and a change to that is named", async ({
  page,
  gateway,
  open,
}) => {
  const id = await addToolset(gateway, "Reads", "files.read_file");
  await gateway.addAgent("coder", { toolsets: [id] });
  await gateway.call("source.update", { name: "files", patch: { enabled: false } });
  await open(`/toolsets/${id}`);
  await expect(toggle(page, "All of files")).toHaveAttribute("data-partly");
  await toggle(page, "All of files").click();
  await expect(affected(page)).toContainText("coder loses tools that files may offer later");
  await toggle(page, "All of files").click();
  await expect(affected(page)).toContainText("coder gains tools that files may offer later");
});

test("a pattern's hint counts what it withholds, and knows an advertised name", async ({
  page,
  open,
}) => {
  await open("/toolsets/new");
  const pattern = page.getByLabel("New pattern");
  await page.getByLabel("Grant or withhold").selectOption("Withhold");
  await pattern.fill("files.{read");
  await expect(pattern).toHaveAccessibleDescription("Matches 5 tools");
  await pattern.fill("files__write_file");
  await expect(pattern).toHaveAccessibleDescription(/Did you mean files\.write_file/);
});

test("an import that changes what new clients get says so first", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.call("toolset.setDefault", { id: "builtin-full" });
  const document = await gateway.call("toolset.export", {});
  await gateway.call("toolset.setDefault", { id: "builtin-minimal" });
  await open("/toolsets");
  await button(page, "Import").click();
  await page.getByLabel("JSON").fill(JSON.stringify(document));
  await expect(page.getByRole("dialog")).toContainText(/New clients get\s*Full Access/);
});
