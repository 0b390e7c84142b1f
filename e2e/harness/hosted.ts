// A hosted MCP server on the official SDK, which takes only the provider's tokens for itself.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { type Provider, RESOURCE_SCOPE } from "./provider.js";

const METADATA = "/.well-known/oauth-protected-resource/mcp";

/** Its one tool, `whoami`, tells the token's subject and then the token. */
export class Hosted {
  /** Its MCP endpoint. */
  url = "";
  /** Each token that it has been shown. */
  readonly seen = new Set<string>();
  readonly #revoked = new Set<string>();
  readonly #keys;
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch((error: unknown) => response.destroy(error as Error));
  });

  private constructor(private readonly provider: Provider) {
    this.#keys = createRemoteJWKSet(new URL("/jwks", provider.issuer));
  }

  static async start(provider: Provider): Promise<Hosted> {
    const hosted = new Hosted(provider);
    await once(hosted.#server.listen(0, "127.0.0.1"), "listening");
    hosted.url = `http://127.0.0.1:${String((hosted.#server.address() as AddressInfo).port)}/mcp`;
    return hosted;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** Refuses every token so far from now on, and echoes it in the refusal. */
  revokeTokens(): void {
    for (const token of this.seen) this.#revoked.add(token);
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url === METADATA) {
      const authorization_servers = [this.provider.issuer];
      const about = {
        resource: this.url,
        authorization_servers,
        scopes_supported: [RESOURCE_SCOPE],
      };
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(about));
      return;
    }
    const token = request.headers.authorization?.replace("Bearer ", "") ?? "";
    if (token) this.seen.add(token);
    const expected = { issuer: this.provider.issuer, audience: this.url };
    const verified = await jwtVerify(token, this.#keys, expected).catch(() => undefined);
    if (!verified || this.#revoked.has(token)) {
      const challenge = `Bearer resource_metadata="${new URL(METADATA, this.url).href}"`;
      response.writeHead(401, { "www-authenticate": challenge }).end(`not valid: ${token}`);
      return;
    }
    const server = new McpServer({ name: "hosted", version: "1" });
    server.registerTool("whoami", { annotations: { readOnlyHint: true } }, () => ({
      content: [{ type: "text", text: `${String(verified.payload.sub)} ${token}` }],
    }));
    const transport = new StreamableHTTPServerTransport({});
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }
}
