// An MCP server that wants OAuth. It is its own authorization server, and asks nobody for a password.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const TOKEN = "only-for-the-console-tests";

export async function startHosted() {
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", url);
    const document = documents.get(pathname);
    if (document) {
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(document));
    } else if (pathname === "/authorize") {
      const back = `${searchParams.get("redirect_uri")}?state=${searchParams.get("state")}`;
      const page = `<a href="${back}&code=1">Allow</a> <a href="${back}&error=access_denied">Deny</a>`;
      response.writeHead(200, { "content-type": "text/html" }).end(page);
    } else if (request.headers.authorization === `Bearer ${TOKEN}`) {
      const mcp = new McpServer({ name: "hosted", version: "1" });
      mcp.registerTool("search", {}, () => ({ content: [] }));
      const transport = new StreamableHTTPServerTransport({});
      void mcp.connect(transport).then(() => transport.handleRequest(request, response));
    } else {
      response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const metadata = {
    issuer: url,
    authorization_endpoint: `${url}/authorize`,
    token_endpoint: `${url}/token`,
    registration_endpoint: `${url}/register`,
    code_challenge_methods_supported: ["S256"],
  };
  const documents = new Map<string, object>([
    ["/.well-known/oauth-authorization-server", metadata],
    ["/register", { client_id: "console" }],
    ["/token", { access_token: TOKEN, token_type: "bearer" }],
  ]);
  return { url, close: () => server.close().closeAllConnections() };
}
