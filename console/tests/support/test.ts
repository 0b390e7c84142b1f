import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";

import { Gateway } from "./gateway";

export { expect };

interface Fixtures {
  /** More of `toolcrib.toml`. It starts inside `[approvals]`. */
  config: string;
  gateway: Gateway;
  /** Signs in by a link, if that is still to do, and goes to a route. */
  open: (route: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  config: ["", { option: true }],

  gateway: async ({ config }, use) => {
    const gateway = new Gateway(config);
    await gateway.start();
    await use(gateway);
    await gateway.dispose();
  },

  // Any test fails on an uncaught error, a breach of the policy, or a request to another host.
  page: async ({ page, gateway }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (/Content.Security.Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (![gateway.url, ...gateway.peers].includes(new URL(request.url()).origin))
        faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },

  open: async ({ page, gateway }, use) => {
    await use(async (route) => {
      if (!page.url().startsWith(gateway.url)) {
        await page.goto(gateway.signInLink());
        await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
      }
      await page.goto(`${gateway.url}/#${route}`);
      // The last page can have buttons of the same names.
      await page.waitForFunction(
        () => document.querySelector("main")?.dataset.route === location.hash.slice(1),
      );
    });
  },
});

/** Holds back each request whose frame matches, until the function that it gives is called. */
export async function withhold(page: Page, requests: RegExp) {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.routeWebSocket(/\/ws$/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((frame) => {
      if (requests.test(String(frame))) void released.then(() => server.send(frame));
      else server.send(frame);
    });
  });
  return release;
}

/** Fails on anything that axe rates serious or critical. */
export async function expectAccessible(page: Page) {
  const { violations } = await new AxeBuilder({ page }).analyze();
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(grave.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`)))
    .toEqual([]);
}
