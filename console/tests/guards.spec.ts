// The upstream only echoes its calls, so no host that is named here is ever reached.

import { tool } from "./support/gateway";
import { expect, test } from "./support/test";

const [DOCS, CDN] = ["docs.example.test", "cdn.example.test"];

const visit = (name: string, ...hosts: string[]) => ({
  name: `web__${name}`,
  arguments: { urls: hosts.map((host) => `https://${host}/`) },
});

test.use({ config: "hold_seconds = 0.01" });

test.beforeEach(({ gateway }) =>
  gateway.addUpstream("web", [tool("fetch", "read"), tool("head", "read")]),
);

test("hosts are allowed for any tool, and revoked one by one", async ({ page, gateway, open }) => {
  const agent = await gateway.addAgent("coder");
  const pending = async () => (await gateway.call("approval.list", {})).approvals;
  await agent.callTool(visit("fetch", DOCS, CDN));
  const id = (await pending())[0]?.id ?? "";
  await open("/approvals");
  await expect(page.getByRole("group", { name: "At stake" })).toContainText(
    `The destinations guard: the call reaches ${DOCS}`,
  );
  const allow = page.getByRole("button", { name: "Allow these 2 hosts" });
  await expect(allow).toHaveAccessibleDescription(
    /let coder reach docs\.example\.test ?, cdn\.example\.test with any tool, until revoked/,
  );
  await allow.click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect((await agent.callTool(visit("head", CDN))).isError).toBeFalsy();

  await open(`/approvals/history/${id}`);
  await expect(page.getByRole("article")).toContainText(
    `Allowed, along with ${DOCS}, ${CDN} for any tool, by admin`,
  );
  await page.getByRole("link", { name: "Revoke hosts" }).click();
  const row = (host: string) => page.getByRole("row", { name: host });
  await expect(row(CDN)).toContainText("Any tool");
  await row(CDN).getByRole("button", { name: CDN }).click();
  await expect(page.getByRole("dialog")).toContainText("coder may reach this host with any tool");
  await page.keyboard.press("Escape");
  await row(CDN).getByRole("button", { name: "Revoke" }).click();
  await expect(row(CDN)).toHaveCount(0);
  await expect(row(DOCS)).toBeVisible();
  await agent.callTool(visit("head", DOCS, CDN));
  expect(await pending()).toMatchObject([{ hosts: [CDN] }]);
});

test("a guard's reason is text, and still asks once the tool is allowed for a time", async ({
  page,
  gateway,
  open,
}) => {
  const agent = await gateway.addAgent("coder");
  const read = (path: string) => agent.callTool({ name: "web__fetch", arguments: { path } });
  await read("<img src=x>/.env");
  await open("/approvals");
  const atStake = page.getByRole("group", { name: "At stake" });
  await expect(atStake).toContainText("The private_files guard: <img src=x>/.env is");
  await expect(atStake).toContainText("guards still ask");
  await expect(page.getByRole("button", { name: /host/ })).toHaveCount(0);
  await page.getByRole("button", { name: "Allow tool for 1 h" }).click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();

  await read("other/.env");
  await expect(atStake).toContainText("other/.env");
  await open("/approvals/standing");
  await expect(page.getByRole("row", { name: "web.fetch" })).toContainText("Guards still ask");
});

test("a guard is switched without touching the others", async ({ page, gateway, open }) => {
  const guards = async () =>
    (await gateway.call("source.status", { name: "web" })).source.settings.guards;
  const box = (name: RegExp) => page.getByRole("checkbox", { name });
  const save = async () => {
    await page.getByRole("button", { name: "Save" }).click();
    await expect(page.getByText("Unsaved changes")).toHaveCount(0);
  };
  await open("/sources/web?view=settings");
  await box(/^Destinations/).uncheck();
  await expect(page.getByText("would have held run without asking")).toBeVisible();
  await save();
  expect(await guards()).toEqual({ destinations: false });
  const agent = await gateway.addAgent("coder");
  expect((await agent.callTool(visit("fetch", DOCS))).isError).toBeFalsy();

  await box(/^Review changed/).uncheck();
  await save();
  expect(await guards()).toEqual({ destinations: false });

  await box(/^Destinations/).check();
  await gateway.call("source.update", { name: "web", patch: { guards: { keys: false } } });
  await page.getByRole("button", { name: "Keep both" }).click();
  await save();
  expect(await guards()).toEqual({ keys: false });
  await expect(box(/^Keys/)).not.toBeChecked();
});

test("a source shows only the guards that can apply to it", async ({ page, gateway, open }) => {
  await gateway.addFiles();
  const settings = { url: "https://example.test/mcp", enabled: false };
  await gateway.call("source.add", { name: "hosted", settings });
  const guards = page.locator("section", {
    has: page.getByRole("heading", { name: "Guards", exact: true }),
  });
  for (const [source, labels] of [
    ["web", [/^Private files/, /^Keys/, /^Destinations/]],
    ["hosted", [/^Private files/, /^Keys/, /^Destinations/]],
    ["files", [/^Keys/]],
  ] as const) {
    await open(`/sources/${source}?view=settings`);
    await expect(guards.locator("label")).toHaveText([...labels]);
  }
});
