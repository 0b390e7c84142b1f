// Drafts that an earlier release stored. Their shapes here must never change.

import type { Page } from "@playwright/test";

import type { Gateway } from "./support/gateway";
import { expect, test } from "./support/test";

const ADDRESS = "http://127.0.0.1:1/mcp";

const OAUTH = {
  grant: "authorization_code",
  client_id: "",
  client_secret: "",
  issuer: "",
  scopes: "",
  redirect_url: "",
};

const SAVED = {
  kind: "http",
  command: "",
  cwd: "",
  url: ADDRESS,
  root: "",
  args: "",
  env: "",
  headers: "",
  deny: "",
  sandbox: { isOn: false, read: "", write: "", network: false },
  oauth: OAUTH,
  clients: {},
  enabled: false,
  read_only: false,
  write_approval: true,
  read_approval: false,
  trust_hints: true,
  pin: true,
  prefix: true,
  lazy: false,
  shared: true,
  per_client: false,
  guards: { private_files: true, keys: true, destinations: true },
  effects: "",
  tags: "",
  timeout_seconds: "",
  start_timeout_seconds: "",
  idle_seconds: "",
  max_concurrent_calls: "",
  marks: [],
};

const EDITED = {
  ...SAVED,
  headers: "X-Region: eu",
  oauth: { ...OAUTH, scopes: "read" },
  clients: {
    coder: { env: "", headers: "", hasLogin: true, oauth: { ...OAUTH, scopes: "write" } },
  },
};

async function store(page: Page, key: string, draft: object) {
  const name = `toolcrib.draft:${JSON.stringify([1, "/", "admin", key])}`;
  await page.evaluate((item) => sessionStorage.setItem(item.name, item.text), {
    name,
    text: JSON.stringify(draft),
  });
  await page.reload();
}

async function expectEdited(gateway: Gateway) {
  expect((await gateway.call("source.status", { name: "app" })).source.settings).toEqual({
    url: ADDRESS,
    enabled: false,
    headers: { "X-Region": "eu" },
    oauth: { scopes: ["read"] },
    clients: { coder: { oauth: { scopes: ["write"] } } },
  });
}

async function add(page: Page) {
  await expect(page.getByLabel("Headers")).toHaveValue("X-Region: eu");
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("Added app")).toBeVisible();
}

test.beforeEach(({ gateway }) => gateway.addAgent("coder"));

test("a source's settings open whole, and are saved", async ({ page, gateway, open }) => {
  const settings = { url: ADDRESS, enabled: false };
  const { revision } = (await gateway.call("source.add", { name: "app", settings })).source;
  await open("/sources/app?view=settings");
  await store(page, "source app", { base: { value: SAVED, revision }, value: EDITED });
  await expect(page.getByLabel("Headers")).toHaveValue("X-Region: eu");
  await expect(page.getByRole("checkbox", { name: "One for each session" })).not.toBeChecked();
  await page.locator("summary", { hasText: "Login" }).click();
  await expect(page.getByRole("checkbox", { name: "Send the resource" })).toBeChecked();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();
  await expectEdited(gateway);
});

test("a source that was being added is added", async ({ page, gateway, open }) => {
  await open("/sources");
  const paste = { text: "", inputs: {}, names: {}, marks: {} };
  await store(page, "new source", { name: "app", draft: EDITED, isPasting: false, paste });
  await add(page);
  await expectEdited(gateway);
});

test("a source that was removed meanwhile is added again", async ({ page, gateway, open }) => {
  await open("/sources/app");
  await store(page, "source app", { base: { value: SAVED, revision: "gone" }, value: EDITED });
  await page.getByRole("button", { name: "Add it again" }).click();
  await add(page);
  await expectEdited(gateway);
});
