import { startHosted } from "./support/hosted";
import { expect, expectAccessible, test } from "./support/test";

// A page of its own, since this one leaves for another host.
test("a source that needs a login gets one by its button", async ({ context, gateway }) => {
  const [hosted, page] = [await startHosted(), await context.newPage()];
  await gateway.call("source.add", { name: "tracker", settings: { url: `${hosted.url}/mcp` } });
  await page.goto(gateway.signInLink());
  await page.getByRole("link", { name: "Sources" }).first().click();
  await page.getByRole("link", { name: "tracker" }).click();

  await page.getByRole("button", { name: "Log in" }).click();
  await page.getByRole("link", { name: "Deny" }).click();
  await expect(page.getByText("refused: access_denied")).toBeVisible();
  await expectAccessible(page);

  await page.getByRole("button", { name: "Log in" }).click();
  await page.getByRole("link", { name: "Allow" }).click();
  await expect(page.getByText(`Logged in at ${hosted.url}`)).toBeVisible();
  await expect(page.getByRole("button", { name: "search" })).toBeVisible();

  await gateway.addAgent("coder");
  await page.getByRole("button", { name: "Log out" }).click();
  await expect(page.getByRole("dialog")).toContainText(/coder will lose .*search/);
  await page.getByRole("dialog").getByRole("button", { name: "Log out" }).click();
  await expect(page.getByText("This server needs a login")).toBeVisible();
  hosted.close();
});
