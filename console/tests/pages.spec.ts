// Visits every page, empty and full, in both themes and at each size. With SCREENSHOTS set to a
// folder, it also saves what each looks like.

import type { Page } from "@playwright/test";

import { GREETING } from "./support/editor";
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
  ["paste", "/sources", "Add a source", "Add a source", "Paste JSON"],
  ["rules", "/rules", "No rules yet"],
  ["workflows", "/workflows", "No workflows yet"],
  ["activity", "/activity", "No records"],
  ["secrets", "/secrets", "No secrets yet"],
  ["add-secret", "/secrets", "Refer to it as", "Add a secret"],
  ["operators", "/operators", "No other operators yet"],
  ["add-operator", "/operators", "Read and restart", "Add an operator"],
];

const FULL: Stop[] = [
  ["start", "/start", "See it in the log"],
  ["approvals", "/approvals", "isTransient", "src/retry.ts"],
  ["guarded", "/approvals", "Allow this host", "tracker.add_comment"],
  ["standing", "/approvals/standing", "Any arguments"],
  ["history", "/approvals/history", "Allowed for a time", "git.git_add"],
  ["toolsets", "/toolsets", "Git, read-only"],
  ["toolset", "/toolsets", "Used by", "Code review"],
  ["delete-toolset", "/toolsets", "loses", "Actions for Code review", "Delete"],
  ["clients", "/clients", "Every tool"],
  ["add-client", "/clients", "Now and in future", "Add a client"],
  ["matrix", "/clients?view=matrix", "git.git_push"],
  ["client", "/clients/reviewer", "Ask a person"],
  ["remove-client", "/clients/reviewer", "Cancel", "Actions for reviewer", "Remove"],
  ["client-view", "/clients/ci?view=tools", "git__git_log"],
  ["suggestion", "/clients/coding-agent?view=suggestion", "granted and unused"],
  ["sources", "/sources", "2 to review"],
  ["source", "/sources/tracker", "search_issues"],
  ["tool", "/sources/tracker", "The project's key", "search_issues"],
  ["shape", "/sources/tracker", "Agents neither see", "search_issues", "Shape"],
  ["review", "/sources/git?view=review", "First post the file"],
  ["failed-source", "/sources/warehouse?view=log", "warehouse-mcp"],
  ["source-settings", "/sources/git?view=settings", "Safeguards"],
  ["rules", "/rules", "Docs are cheap"],
  ["remove-rule", "/rules", "2 tools", "Remove rule 1"],
  ["rule", "/rules", "2 tools", "Edit rule 1"],
  ["workflows", "/workflows", "Greeting"],
  ["editor", "/workflows/greeting", "Shout"],
  ["trial", "/workflows/greeting", "Test run", "Test"],
  ["secrets", "/secrets", "tracker-token"],
  ["operators", "/operators", "on-call"],
  ["activity", "/activity", "git.git_push"],
  ["record", "/activity?outcome=block", "Rule 3 says block", "tracker.delete_project"],
];

const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { viewport: { width: 360, height: 740 } },
  tablet: { viewport: { width: 768, height: 1024 } },
  landscape: { viewport: { width: 844, height: 340 } },
} as const;

/** What a person could not get at: a control that is cut off, or a list or column without room. */
function findCramped(): string[] {
  const scrolls = (element: Element, axis: "overflowX" | "overflowY") =>
    /auto|scroll/.test(getComputedStyle(element)[axis]);
  const isReachable = (element: Element) => {
    const box = element.getBoundingClientRect();
    let [isWithinX, isWithinY] = [box.right <= innerWidth + 1, box.bottom <= innerHeight + 1];
    for (let outer = element.parentElement; outer; outer = outer.parentElement) {
      isWithinX ||= scrolls(outer, "overflowX") && outer.scrollWidth > outer.clientWidth;
      isWithinY ||= scrolls(outer, "overflowY") && outer.scrollHeight > outer.clientHeight;
    }
    return isWithinX && isWithinY;
  };
  const shown = (selector: string) =>
    [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const isSliver = (element: Element) =>
    scrolls(element, "overflowY") && element.clientHeight < Math.min(100, element.scrollHeight - 1);
  return [
    ...shown("a, button, input, select, textarea").filter((element) => !isReachable(element)),
    ...shown("main :not(textarea)").filter(isSliver),
    ...shown("[role=columnheader]").filter((element) => element.clientWidth < 16),
  ].map((element) => element.outerHTML.slice(0, 150));
}

async function capture(page: Page, stem: string) {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${stem}-${colorScheme}.png`, animations: "disabled" });
  }
  await page.emulateMedia({
    colorScheme: test.info().titlePath.includes("dark") ? "dark" : "light",
  });
}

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
          .or(page.getByRole("menuitem", { name }))
          .or(page.getByRole("radio", { name }))
          .first()
          .click();
      }
      await expect(page.getByText(text).filter({ visible: true }).first()).toBeVisible();
      await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
      if (!/tablet|landscape/.test(label)) await expectAccessible(page);
      expect.soft(await page.evaluate(findCramped), name).toEqual([]);
      expect(await page.evaluate(() => document.body.scrollWidth - innerWidth)).toBe(0);
      if (process.env.SCREENSHOTS)
        await capture(page, `${process.env.SCREENSHOTS}/${label}-${name}`);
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
      await gateway.call("workflow.save", { definition: GREETING });
      await gateway.call("secret.set", { name: "tracker-token", value: "not-a-real-token" });
      await gateway.call("operator.add", { name: "on-call", scopes: ["operator.approvals"] });
      await tour(page, open, `${look}-full`, FULL);
    });
  });
}
