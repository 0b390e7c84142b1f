// The admin API, through OpenClaw's clients on `/ws` and as JSON-RPC on `/rpc`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { Ajv } from "ajv";
import { OpenClawClient } from "openclaw-node";
import { connectOperator, Gateway, type Operator } from "../harness/index.js";
import { inSuite } from "../harness/paths.js";

interface Toolset {
  id: string;
  name: string;
  createdAtMs: number;
  updatedAtMs: number;
}
type Caller = Pick<Operator, "request">;

const BUILT_INS = ["builtin-minimal", "builtin-standard", "builtin-full"];
const tools = [{ toolId: "git.*", enabled: true, permissions: ["read"] }];

const routes = [
  {
    name: "/ws",
    codes: {
      invalid: "INVALID_REQUEST",
      missing: "NOT_FOUND",
      forbidden: "FORBIDDEN",
      conflict: "CONFLICT",
      stranger: "FORBIDDEN",
    },
    // Asking for no scope gives all of the token's.
    connect: (gateway: Gateway, token: string): Promise<Caller> =>
      connectOperator(gateway, token, []),
  },
  {
    name: "/rpc",
    codes: { invalid: -32600, missing: -32001, forbidden: -32003, conflict: -32004, stranger: 401 },
    connect: (gateway: Gateway, token: string): Promise<Caller> =>
      Promise.resolve({ request: (method, params) => gateway.rpc(method, params, token) }),
  },
];

for (const { name: route, codes, connect } of routes) {
  describe(`toolsets on ${route}`, () => {
    const gateway = new Gateway();
    let admin: Caller;
    const one = async (method: string, params: object) =>
      (await admin.request<{ toolset: Toolset }>(`toolset.${method}`, params)).toolset;
    const list = async (params: object = {}) =>
      (await admin.request<{ toolsets: Toolset[] }>("toolset.list", params)).toolsets;

    before(async () => {
      await gateway.start("");
      admin = await connect(gateway, gateway.adminToken);
    });
    after(() => gateway.close());

    it("are created, read, listed, updated, duplicated and deleted", async () => {
      const created = await one("create", { name: "  Git ", description: " Reads ", tools });
      const { id, createdAtMs } = created;
      assert.match(id, /^toolset-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
      assert.deepEqual(created, {
        id,
        name: "Git",
        description: "Reads",
        createdAtMs,
        updatedAtMs: createdAtMs,
        tools,
        isBuiltIn: false,
      });
      assert.deepEqual(await one("get", { id }), created);
      assert.deepEqual(
        (await list()).map((toolset) => toolset.id),
        [...BUILT_INS, id],
      );

      const updated = await one("update", { id, patch: { name: "History" } });
      assert.ok(updated.updatedAtMs > created.updatedAtMs);
      assert.deepEqual(updated, { ...created, name: "History", updatedAtMs: updated.updatedAtMs });

      const copies = [await one("duplicate", { id }), await one("duplicate", { id })];
      assert.deepEqual(
        copies.map((copy) => copy.name),
        ["History (Copy)", "History (Copy 2)"],
      );

      assert.deepEqual(await admin.request("toolset.delete", { id }), { deleted: true });
      assert.deepEqual(await admin.request("toolset.delete", { id }), { deleted: false });
      assert.deepEqual(await list({ includeBuiltIn: false }), copies);
    });

    it("refuse bad requests with a code and the cause", async () => {
      await one("create", { name: "Taken", tools });
      const builtIn = "builtin-full";
      const refusals = [
        ["create", { name: " ", tools }, codes.invalid, /^invalid toolset.create params: .*name/],
        ["list", { colour: 1 }, codes.invalid, /^invalid toolset.list params: .*colour/],
        ["get", { id: "gone" }, codes.missing, "toolset not found: gone"],
        ["update", { id: builtIn, patch: {} }, codes.invalid, "cannot modify built-in toolset"],
        ["delete", { id: builtIn }, codes.invalid, "cannot delete built-in toolset"],
        ["create", { name: "TAKEN", tools }, codes.conflict, /with this name already exists$/],
      ] as const;
      for (const [method, params, code, message] of refusals) {
        await assert.rejects(admin.request(`toolset.${method}`, params), { code, message });
      }
    });

    for (const [scope, covered] of Object.entries({
      read: ["read"],
      write: ["read", "write"],
      approvals: ["approvals"],
      admin: ["read", "write", "approvals", "admin"],
    })) {
      it(`give operator.${scope} exactly: ${covered.join(", ")}`, async () => {
        const token = await gateway.addOperator(`has-${scope}`, [`operator.${scope}`]);
        const operator = await connect(gateway, token);
        // Each names something that does not exist, which only those who may ask find out.
        const probes = [
          ["read", "toolset.get", { id: "gone" }],
          ["write", "source.restart", { name: "gone" }],
          ["approvals", "approval.get", { id: "gone" }],
          ["admin", "toolset.duplicate", { id: "gone" }],
        ] as const;
        for (const [needed, method, params] of probes) {
          const expected = covered.includes(needed)
            ? { code: codes.missing }
            : { code: codes.forbidden, message: `missing scope: operator.${needed}` };
          await assert.rejects(operator.request(method, params), expected);
        }
      });
    }

    it("are closed to a client's token", async () => {
      const token = await gateway.addClient("agent", { toolsets: "ALL" });
      await assert.rejects(
        connect(gateway, token).then((agent) => agent.request("toolset.list")),
        { code: codes.stranger },
      );
    });
  });
}

/** Checks a value against a definition in the schema that OpenClaw publishes. */
function assertConforms(definition: string, value: unknown): void {
  const file = inSuite("node_modules/@openclaw/gateway-protocol/protocol.schema.json");
  const { definitions } = JSON.parse(readFileSync(file, "utf8")) as { definitions: object };
  const ajv = new Ajv({ strict: false, validateSchema: false });
  const conforms = ajv.validate({ definitions, $ref: `#/definitions/${definition}` }, value);
  assert.ok(conforms, ajv.errorsText());
}

describe("a connection to /ws", () => {
  const gateway = new Gateway();
  before(() => gateway.start(""));
  after(() => gateway.close());

  it("is greeted as the protocol's schema demands", async () => {
    const { hello } = await connectOperator(gateway);
    assertConforms("HelloOk", hello);
    assert.deepEqual(hello.auth.scopes, ["operator.admin"]);
    assert.ok(hello.features.methods.includes("toolset.list"));
  });

  it("gets no more than the scopes that it asks for", async () => {
    const reader = await connectOperator(gateway, gateway.adminToken, ["operator.read"]);
    await assert.rejects(reader.request("toolset.create", { name: "No", tools }), {
      code: "FORBIDDEN",
    });
  });

  it("hears the changes that its scopes cover, numbered without gaps", async () => {
    const admin = await connectOperator(gateway);
    const reader = await connectOperator(gateway, gateway.adminToken, ["operator.read"]);
    await gateway.addOperator("newcomer", ["operator.read"]);
    await admin.events.find("operator.changed", ({ event }) => event === "operator.changed");
    await gateway.rpc("toolset.create", { name: "Announced", tools });
    const change = await reader.events.find("change", ({ event }) => event === "toolset.changed");

    assertConforms("EventFrame", change);
    assert.ok(!reader.events.items.some(({ event }) => event === "operator.changed"));
    assert.deepEqual(
      reader.events.items.map(({ seq }) => seq),
      reader.events.items.map((_, index) => index + 1),
    );
  });

  it("is closed when its token is revoked", async () => {
    const token = await gateway.addOperator("leaver", ["operator.admin"]);
    const leaver = await connectOperator(gateway, token);
    await gateway.rpc("operator.remove", { name: "leaver" });
    assert.equal(await leaver.closed.find("close"), 1008);
  });

  describe("by openclaw-node", () => {
    function client(token: string): OpenClawClient {
      const client = new OpenClawClient({
        url: `${gateway.url.replace("http", "ws")}/ws`,
        token,
        scopes: ["operator.admin"],
        autoReconnect: false,
        deviceIdentityPath: join(gateway.env.HOME, "device.json"),
      });
      client.on("error", () => undefined);
      gateway.onClose(() => client.disconnect());
      return client;
    }

    it("manages toolsets", async () => {
      const admin = client(gateway.adminToken);
      await admin.connect();
      const { payload } = await admin.request("toolset.create", { name: "Second client", tools });
      const { id } = (payload as { toolset: Toolset }).toolset;
      assert.deepEqual(await gateway.rpc("toolset.get", { id }), payload);
    });

    it("is refused, and not left hanging, with a wrong token", async () => {
      await assert.rejects(client("wrong").connect(), /closed before handshake|token/);
    });
  });
});
