// Visits every page, empty and full, in both themes and at phone width. With SCREENSHOTS set to a
// folder, it also saves what each looks like.

import type { Page } from "@playwright/test";

import { expect, expectAccessible, test } from "./support/test";
import { addTrouble, backfill, furnish } from "./support/workshop";

/** A name, a route, a text that shows that it has loaded, and what to click before looking. */
type Stop = [name: string, route: string, text: string, ...clicks: string[]];

const EMPTY: Stop[] = [
  ["start", "/", "Connect your first agent"],
  ["approvals", "/approvals", "Nothing is waiting"],
  ["standing", "/approvals/standing", "No standing approvals"],
  ["toolsets", "/toolsets", "Full Access"],
  ["toolset", "/toolsets/new", "There are no tools yet"],
  ["clients", "/clients", "No clients yet"],
  ["sources", "/sources", "No sources yet"],
  ["add-source", "/sources", "Program", "Add a source"],
  ["rules", "/rules", "No rules yet"],
  ["activity", "/activity", "No records"],
];

const FULL: Stop[] = [
  ["start", "/start", "See it in the log"],
  ["approvals", "/approvals", "isTransient", "src/retry.ts"],
  ["guarded", "/approvals", "Allow this host", "tracker.add_comment"],
  ["standing", "/approvals/standing", "Any arguments"],
  ["history", "/approvals/history", "Allowed for a time", "git.git_add"],
  ["toolsets", "/toolsets", "Git, read-only"],
  ["toolset", "/toolsets", "Used by", "Code review"],
  ["clients", "/clients", "Every tool"],
  ["add-client", "/clients", "Now and in future", "Add a client"],
  ["matrix", "/clients?view=matrix", "git.git_push"],
  ["client", "/clients/reviewer", "Ask a person"],
  ["client-view", "/clients/ci?view=tools", "git__git_log"],
  ["suggestion", "/clients/coding-agent?view=suggestion", "granted and unused"],
  ["sources", "/sources", "2 to review"],
  ["source", "/sources/tracker", "search_issues"],
  ["tool", "/sources/tracker", "The project's key", "search_issues"],
  ["review", "/sources/git?view=review", "First post the file"],
  ["failed-source", "/sources/warehouse?view=log", "warehouse-mcp"],
  ["source-settings", "/sources/git?view=settings", "Safeguards"],
  ["rules", "/rules", "Docs are cheap"],
  ["rule", "/rules", "2 tools", "Edit rule 1"],
  ["activity", "/activity", "git.git_push"],
  ["record", "/activity?outcome=block", "Rule 3 says block", "tracker.delete_project"],
];

const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 780 } },
} as const;

async function tour(
  page: Page,
  open: (route: string) => Promise<void>,
  label: string,
  stops: Stop[],
) {
  for (const [name, route, text, ...clicks] of stops) {
    await test.step(name, async () => {
      await open(route);
      for (const name of clicks) {
        await page
          .getByRole("link", { name })
          .or(page.getByRole("button", { name }))
          .first()
          .click();
      }
      await expect(page.getByText(text).filter({ visible: true }).first()).toBeVisible();
      await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
      await expectAccessible(page);
      expect(await page.evaluate(() => document.body.scrollWidth - innerWidth)).toBe(0);
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${label}-${name}.png` });
      await page.keyboard.press("Escape");
    });
  }
}

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use({ ...options, config: "hold_seconds = 0.01" });
    test.slow();

    test("empty pages fit, and axe finds nothing serious", async ({ page, open }) => {
      await tour(page, open, `${look}-empty`, EMPTY);
    });

    test("full pages fit, and axe finds nothing serious", async ({ page, gateway, open }) => {
      backfill(gateway, 4000);
      await furnish(gateway);
      await addTrouble(gateway);
      await tour(page, open, `${look}-full`, FULL);
    });
  });
}
