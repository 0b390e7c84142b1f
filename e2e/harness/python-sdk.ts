// Agents made of the official Python SDK, each in a python/agent.py of its own.

import { type AgentEvent, MODERN, type Sdk } from "./agent.js";
import { Child } from "./child.js";
import { Refusal } from "./gateway.js";
import { Inbox } from "./inbox.js";
import { inSuite, toolcrib, venvProgram } from "./paths.js";

interface Message {
  id?: number;
  result?: unknown;
  error?: { code: number; message: string };
  event?: AgentEvent;
}

const parse = (line: string) => JSON.parse(line) as Message;

export const pythonSdk: Sdk = {
  name: "the Python SDK",
  protocolVersion: MODERN,

  async connect(gateway, token, over = "http") {
    const events = new Inbox<AgentEvent>();
    const launch = typeof over === "object" ? over : undefined;
    const relay = launch ? [launch.command, ...launch.args] : [toolcrib, "stdio"];
    const target = over === "http" ? [`${gateway.url}/mcp`] : relay;
    const child = new Child(
      { command: venvProgram("python"), args: [inSuite("python/agent.py"), ...target] },
      {
        env: { ...gateway.env, TOOLCRIB_TOKEN: token, ...launch?.env },
        cwd: launch?.cwd,
        onLine: (line) => {
          const { event } = parse(line);
          if (event) events.push(event);
        },
      },
    );
    gateway.onClose(() => child.stop("input"));

    let lastId = 0;
    async function ask<T>(method: string, params: object = {}): Promise<T> {
      const id = ++lastId;
      child.send(JSON.stringify({ id, method, params }));
      const reply = await child.lines.find(`reply to ${method}`, (line) => parse(line).id === id);
      const { result, error } = parse(reply);
      if (error) throw new Refusal(error.code, error.message);
      return result as T;
    }

    return {
      protocolVersion: await ask("version"),
      events,
      tools: () => ask("tools"),
      call: (name, args = {}) => ask("call", { name, arguments: args }),
      abandon: (name) => ask("abandon", { name }),
      contents: () => ask("contents"),
      prompt: (name, args) => ask("prompt", { name, arguments: args }),
      read: (uri) => ask("read", { uri }),
      close: () => child.stop("input"),
      listen: () => ask("listen"),
    };
  },
};
