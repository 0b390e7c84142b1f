// Agents' sessions, and the folders that they work in.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { editorIn } from "./support/editor";
import { type Gateway, tool } from "./support/gateway";
import { hold, waitingIds } from "./support/held";
import { expect, expectAccessible, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

const FOLDER = "${session:folder}";
/** Markup, and a character that would reverse the text after it. */
const [ODD, ODD_SHOWN] = ["<b>shop\u202e", "<b>shop\\u202e"];

const settingsOf = async (gateway: Gateway, name: string) =>
  (await gateway.call("source.status", { name })).source.settings;
const perSession = (page: Page) => page.getByRole("checkbox", { name: /^One for each session/ });
const folderField = (page: Page) => page.getByRole("textbox", { name: "Folder", exact: true });

async function addClient(gateway: Gateway) {
  const settings = { toolsets: "ALL" as const };
  return (await gateway.call("client.add", { name: "coder", settings })).token ?? "";
}

async function addProjectFiles(gateway: Gateway) {
  writeFileSync(join(gateway.folder, "notes.txt"), "of this project");
  const settings = { root: FOLDER, per_session: true };
  await gateway.call("source.add", { name: "files", settings });
  await gateway.call("source.status", { name: "files", wait: true });
}

test("a folder for each session is added, and tried in one", async ({ page, gateway, open }) => {
  writeFileSync(join(gateway.folder, "notes.txt"), "of this project");
  await gateway.addAgent("coder");
  await open("/sources");
  await page.getByRole("button", { name: "Add a source" }).click();
  await page.getByRole("radio", { name: "Folder" }).click();
  await page.getByLabel("Name").fill("files");
  await perSession(page).click();
  await expect(folderField(page)).toHaveValue(FOLDER);
  await perSession(page).click();
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText(`Switch it on to use ${FOLDER}`);
  await perSession(page).click();
  await page.getByRole("button", { name: "Add", exact: true }).click();
  await expect(page.getByText("Starts with each session’s first call")).toBeVisible();
  expect(await settingsOf(gateway, "files")).toEqual({ root: FOLDER, per_session: true });

  await page.getByRole("button", { name: "read_file" }).click();
  await page.getByLabel("path").fill("notes.txt");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("dialog")).toContainText("this session has none");
  await folderField(page).fill("~/project");
  await expect(folderField(page)).toHaveAccessibleDescription(/full path/);
  await folderField(page).fill(gateway.folder);
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("dialog")).toContainText("of this project");
});

const PLACES = {
  program: {
    command: `${FOLDER}/serve`,
    args: ["--project", FOLDER],
    env: { PROJECT: FOLDER },
    cwd: `${FOLDER}/src`,
    sandbox: { read: [FOLDER], write: [`${FOLDER}/out`] },
  },
  URL: { url: `http://127.0.0.1:1/mcp?project=${FOLDER}`, headers: { "X-Project": FOLDER } },
};

for (const [kind, place] of Object.entries(PLACES)) {
  test(`the settings of a ${kind} keep the session's folder`, async ({ page, gateway, open }) => {
    const settings = { ...place, per_session: true, per_client: true, enabled: false };
    await gateway.call("source.add", { name: "app", settings });
    await open("/sources/app?view=settings");
    await expect(perSession(page)).toBeChecked();
    await page.locator("summary", { hasText: "Different for" }).click();
    await expect(page.getByRole("checkbox", { name: /Separate every.*No effect/ })).toBeChecked();
    await page.getByRole("checkbox", { name: "Read-only" }).click();
    await page.getByRole("button", { name: "Save" }).click();
    await expect(page.getByText("Saved app")).toBeVisible();
    expect(await settingsOf(gateway, "app")).toMatchObject({ ...settings, read_only: true });
  });
}

test("a source lists its sessions as they start, fail and end", async ({ page, gateway, open }) => {
  const token = await addClient(gateway);
  const { command, args } = gateway.upstream("app", [tool("look", "read")]);
  const script = 'case "$PWD" in */broken) echo "no repository" >&2; exit 1;; esac; exec "$@"';
  const settings = { command: "sh", args: ["-c", script, "sh", command, ...args] };
  await gateway.call("source.add", { name: "app", settings: { ...settings, per_session: true } });
  await open("/sources");
  const row = page.getByRole("row", { name: "app" });
  await expect(row).toContainText(/Starts with each session’s first call.*Per session/);
  const shop = await gateway.startSession(token, ODD);
  await shop.agent.callTool({ name: "app__look" });
  await expect(row).toContainText("1 session");

  await page.getByRole("link", { name: "app", exact: true }).click();
  await page.getByRole("link", { name: "Sessions" }).click();
  const broken = await gateway.startSession(token, "broken");
  const sessions = page.getByRole("list", { name: "Sessions" }).getByRole("listitem");
  // A session shows its failure only until it may be started again, and each call fails anew.
  await expect(async () => {
    await broken.agent.callTool({ name: "app__look" });
    await expect(page.getByRole("main")).toContainText(
      /1 of 2 failed.*coderReady.*coderFailed.*broken.*no repository/s,
      { timeout: 2000 },
    );
  }).toPass();
  await expect(sessions.first()).toContainText(join(gateway.root, ODD_SHOWN));
  await expectAccessible(page);
  await shop.agent.close();
  await expect(sessions).toHaveText([/broken/]);
  await broken.agent.close();
  await expect(page.getByText("It starts with each session’s first call.")).toBeVisible();
});

test("a call's folder is shown wherever the call is", async ({ page, gateway, open }) => {
  const token = await addClient(gateway);
  await gateway.addUpstream("app", [tool("send", "write")]);
  const send = { name: "app__send", arguments: { text: "hello" } };
  const id = await hold((await gateway.startSession(token, ODD)).agent, send);
  const elsewhere = await hold((await gateway.startSession(token, "blog")).agent, send);
  const shown = join(gateway.root, ODD_SHOWN);

  await open(`/approvals/${id}`);
  const folder = page.getByRole("group", { name: "Folder" });
  await expect(folder).toContainText(shown);
  await expect(folder).toContainText("hold only here");
  const queue = page.getByRole("list", { name: "Approvals" });
  await expect(queue.getByRole("link")).toContainText([`coder in ${ODD_SHOWN}`, "coder in blog"]);
  await expect(page.getByText("also allows")).toHaveCount(0);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Allow tool for 1 h" }).click();
  await expect(page.getByText(`may use app.send in ${ODD_SHOWN}`)).toBeVisible();
  expect(await waitingIds(gateway)).toEqual([elsewhere]);

  await open(`/approvals/history/${id}`);
  await expect(folder).toContainText(shown);
  await open("/approvals/standing");
  await expect(page.getByRole("table")).toContainText(`coder in ${ODD_SHOWN}`);
  await page.getByRole("button", { name: "Any arguments" }).click();
  await expect(page.getByRole("dialog")).toContainText(`Only in${shown}`);
  await page.keyboard.press("Escape");
  await open("/activity?kind=call");
  await page.getByRole("button", { name: "app.send" }).last().click();
  await expect(page.getByRole("dialog")).toContainText(`Folder${shown}`);
});

test("a rule is tried in a folder", async ({ page, gateway, open }) => {
  await gateway.addAgent("coder");
  await gateway.addUpstream("app", [tool("send", "write")]);
  await open("/rules");
  await page.getByLabel("Tool", { exact: true }).fill("app.send");
  await page.getByLabel("Arguments").fill(JSON.stringify({ path: join(gateway.folder, "a.md") }));
  await expect(page.getByRole("button", { name: "Set a folder" })).toBeVisible();
  await page.getByRole("button", { name: "New rule" }).click();
  await page.getByRole("radio", { name: "Allow" }).click();
  await page.getByLabel("Tools").fill("app.send");
  await expect(page.getByLabel("Condition")).toHaveAccessibleDescription(/has_folder/);
  await page.getByLabel("Condition").fill("within(args.path, folder)");
  const verdict = page.getByRole("status", { name: "Verdict" });
  await expect(verdict).toContainText("It would wait for a person");
  await folderField(page).fill(gateway.folder);
  await expect(verdict).toContainText("It would run");
});

test("a workflow is tried in a folder", async ({ page, gateway, open }) => {
  await addProjectFiles(gateway);
  const data = { title: "Read", tool: "files.read_file", arguments: { path: "notes.txt" } };
  const nodes = [{ id: "read", type: "tool", position: { x: 0, y: 0 }, data }];
  await gateway.call("workflow.save", {
    id: "read",
    definition: { name: "Read", nodes, edges: [] },
  });
  await open("/workflows/read");
  const editor = editorIn(page);
  await editor.tryWith({});
  await expect(editor.outcome).toContainText("this session has none");
  await editor.button("Set a folder").click();
  await expect(folderField(page)).toBeFocused();
  await folderField(page).fill(gateway.folder);
  await editor.button("Run").click();
  await expect(editor.outcome).toContainText("of this project");
});
