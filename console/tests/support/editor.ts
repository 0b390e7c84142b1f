// The workflow editor as a person uses it, and definitions to open in it.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import type { Gateway } from "./gateway";
import { expect } from "./test";

export function editorIn(page: Page) {
  const graph = page.getByRole("region", { name: "Graph" });
  const inspector = page.getByRole("complementary", { name: "Inspector" });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const card = (title: string) => graph.getByRole("group", { name: title, exact: true });
  const code = inspector.getByRole("textbox", { name: "Code" });
  return {
    graph,
    inspector,
    button,
    card,
    code,
    outcome: page.getByRole("group", { name: "Outcome" }),
    field: (label: string) => inspector.getByLabel(label, { exact: true }),
    edge: (from: string, to: string) => card(`Edge from ${from} to ${to}`),

    writeCode: async (text: string) => {
      await code.press("ControlOrMeta+a");
      await page.keyboard.insertText(text);
    },

    drawEdge: async (from: string, to: string) => {
      // Hovering waits for the cards to come to rest.
      const end = card(to).locator(".target");
      await end.hover();
      await card(from).locator(".source").hover();
      await page.mouse.down();
      await graph.hover();
      await end.hover({ force: true });
      await page.mouse.up();
    },

    connectFrom: async (title: string) => {
      await button("Connect from").click();
      await page.getByRole("menuitem", { name: title, exact: true }).click();
    },

    addTool: async (id: string) => {
      await button("Add tool").click();
      await page.getByRole("option", { name: id }).click();
    },

    /** Runs the graph on trial, and shows the result of the whole. */
    tryWith: async (values: Record<string, string>) => {
      await button("Test").click();
      const form = page.getByRole("form", { name: "Test arguments" });
      for (const [name, value] of Object.entries(values)) {
        await form.getByLabel(name, { exact: true }).fill(value);
      }
      await button("Run").click();
      await page.getByRole("list", { name: "Steps" }).getByRole("button").first().click();
    },

    save: async () => {
      await button("Save").click();
      await expect(button("Saved")).toBeVisible();
    },
  };
}

export const savedPath = (gateway: Gateway, id: string) =>
  join(gateway.home, "tools", id, "workflow.json");

export const savedText = (gateway: Gateway, id: string) =>
  readFileSync(savedPath(gateway, id), "utf8");

/** Fields are written like `name` or `name:number`. */
export function codeNode(id: string, inputs: string[], outputs: string[], code: string) {
  const fields = (list: string[]) =>
    list.map((field) => field.split(":")).map(([name, type = "text"]) => ({ name, type }));
  return {
    id,
    type: "code",
    data: { code, spec: { inputs: fields(inputs), outputs: fields(outputs) } },
  };
}

export const edgeOf = (source: string, target: string, data?: object) => ({
  id: `${source}-${target}`,
  source,
  target,
  data,
});

const text = (name: string) => [{ name, type: "text" }];

/** Takes `name`, and gives `loud`. */
export const GREETING = {
  name: "Greeting",
  nodes: [
    {
      id: "greet",
      type: "code",
      position: { x: 0, y: 0 },
      data: {
        title: "Greet",
        code: "return { greeting: `Hello, ${name}` };",
        spec: { inputs: text("name"), outputs: text("greeting") },
      },
    },
    {
      id: "shout",
      type: "code",
      position: { x: 340, y: 0 },
      data: {
        title: "Shout",
        code: "return { loud: greeting.toUpperCase() };",
        spec: { inputs: text("greeting"), outputs: text("loud") },
      },
    },
  ],
  edges: [{ id: "greet-shout", source: "greet", target: "shout" }],
};
