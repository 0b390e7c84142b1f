import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import type { Gateway } from "./support/gateway";
import { expect, test } from "./support/test";

/** Ordinary words, which the gateway would not take for credentials by itself. */
const [PLUM, PEAR] = ["plum-orchard", "pear-orchard"];
const REFERENCE = expect.stringMatching(/^\$\{secret:[^}]+\}$/);

async function mark(page: Page, name: string) {
  await page.getByRole("button", { name: "Mark as secret" }).click();
  await page.getByRole("menuitem", { name, exact: true }).click();
  await expect(page.getByRole("menu")).toHaveCount(0);
}

/** Checks that `secrets` are in the store and not in the config, and gives the source's settings. */
async function storedApart(gateway: Gateway, secrets: string[]) {
  const read = (file: string) => readFileSync(join(gateway.home, file), "utf8");
  for (const secret of secrets) {
    expect(read("secrets.toml")).toContain(secret);
    expect(read("toolcrib.toml")).not.toContain(secret);
  }
  return (await gateway.call("source.status", { name: "app" })).source.settings;
}

test("a new source's marks follow their values when lines move", async ({
  page,
  gateway,
  open,
}) => {
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByLabel("Name").fill("app");
  await page.getByLabel("Program").fill("no-such-program");
  await page.getByLabel("Arguments").fill(PLUM);
  await page.getByLabel("Environment").fill(`PLACE=${PEAR}\nREGION=eu`);
  await mark(page, `Argument ${PLUM}`);
  await mark(page, "Variable PLACE");
  const stored = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  await expect.poll(stored).toContain("Variable PLACE");
  expect(await stored()).not.toContain(PLUM);
  await page.getByLabel("Arguments").fill(`--verbose\n${PLUM}`);
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("app is not running")).toBeVisible();

  expect(await storedApart(gateway, [PLUM, PEAR])).toMatchObject({
    args: ["--verbose", REFERENCE],
    env: { PLACE: REFERENCE, REGION: "eu" },
  });
  expect(readFileSync(join(gateway.home, "toolcrib.toml"), "utf8")).not.toContain("guards");
});

test("a pasted server's value is marked", async ({ page, gateway, open }) => {
  const app = { command: "no-such-program", env: { PLACE: PLUM } };
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Paste JSON" }).click();
  await page.getByLabel("MCP config").fill(JSON.stringify({ app }));
  await mark(page, "Variable PLACE");
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("app is not running")).toBeVisible();
  expect((await storedApart(gateway, [PLUM])).env).toEqual({ PLACE: REFERENCE });
});

test("a part of a saved URL, a header and a client's own header are marked", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addAgent("coder");
  await gateway.call("source.add", {
    name: "app",
    settings: {
      url: `https://example.test/${PLUM}/mcp`,
      headers: { "X-Place": PEAR },
      clients: { coder: { headers: { "X-Place": "lime-orchard" } } },
      enabled: false,
    },
  });
  await open("/sources/app?view=settings");
  for (const name of ["URL", "Header X-Place", "Header X-Place of coder"]) await mark(page, name);
  await page.getByLabel("Secret: URL").fill("elsewhere");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("does not hold the text");
  await page.getByLabel("Secret: URL").fill(PLUM);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();

  expect(await storedApart(gateway, [PLUM, PEAR, "lime-orchard"])).toMatchObject({
    url: expect.stringMatching(/^https:\/\/example\.test\/\$\{secret:[^}]+\}\/mcp$/),
    headers: { "X-Place": REFERENCE },
    clients: { coder: { headers: { "X-Place": REFERENCE } } },
  });
  await expect(page.getByLabel("Headers")).toHaveValue(/^X-Place: \$\{secret:/);
});

test("a marked value that is renamed is not saved in the open", async ({ page, gateway, open }) => {
  await gateway.call("source.add", {
    name: "app",
    settings: { command: "unused", enabled: false },
  });
  await open("/sources/app?view=settings");
  await page.getByLabel("Environment").fill(`PLAEC=${PLUM}`);
  await mark(page, "Variable PLAEC");
  await page.getByLabel("Environment").fill(`PLACE=${PLUM}`);
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByLabel("Secret: Variable PLAEC")).toHaveAccessibleDescription(/no longer/);

  await page.getByRole("button", { name: "Unmark Variable PLAEC" }).click();
  await mark(page, "Variable PLACE");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved app")).toBeVisible();
  expect((await storedApart(gateway, [PLUM])).env).toEqual({ PLACE: REFERENCE });
  const { records } = await gateway.call("audit.list", { kind: "admin" });
  expect(records.filter(({ tool }) => tool === "source.update")).toHaveLength(1);
});
