// Edits as diffs and long text as text, with nothing left out.

import { tool } from "./support/gateway";
import { addFilesystemServer, hold } from "./support/held";
import { expect, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

test("the official filesystem server's edits and writes are diffs", async ({
  page,
  gateway,
  open,
}) => {
  await addFilesystemServer(gateway);
  const agent = await gateway.addAgent("coder");
  const lines = (name: string) => page.getByRole("group", { name }).locator("pre > span");

  const edits = [
    { oldText: "one\ntwo", newText: "one\n\u202e2", hidden: 7 },
    { oldText: "-- a", newText: "++ b" },
  ];
  const edit = { name: "fs__edit_file", arguments: { edits, path: "a.md", dryRun: false } };
  await open(`/approvals/${await hold(agent, edit)}`);
  await expect(lines("Diff of edits[0]")).toHaveText([" one", "-two", "+\\u202e2"]);
  await expect(lines("Diff of edits[1]")).toHaveText(["--- a", "+++ b"]);
  const shown = page.getByRole("group", { name: "Arguments" });
  await expect(shown).toContainText(/"path": "a.md".*"dryRun": false.*"edits\[0].hidden": 7/);
  await expect(shown).toContainText("No file was read");
  await page.getByRole("radio", { name: "JSON" }).click();
  await expect(shown).toContainText('"oldText": "one\\ntwo"');

  const write = { name: "fs__write_file", arguments: { path: "a.md", content: "one\ntwo\n" } };
  await open(`/approvals/${await hold(agent, write)}`);
  await expect(lines("Diff of content")).toHaveText(["+one", "+two"]);
  await expect(shown).toContainText("What the file holds now was not read");
});

test("a patch keeps its file names, and long text is text, in Activity too", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("send", "write")]);
  const agent = await gateway.addAgent("coder");
  const patch = ["--- a/x", "+++ b/x", "@@ -1 +1 @@", "-a", "+b"];
  const body = `Dear "Ben",\n${"a line\n".repeat(700)}`;
  const send = { name: "app__send", arguments: { to: "ben", patch: patch.join("\n"), body } };
  const lines = (name: string) => page.getByRole("group", { name }).locator("pre > span");
  await open(`/approvals/${await hold(agent, send)}`);
  await expect(lines("Diff of patch")).toHaveText(patch);
  await expect(lines("body").first()).toHaveText('Dear "Ben",');

  await open("/activity?kind=call");
  await page.getByRole("button", { name: "app.send" }).click();
  await expect(page.getByRole("dialog")).toContainText("Only their beginning was kept");
  await expect(lines("body").first()).toHaveText('Dear "Ben",');
});

test("100 texts from 8 levels are shown as text, and the rest as JSON", async ({
  page,
  gateway,
  open,
}) => {
  await gateway.addUpstream("app", [tool("send", "write")]);
  const agent = await gateway.addAgent("coder");
  const nested = (levels: number): unknown => (levels ? { in: nested(levels - 1) } : "a\nb");
  const args = { eight: nested(7), nine: nested(8), all: Array(100).fill("c\nd"), "all[99]": 1 };
  await open(`/approvals/${await hold(agent, { name: "app__send", arguments: args })}`);
  await expect(page.getByRole("group", { name: /^(eight|nine|all)/ })).toHaveCount(100);
  await expect(page.getByRole("group", { name: "Values" })).toHaveText([
    /"nine": .*"a\\nb".*"\[\\"all\[99]\\"]": 1/,
    /"all\[99]": "c\\nd"/,
  ]);
});

test("a change far down a long text is in sight", async ({ page, gateway, open }) => {
  await gateway.addUpstream("app", [tool("edit", "write")]);
  const same = Array.from({ length: 2000 }, (_, number) => `line ${number}\n`).join("");
  const edit = { name: "app__edit", arguments: { old: `${same}before`, new: `${same}after` } };
  await open(`/approvals/${await hold(await gateway.addAgent("coder"), edit)}`);
  await expect(page.getByText("+after")).toBeInViewport();
  await page.getByRole("button", { name: /Show 1,?997 unchanged lines/ }).click();
  await expect(page.getByText("line 0", { exact: true })).toBeVisible();
});
