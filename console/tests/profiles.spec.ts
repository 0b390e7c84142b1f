// The profiles of well-known servers, and the sharing that they imply.

import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { type Gateway, tool } from "./support/gateway";
import { expect, expectAccessible, test } from "./support/test";

const sourceOf = async (gateway: Gateway) =>
  (await gateway.call("source.status", { name: "app", wait: true })).source;
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const profile = (page: Page) => page.getByRole("combobox", { name: "Profile" });
const perSession = (page: Page) => page.getByRole("checkbox", { name: /^One for each session/ });

/** The echo server, under the name by which the gateway knows a well-known one. */
async function addAs(gateway: Gateway, program: string, tools: string[]) {
  const { command, args } = gateway.upstream(
    "app",
    tools.map((name) => tool(name, "unknown")),
  );
  const [script = "", ...rest] = args;
  const bin = join(gateway.root, "node_modules", ".bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(script, join(bin, program));
  const settings = { command, args: [join(bin, program), ...rest] };
  await gateway.call("source.add", { name: "app", settings });
  await sourceOf(gateway);
}

async function save(page: Page) {
  await button(page, "Save").click();
  await expect(page.getByText("Unsaved changes")).toHaveCount(0);
}

test("a profile is shown, switched off and chosen, with its impact", async ({
  page,
  gateway,
  open,
}) => {
  await addAs(gateway, "mcp-server-git", ["git_log", "git_commit"]);
  await gateway.addAgent("coder");
  await open("/sources/app");
  await page.getByRole("link", { name: "Git profile" }).click();
  await expect(profile(page)).toHaveValue("git");
  await expect(profile(page)).toHaveAccessibleDescription(/model-labelled.*mcp-server-git/);
  const log = page.getByRole("listitem", { name: "git_log" });
  await expect(log).toContainText("The profile says read");
  await expectAccessible(page);

  await profile(page).selectOption("Off");
  await expect(log).toContainText("The source does not say");
  await save(page);
  expect((await sourceOf(gateway)).settings.profile).toBe(false);
  await expect(button(page, "Use profile")).toHaveCount(0);

  await profile(page).selectOption("Git");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText("(git_log) without asking");
  await page.getByRole("dialog").getByRole("button", { name: "Save" }).click();
  await expect.poll(async () => (await sourceOf(gateway)).settings.profile).toBe("git");
});

test("a suggested profile is offered, and says what it changes", async ({
  page,
  gateway,
  open,
}) => {
  await addAs(gateway, "mcp-server-sequential-thinking", ["sequentialthinking"]);
  await gateway.call("source.update", { name: "app", patch: { profile: null } });
  await open("/sources/app");
  await button(page, "Use profile").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("will run without asking");
  await expect(dialog).toContainText("each session will get its own");
  await dialog.getByRole("button", { name: "Use profile" }).click();
  await expect(page.getByRole("link", { name: "Sequential Thinking profile" })).toBeVisible();
  await expect(page.getByRole("link", { name: "Sessions" })).toBeVisible();
  await expect(button(page, "Use profile")).toHaveCount(0);
});

test("sharing shows what is in force, and overrides a profile's default", async ({
  page,
  gateway,
  open,
}) => {
  await addAs(gateway, "mcp-server-sequential-thinking", ["sequentialthinking"]);
  await open("/sources/app?view=settings");
  await expect(perSession(page)).toBeChecked();
  await perSession(page).click();
  await perSession(page).click();
  await expect(page.getByText("Unsaved changes")).toHaveCount(0);

  await profile(page).selectOption("Off");
  await expect(perSession(page)).not.toBeChecked();
  await button(page, "Discard").click();

  // Another setting leaves it to the profile.
  await page.getByLabel("Working folder").fill("${session:folder}");
  await save(page);
  expect((await sourceOf(gateway)).settings.per_session).toBeUndefined();

  await page.getByLabel("Working folder").fill("");
  await perSession(page).click();
  await save(page);
  const shared = await sourceOf(gateway);
  expect(shared.settings).toMatchObject({ per_session: false, profile: "sequential-thinking" });
  expect(shared.perSession).toBeFalsy();
  await expect(perSession(page)).not.toBeChecked();

  await perSession(page).click();
  await save(page);
  expect((await sourceOf(gateway)).perSession).toBe(true);
});
