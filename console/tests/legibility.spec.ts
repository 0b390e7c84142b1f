// What Approvals and Activity must still show on small screens.

import type { Locator } from "@playwright/test";

import { hold, write } from "./support/held";
import { expect, test } from "./support/test";

test.use({ config: "hold_seconds = 0.01" });

const PATH = `${"a-folder-with-a-long-name/".repeat(9)}report.md`;

/** Whether the last place where `text` stands is on the screen, and not cut off or covered. */
async function expectReadable(within: Locator, text: string) {
  const isReadable = (root: Element, text: string) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const start = node.textContent?.lastIndexOf(text) ?? -1;
      if (start < 0) continue;
      const range = new Range();
      range.setStart(node, start + text.length - 1);
      range.setEnd(node, start + text.length);
      const { x, y, width, height } = range.getBoundingClientRect();
      const there = document.elementsFromPoint(x + width / 2, y + height / 2);
      if (width > 0 && there.some((it) => it === node.parentElement)) return true;
    }
    return false;
  };
  await expect.poll(() => within.evaluate(isReadable, text), text).toBe(true);
}

for (const [width, height] of [
  [360, 740],
  [768, 1024],
  [844, 340],
] as const) {
  test(`who, what and until when can be read at ${width} × ${height}`, async ({
    page,
    gateway,
    open,
  }) => {
    await gateway.addFiles();
    const agent = await gateway.addAgent("coder");
    const id = await hold(agent, write(PATH));
    await page.setViewportSize({ width, height });
    await open("/approvals");
    await expectReadable(page.getByRole("list", { name: "Approvals" }), "report.md");
    await open(`/approvals/${id}`);
    await expectReadable(page.getByRole("heading", { name: "Write" }), "report.md");
    await page.getByRole("button", { name: "Allow tool for 1 h" }).click();
    await expect(page.getByText("Nothing is waiting")).toBeVisible();

    await open("/approvals/standing");
    const table = page.getByRole("table");
    for (const text of ["coder", "files.write_file", "Any arguments"])
      await expectReadable(table, text);
    await expect(table.getByText(/^in (60 min|1 h)$/)).toBeInViewport();

    await open("/activity?kind=call");
    for (const text of ["coder", "files.write_file", "report.md"])
      await expectReadable(table, text);
    expect((await table.boundingBox())?.height).toBeGreaterThan(150);
    await expectReadable(page.getByRole("figure", { name: "Calls" }), "errors");
  });
}
