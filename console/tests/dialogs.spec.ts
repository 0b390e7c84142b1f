// What all dialogs with a form share.

import { expect, test } from "./support/test";

for (const [route, opener, label] of [
  ["/sources", "Add a source", "Program"],
  ["/toolsets", "Import", "JSON"],
  ["/clients", "Add a client", "Name"],
  ["/operators", "Add an operator", "Name"],
] as const) {
  test(`only Cancel discards the draft of “${opener}”`, async ({ page, open }) => {
    const dialog = page.getByRole("dialog");
    const field = dialog.getByLabel(label, { exact: true });
    const reopen = async () => {
      await expect(dialog).toHaveCount(0);
      await page.getByRole("button", { name: opener }).click();
    };
    await open(route);
    await reopen();
    await field.fill("half");
    await page.keyboard.press("Escape");
    await reopen();
    await expect(field).toHaveValue("half");

    await dialog.getByRole("button", { name: "Close" }).click();
    await page.reload();
    await reopen();
    await expect(field).toHaveValue("half");

    await dialog.getByRole("button", { name: "Cancel" }).click();
    await reopen();
    await expect(field).toHaveValue("");
  });
}

test("a dialog that can keep no draft stays until Cancel", async ({ page, open }) => {
  const dialog = page.getByRole("dialog");
  await open("/secrets");
  await page.getByRole("button", { name: "Add a secret" }).click();
  await dialog.getByLabel("Value", { exact: true }).fill("plum-orchard");
  await page.keyboard.press("Escape");
  await expect(dialog.getByRole("alert")).toContainText("Cancel discards it");
  await expect(dialog.getByLabel("Value", { exact: true })).toHaveValue("plum-orchard");
  await dialog.getByRole("button", { name: "Cancel" }).click();
  await expect(dialog).toHaveCount(0);
});
