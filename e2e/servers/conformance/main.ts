// The server that stands behind the gateway while the conformance suite runs. It speaks over stdio,
// in 2026-07-28 or, with `--legacy`, in 2025-11-25. It uses no SDK, so that it can do both.

import { createInterface } from "node:readline";
import { answer } from "./methods.js";
import { type Fields, InputRequired, type Request, RpcError } from "./request.js";

interface Message {
  id?: string | number;
  method?: string;
  params?: Fields;
  result?: Fields;
  error?: { code: number; message: string };
}

const ENVELOPE = "io.modelcontextprotocol/";
const isLegacy = process.argv.includes("--legacy");
const capabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { subscribe: true },
  completions: {},
  logging: {},
};

const awaited = new Map<Message["id"], (response: Message) => void>();
const subscriptions: Fields[] = isLegacy ? [{}] : [];
let sessionCapabilities: Fields = {};

function send(message: Message): void {
  console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

async function askInSession(question: Fields): Promise<Fields> {
  const id = `question-${String(awaited.size)}`;
  const response = await new Promise<Message>((resolve) => {
    awaited.set(id, resolve);
    send({ id, ...question });
  });
  if (response.error) throw new RpcError(response.error.code, response.error.message);
  return response.result ?? {};
}

/** A modern request is run from its start in every round, with the answers so far in its state. */
function requestFor(params: Fields): Request {
  const meta = (params._meta ?? {}) as Fields;
  const earlier = JSON.parse((params.requestState ?? "{}") as string) as Fields;
  const answers = { ...earlier, ...(params.inputResponses as Fields | undefined) };
  return {
    params,
    capabilities: isLegacy
      ? sessionCapabilities
      : (meta[`${ENVELOPE}clientCapabilities`] as Fields),
    async ask(questions) {
      if (isLegacy) return Promise.all(Object.values(questions).map(askInSession));
      const given = Object.keys(questions).map((key) => answers[key]);
      if (given.every((it) => typeof it === "object" && it !== null)) return given as Fields[];
      throw new InputRequired({ inputRequests: questions, requestState: JSON.stringify(answers) });
    },
    progress(progress, total) {
      const { progressToken } = meta;
      if (progressToken === undefined) return;
      send({ method: "notifications/progress", params: { progressToken, progress, total } });
    },
    log(data) {
      if (!isLegacy && meta[`${ENVELOPE}logLevel`] === undefined) return;
      send({ method: "notifications/message", params: { level: "info", data } });
    },
    announce(method) {
      for (const tag of subscriptions) send({ method, params: tag });
    },
  };
}

async function respond(method: string, params: Fields): Promise<Fields> {
  if (isLegacy && method === "initialize") {
    sessionCapabilities = params.capabilities as Fields;
    const serverInfo = { name: "fixture", version: "1" };
    return { protocolVersion: "2025-11-25", capabilities, serverInfo };
  }
  if (!isLegacy && method === "server/discover") {
    return { supportedVersions: ["2026-07-28"], capabilities };
  }
  try {
    return await answer(method, requestFor(params));
  } catch (error) {
    if (error instanceof InputRequired) return { resultType: "input_required", ...error.result };
    throw error;
  }
}

createInterface(process.stdin).on("line", (line) => {
  const message = JSON.parse(line) as Message;
  const { id, method, params = {} } = message;
  if (method === undefined) {
    awaited.get(id)?.(message);
  } else if (method === "subscriptions/listen") {
    const tag = { _meta: { [`${ENVELOPE}subscriptionId`]: id } };
    subscriptions.push(tag);
    send({ method: "notifications/subscriptions/acknowledged", params: { ...params, ...tag } });
  } else if (id !== undefined) {
    respond(method, params).then(
      (result) => {
        send({ id, result });
      },
      (error: unknown) => {
        if (!(error instanceof RpcError)) throw error;
        send({ id, error: { ...error.details, code: error.code, message: error.message } });
      },
    );
  }
});
