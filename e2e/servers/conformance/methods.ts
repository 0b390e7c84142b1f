// The methods that are the same in both eras.

import { prompts } from "./prompts.js";
import { type Fields, PNG, type Request, RpcError } from "./request.js";
import { definition, tools } from "./tools.js";

const description = "For the conformance suite.";
const resources: Record<string, Fields> = {
  "test://static-text": { mimeType: "text/plain", text: "A text." },
  "test://static-binary": { mimeType: "image/png", blob: PNG },
  "test://watched-resource": { mimeType: "text/plain", text: "It never changes." },
};

function read(uri: string): Fields {
  const id = /^test:\/\/template\/([^/]+)\/data$/.exec(uri)?.[1];
  const content = id
    ? { mimeType: "application/json", text: JSON.stringify({ id }) }
    : resources[uri];
  if (!content) throw new RpcError(-32602, "No such resource.", { data: { uri } });
  return { contents: [{ uri, ...content }] };
}

function named<T>(all: Record<string, T>, { params }: Request): T {
  const found = all[params.name as string];
  if (!found) throw new RpcError(-32602, "No such name.");
  return found;
}

export async function answer(method: string, request: Request): Promise<Fields> {
  switch (method) {
    case "tools/list":
      return { tools: Object.keys(tools).map(definition) };
    case "tools/call":
      return named(tools, request)(request);
    case "prompts/list":
      return { prompts: Object.keys(prompts).map((name) => ({ name, description })) };
    case "prompts/get": {
      const contents = await named(prompts, request)(request);
      return { messages: contents.map((content) => ({ role: "user", content })) };
    }
    case "resources/list":
      return { resources: Object.keys(resources).map((uri) => ({ uri, name: uri, description })) };
    case "resources/templates/list":
      return { resourceTemplates: [{ uriTemplate: "test://template/{id}/data", name: "data" }] };
    case "resources/read":
      return read(request.params.uri as string);
    case "completion/complete":
      return { completion: { values: ["first", "second"] } };
    case "logging/setLevel":
    case "resources/subscribe":
    case "resources/unsubscribe":
      return {};
    default:
      throw new RpcError(-32601, "No such method.");
  }
}
