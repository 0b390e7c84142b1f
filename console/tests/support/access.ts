import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Page } from "@playwright/test";

import type { ToolsetEntry } from "~/api/schema";

import type { Gateway } from "./gateway";
import { expect } from "./test";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const toggle = (page: Page, name: string) => page.getByRole("switch", { name, exact: true });
export const affected = (page: Page) => page.getByRole("list", { name: "Clients affected" });

export async function choose(page: Page, subject: string, action: string) {
  await button(page, `Actions for ${subject}`).click();
  await page.getByRole("menuitem", { name: action }).click();
}

export async function save(page: Page, name: string) {
  await button(page, "Save").click();
  await expect(page.getByText(`Saved ${name}`).last()).toBeVisible();
  await expect(page.getByRole("button", { name: "Discard", disabled: false })).toHaveCount(0);
}

export const granting = (...toolIds: string[]): ToolsetEntry[] =>
  toolIds.map((toolId) => ({ toolId, enabled: true }));

export const addToolset = async (gateway: Gateway, name: string, ...toolIds: string[]) =>
  (await gateway.call("toolset.create", { name, tools: granting(...toolIds) })).toolset.id;

export const custom = async (gateway: Gateway) =>
  (await gateway.call("toolset.list", { includeBuiltIn: false })).toolsets;

export const toolsOf = async (agent: Client) =>
  (await agent.listTools()).tools.map(({ name }) => name);
