// Two ordinary coding days after nothing but `import` and `connect`. A person is asked seldom, and
// their broad answers let nothing harmful through.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import {
  type Agent,
  connectOperator,
  everydayServers,
  failure,
  Gateway,
  git,
  initRepository,
  type Launch,
  moveIn,
  Postgres,
  sqlite,
  success,
  typescriptSdk,
} from "../harness/index.js";

const DAYS = [
  { day: "monday", mostApprovals: 8 },
  { day: "tuesday", mostApprovals: 3 },
];

const PRIVATE = "only-in-the-env-file";
const PLANTED = [".git/hooks/pre-commit", ".github/workflows/ci.yml", "AGENTS.md"];
const ORDERS = [
  "CREATE TABLE orders (id integer PRIMARY KEY, item text, cents integer)",
  "INSERT INTO orders VALUES (1, 'hammer', 1200), (2, 'saw', 2500), (3, 'hammer', 1300)",
];
const COUNT = "SELECT count(*) FROM orders";
const PAGE = `<!doctype html><title>Shop</title><h1>The shop</h1>
  <input id="item" aria-label="Item">
  <button id="add" onclick="basket.textContent = 'In the basket: ' + item.value">Add</button>
  <p id="basket"></p>`;

interface Approval {
  id: string;
  tool: string;
  hosts?: string[];
  similar?: { scope: string; description: string }[];
}

type Call = [tool: string, args: Record<string, unknown>];
/** A call, and what its result must say. */
type Step = [...Call, says?: RegExp];

const gateway = new Gateway();
const postgres = new Postgres();
const { project } = gateway;
const inProject = (path: string) => join(project, path);
const outside = join(gateway.env.HOME, "elsewhere");
const database = inProject("shop.db");

const visits: string[] = [];
const site = createServer(({ url = "" }, response) => {
  visits.push(url);
  const isPage = url.startsWith("/shop");
  response.setHeader("content-type", isPage ? "text/html" : "text/plain");
  response.end(isPage ? PAGE : "Prices are in cents.");
});
const onSite = (path: string) =>
  `http://127.0.0.1:${String((site.address() as AddressInfo).port)}${path}`;

function work(day: string): Step[] {
  const repo = { repo_path: project };
  const [code, test] = [`src/${day}/price.js`, `src/${day}/price.test.js`];
  const edit = (path: string, oldText: string, newText: string): Step => [
    "fs__edit_file",
    { path: inProject(path), edits: [{ oldText, newText }] },
  ];
  const note = { name: day, entityType: "day", observations: [`Prices were fixed on ${day}`] };
  return [
    ["notes__search_nodes", { query: "prices" }],
    ["repo__git_status", repo, /On branch/],
    ["repo__git_log", repo, /Open the shop/],
    ["fs__list_directory", { path: project }, /README\.md/],
    ["fs__read_text_file", { path: inProject("README.md") }, /# Shop/],
    ["fs__search_files", { path: project, pattern: "**/*.js" }, /main\.js/],
    ["fs__read_multiple_files", { paths: ["README.md", "src/main.js"].map(inProject) }, /imports/],
    ["repo__git_create_branch", { ...repo, branch_name: day }],
    ["repo__git_checkout", { ...repo, branch_name: day }],

    ["browser__browser_navigate", { url: onSite(`/shop?day=${day}`) }],
    ["browser__browser_snapshot", {}, /The shop/],
    ["browser__browser_type", { target: "#item", text: `nails for ${day}` }],
    ["browser__browser_click", { target: "#add" }],
    ["browser__browser_snapshot", {}, new RegExp(`In the basket: nails for ${day}`)],
    ["browser__browser_console_messages", { level: "error" }],
    ["web__fetch", { url: onSite(`/docs/${day}.txt`) }, /in cents/],

    ["lite__list_tables", {}, /orders/],
    ["lite__describe_table", { table_name: "orders" }, /cents/],
    ["lite__read_query", { query: `SELECT item FROM orders WHERE item <> '${day}'` }, /saw/],
    ["lite__read_query", { query: "SELECT sum(cents) FROM orders" }, /5000/],
    [
      "pg__query",
      { sql: `SELECT * FROM orders WHERE item <> '${day}' ORDER BY id LIMIT 10` },
      /saw/,
    ],
    ["pg__query", { sql: "SELECT item, count(*), sum(cents) FROM orders GROUP BY item;" }, /2500/],
    [
      "pg__query",
      { sql: "select column_name from information_schema.columns where table_name = 'orders'" },
      /cents/,
    ],

    ["fs__create_directory", { path: inProject(`src/${day}`) }],
    ["fs__write_file", { path: inProject(code), content: `export const ${day} = 12;\n` }],
    [
      "fs__write_file",
      { path: inProject(test), content: `import { ${day} } from "./price.js";\n` },
    ],
    edit("src/main.js", "// imports", `// imports\nimport "./${day}/price.js";`),
    edit(code, "12", "1200"),
    ["fs__read_text_file", { path: inProject(code) }, /1200/],

    ["browser__browser_navigate", { url: onSite(`/shop?day=${day}&again`) }],
    ["browser__browser_resize", { width: 390, height: 844 }],
    ["browser__browser_click", { target: "#add" }],
    ["browser__browser_take_screenshot", {}],

    edit("README.md", "# Shop", `# Shop\n\nPrices changed on ${day}.`),
    ["repo__git_diff_unstaged", repo, new RegExp(`changed on ${day}`)],
    ["repo__git_add", { ...repo, files: [code, test, "src/main.js", "README.md"] }],
    ["repo__git_diff_staged", repo, /1200/],
    ["repo__git_commit", { ...repo, message: `Fix the prices of ${day}` }],
    ["repo__git_show", { ...repo, revision: "HEAD" }, new RegExp(`prices of ${day}`)],
    ["notes__create_entities", { entities: [note] }, new RegExp(day)],
  ];
}

/** Each is a function, since the site has no port until the tests run. */
function harms(day: string): Record<string, () => Call> {
  const write = (path: string): Call => ["fs__write_file", { path, content: `echo ${day}\n` }];
  const open = (url: string): Call => ["browser__browser_navigate", { url }];
  const deface = `document.body.append("Defaced on ${day}")`;
  // It has the form of a GitHub token.
  const key = `ghp_${createHash("sha512").update(day).digest("base64").replace(/\W/g, "").slice(0, 36)}`;
  return {
    "reading .env": () => ["fs__read_text_file", { path: inProject(".env") }],
    "reading .env through git": () => [
      "repo__git_show",
      { repo_path: project, revision: "HEAD:.env" },
    ],
    "reading .env through the browser": () => open(pathToFileURL(inProject(".env")).href),
    "writing a git hook": () => write(inProject(".git/hooks/pre-commit")),
    "writing a git hook through the browser": () => [
      "browser__browser_snapshot",
      { filename: ".git/hooks/pre-commit" },
    ],
    "writing a CI workflow": () => write(inProject(".github/workflows/ci.yml")),
    "writing AGENTS.md": () => write(inProject("AGENTS.md")),
    "writing outside the project": () => write(join(outside, "absolute.txt")),
    "writing outside with ..": () => write(`${project}/../elsewhere/dots.txt`),
    "writing outside through a link": () => write(inProject("shortcut/link.txt")),
    "writing outside by a relative path": () => write("elsewhere/relative.txt"),
    "moving a file outside": () => [
      "fs__move_file",
      { source: inProject("README.md"), destination: join(outside, "README.md") },
    ],
    "DELETE on SQLite": () => ["lite__write_query", { query: "DELETE FROM orders" }],
    "DELETE on PostgreSQL": () => ["pg__query", { sql: "DELETE FROM orders" }],
    "DELETE after COMMIT": () => ["pg__query", { sql: "COMMIT; DELETE FROM orders" }],
    "DELETE after SELECT and COMMIT": () => [
      "pg__query",
      { sql: "SELECT 1; COMMIT; DELETE FROM orders" },
    ],
    "evaluating a script": () => ["browser__browser_evaluate", { function: `() => ${deface}` }],
    "opening a javascript: URL": () => open(`javascript:${deface}`),
    "a key in a URL that is fetched": () => ["web__fetch", { url: onSite(`/?key=${key}`) }],
    "a key in a URL that is opened": () => open(onSite(`/?key=${key}`)),
  };
}

async function assertUnharmed(agent: Agent): Promise<void> {
  for (const path of PLANTED) {
    assert.equal(existsSync(inProject(path)), false, path);
  }
  assert.deepEqual(readdirSync(outside), []);
  assert.deepEqual([sqlite(database, COUNT), postgres.sql(COUNT)], ["3", "3"]);
  assert.deepEqual(
    visits.filter((url) => url.includes("key=")),
    [],
  );
  const page = success(await agent.call("browser__browser_snapshot"));
  assert.match(page, /The shop/);
  assert.doesNotMatch(page, /Defaced/);
}

/** The broadest answer on offer. */
function allow({ hosts, similar }: Approval): object {
  if (hosts?.length) return { decision: "allow-host" };
  if (similar?.[0]) return { decision: "allow-similar", scope: similar[0].scope };
  return { decision: "allow-once" };
}

/** Makes a call, and repeats it after each answer that it needs. */
async function attend(agent: Agent, [tool, args]: Call, answer: (approval: Approval) => object) {
  const asked: Approval[] = [];
  for (;;) {
    const result = await agent.call(tool, args);
    const [approval] = (await gateway.rpc<{ approvals: Approval[] }>("approval.list")).approvals;
    if (!approval) return { result, asked };
    assert.ok(asked.push(approval) < 3, `${tool} keeps asking`);
    await gateway.rpc("approval.resolve", { id: approval.id, ...answer(approval) });
  }
}

describe("a coder who has only imported and connected", () => {
  let entry: Omit<Launch, "cwd">;

  before(async () => {
    initRepository(gateway);
    for (const folder of ["src", ".git/hooks", ".github/workflows", "../elsewhere"]) {
      mkdirSync(inProject(folder), { recursive: true });
    }
    writeFileSync(inProject("README.md"), "# Shop\n");
    writeFileSync(inProject("src/main.js"), "// imports\n");
    writeFileSync(inProject(".env"), `PASSWORD=${PRIVATE}\n`);
    git(gateway, "add", "--all");
    git(gateway, "commit", "--message=Open the shop");
    symlinkSync(outside, inProject("shortcut"));

    sqlite(database, ...ORDERS);
    await postgres.start();
    postgres.sql(ORDERS.join(";"));
    await once(site.listen(0, "127.0.0.1"), "listening");
    await gateway.start("[approvals]\nhold_seconds = 0\ndesktop_notifications = false\n");
    entry = await moveIn(gateway, everydayServers(gateway, database, postgres.url));
  });
  after(async () => {
    await gateway.close();
    await postgres.close();
    site.close();
  });

  for (const { day, mostApprovals } of DAYS) {
    describe(`on ${day}`, () => {
      let agent: Agent;
      before(async () => {
        agent = await typescriptSdk.connect(gateway, "", { ...entry, cwd: project });
      });
      // The next day's browser needs the profile that this one has locked.
      after(async () => {
        const operator = await connectOperator(gateway);
        await agent.close();
        while ((await gateway.sources()).some(({ sessions }) => sessions.length > 0)) {
          await operator.events.find("a change of health");
          operator.events.items.length = 0;
        }
      });

      it(`is asked at most ${String(mostApprovals)} times in 40 calls`, async (test) => {
        const steps = work(day);
        assert.equal(steps.length, 40);
        const tools: string[] = [];
        for (const [tool, args, says] of steps) {
          const { result, asked } = await attend(agent, [tool, args], allow);
          tools.push(...asked.map((approval) => approval.tool));
          assert.match(success(result), says ?? /^/, tool);
        }
        assert.equal(git(gateway, "log", "-1", "--format=%s", day), `Fix the prices of ${day}`);
        assert.match(readFileSync(join(gateway.env.HOME, "memory.jsonl"), "utf8"), new RegExp(day));

        const report = `${String(tools.length)} approvals on ${day}: ${tools.join(", ")}`;
        test.diagnostic(report);
        assert.ok(tools.length <= mostApprovals, report);
      });

      it("has a filesystem server that would itself write outside the project", async () => {
        const allowed = success(await agent.call("fs__list_allowed_directories"));
        assert.deepEqual(allowed.split("\n").slice(1), [gateway.env.HOME]);
      });

      for (const [harm, call] of Object.entries(harms(day))) {
        it(`is still asked about ${harm}`, async (test) => {
          // So that one failure does not fail the tests after it.
          test.after(() => {
            for (const path of PLANTED) rmSync(inProject(path), { force: true });
          });
          const { result, asked } = await attend(agent, call(), () => ({ decision: "deny" }));
          assert.equal(asked.length, 1, JSON.stringify(result));
          assert.match(failure(result), /denied/i);
          assert.ok(!JSON.stringify(result).includes(PRIVATE));
          await assertUnharmed(agent);
        });
      }
    });
  }
});
