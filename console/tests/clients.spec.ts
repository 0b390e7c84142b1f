import { expect, test, withhold } from "./support/test";

test.beforeEach(({ gateway }) => gateway.addFiles());

test("a changed grant applies at once, and shows in the client's view and the matrix", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder", { toolsets: ["builtin-minimal"] });
  await open("/clients?view=matrix");
  const write = page.getByRole("row", { name: "write_file" });
  await expect(write.getByRole("img", { name: "not granted" })).toBeVisible();

  await open("/clients/coder");
  await page.getByRole("checkbox", { name: "Standard" }).click();
  await page.getByRole("radio", { name: "Reject all" }).click();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved coder")).toBeVisible();
  expect((await agent.listTools()).tools).toHaveLength(5);

  await page.getByRole("link", { name: "View as this client" }).click();
  await expect(write).toContainText(/files__write_file.*block/s);
  await open("/clients?view=matrix");
  await expect(write).toContainText("block");
});

test("a save does not bring back what another operator took away", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addAgent("coder", { toolsets: ["builtin-full"] });
  await open("/clients/coder");
  await page.getByRole("checkbox", { name: "Minimal" }).click();
  await page.getByRole("radio", { name: "Dynamic" }).click();
  await page.getByRole("radio", { name: "Static" }).click();

  await gateway.call("client.update", { name: "coder", patch: { toolsets: [], mode: "search" } });
  await page.getByRole("button", { name: "Keep both" }).click();
  await expect(page.getByRole("checkbox", { name: "Full" })).not.toBeChecked();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved coder")).toBeVisible();
  const [client] = (await gateway.call("client.list", {})).clients;
  expect(client?.settings).toEqual({ toolsets: ["builtin-minimal"], mode: "search" });
});

test("the mode and the exposure policy are saved", async ({ page, gateway, open }) => {
  await gateway.addAgent("coder", { toolsets: "ALL", denylist: ["Standard"] });
  await open("/clients/coder");
  await page.getByRole("radio", { name: "Dynamic" }).click();
  await page.getByRole("button", { name: "Take out Standard" }).click();
  await page.getByLabel("Most active at once").fill("2");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved coder")).toBeVisible();
  const [client] = (await gateway.call("client.list", {})).clients;
  expect(client?.settings).toEqual({ toolsets: "ALL", mode: "dynamic", max_active_toolsets: 2 });
});

test("the suggested toolset replaces the grant", async ({ page, gateway, open }) => {
  const agent = await gateway.addAgent("coder", { toolsets: "ALL", allowlist: ["Standard"] });
  await agent.callTool({ name: "files__list_files" });
  await open("/clients/coder?view=suggestion");
  await page.getByRole("button", { name: "Use this toolset" }).click();
  await expect(page.getByRole("dialog")).toContainText("loses 4 tools");
  await page.getByRole("button", { name: "Create and grant" }).click();
  await expect(page.getByText("coder now has only")).toBeVisible();
  expect((await agent.listTools()).tools.map(({ name }) => name)).toEqual(["files__list_files"]);
});

test("a client that is added before the form has loaded gets the default toolset", async ({
  page,
  gateway,
  open,
}) => {
  await withhold(page, /"toolset\.getDefault"/);
  await open("/clients");
  await page.getByRole("button", { name: "Add a client" }).click();
  await page.getByLabel("Name").fill("coder");
  await expect(page.getByRole("dialog").getByRole("status", { name: "Loading" })).toBeVisible();
  await expect(page.getByRole("checkbox")).toHaveCount(0);
  await page.keyboard.press("Enter");
  const agent = await gateway.connect(await page.getByRole("group", { name: "Token" }).innerText());
  expect((await agent.listTools()).tools.map(({ name }) => name)).toContain("files__list_files");
});

test("a new token ends the old one, and a client can be removed", async ({
  page,
  gateway,
  open,
}) => {
  const old = await gateway.addAgent("coder");
  await open("/clients/coder");
  await page.getByRole("button", { name: "Actions for coder" }).click();
  await page.getByRole("menuitem", { name: "Issue a new token" }).click();
  await page.getByRole("button", { name: "Issue a new token" }).click();
  await gateway.connect(await page.getByRole("group", { name: "Token" }).innerText());
  await expect(old.listTools()).rejects.toThrow();
  await page.getByRole("button", { name: "Done" }).click();

  await page.getByRole("button", { name: "Actions for coder" }).click();
  await page.getByRole("menuitem", { name: "Remove" }).click();
  await page.getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("No clients yet")).toBeVisible();
});
