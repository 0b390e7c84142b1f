// An agent as the tests see it, whichever SDK and transport it is made of.

import assert from "node:assert/strict";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { Command } from "./child.js";
import type { Gateway } from "./gateway.js";
import type { Inbox } from "./inbox.js";

export const LEGACY = "2025-11-25";
export const MODERN = "2026-07-28";

/** `stdio` goes through `toolcrib stdio`. */
export type Transport = "http" | "stdio" | Launch;

/** How an app starts the entry in its config. */
export interface Launch extends Command {
  env: Record<string, string>;
  cwd: string;
  /** The folders that it declares as its roots. Only the TypeScript SDK takes them. */
  roots?: string[];
}

export type AgentEvent =
  | { type: "progress"; progress: number; total?: number }
  | { type: "toolsChanged" }
  | { type: "elicitation" }
  /** The SDK repeated a call by itself after `input_required`. Seen over HTTP only. */
  | { type: "round" };

/** Every agent asks for progress, and accepts every elicitation with its SDK's `name`. */
export interface Agent {
  readonly protocolVersion: string;
  readonly events: Inbox<AgentEvent>;
  /** The advertised names. */
  tools(): Promise<string[]>;
  /** Rejects with a `Refusal` on a JSON-RPC error. */
  call(name: string, args?: Record<string, unknown>): Promise<CallToolResult>;
  /** Calls a tool, and cancels the call as soon as it reports progress. */
  abandon(name: string): Promise<void>;
  /** The names of the prompts, and the URIs of the resources. */
  contents(): Promise<{ prompts: string[]; resources: string[] }>;
  /** The text of a prompt's first message. */
  prompt(name: string, args: Record<string, string>): Promise<string>;
  /** The text of a resource. */
  read(uri: string): Promise<string>;
  /** Returns once a change of the tool list would be heard. */
  listen(): Promise<void>;
  /** Ends it before its gateway. */
  close(): Promise<void>;
}

export interface Sdk {
  name: string;
  /** The revision that it speaks with its default settings. */
  protocolVersion: string;
  /** The agent lives until the gateway is closed. */
  connect(gateway: Gateway, token: string, transport?: Transport): Promise<Agent>;
}

const text = (result: CallToolResult): string =>
  result.content.map((block) => (block.type === "text" ? block.text : "")).join("");

/** The text of a result that must be a success. */
export function success(result: CallToolResult): string {
  assert.ok(!result.isError, `the call failed: ${text(result)}`);
  return text(result);
}

/** The text of a result that must be a failure. */
export function failure(result: CallToolResult): string {
  assert.ok(result.isError, `the call succeeded: ${text(result)}`);
  return text(result);
}

export function heard(agent: Agent, type: AgentEvent["type"]): AgentEvent[] {
  return agent.events.items.filter((event) => event.type === type);
}
