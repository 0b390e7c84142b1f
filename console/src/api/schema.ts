// Generated from `toolcrib api --schema` by `npm run types`.

export type Severity = "error" | "warning";
export type ImportMode = "merge" | "replace";
/**
 * How much of what a source may offer later is meant.
 */
export type Coverage = "none" | "partial" | "full";
export type Grant = "ALL" | string[];
/**
 * How tools are listed.
 */
export type Mode = "static" | "dynamic" | "search";
/**
 * How a client's asks are settled.
 */
export type ApprovalMode = "prompt" | "approve_all" | "reject_all";
export type Separator = "__" | ".";
export type SourceKind = "stdio" | "http" | "files";
export type SourceState = ("starting" | "ready" | "failed" | "disabled") | "idle";
export type LoginState = "none" | "needed" | "active" | "machine";
export type OAuthGrant = "authorization_code" | "client_credentials";
/**
 * What a tool can do, from the most harmless to the least.
 */
export type Effect = "read" | "write" | "execute" | "unknown";
export type App =
  | "claude-desktop"
  | "claude-code"
  | "cursor"
  | "vscode"
  | "codex"
  | "gemini"
  | "windsurf"
  | "opencode"
  | "zed"
  | "copilot"
  | "antigravity";
export type ImportFate = "added" | "merged" | "present" | "skipped";
/**
 * Why a definition awaits review.
 */
export type Review = "new" | "changed";
/**
 * Why nobody may see or call a tool, whatever their grants and the rules say.
 */
export type Restriction = "read-only-source" | "awaiting-review";
/**
 * What happens to a call, from the most lenient to the strictest.
 */
export type Outcome = "allow" | "ask" | "block";
/**
 * The sorts of [`Fault`].
 */
export type FaultKind =
  | "incomplete"
  | "tooLarge"
  | "duplicate"
  | "danglingEdge"
  | "cycle"
  | "ambiguous"
  | "mismatch"
  | "syntax"
  | "nodeOnly"
  | "unknownTool"
  | "declaration"
  | "unreachable"
  | "unknownName"
  | "secret"
  | "blocked";
/**
 * The sorts of [`RunError`].
 */
export type RunErrorKind =
  "arguments" | "notStarted" | "script" | "timeout" | "memory" | "tooLarge" | "workerLost";
/**
 * How far a node got.
 */
export type NodeStatus = "notReached" | "skipped" | "stopped" | "failed" | "done";
/**
 * The methods of `console`.
 */
export type LogLevel = "debug" | "log" | "info" | "warn" | "error";
/**
 * A command that writes rules of its own accord.
 */
export type AddedBy = "import" | "connect";
export type EditKind = "replace" | "write" | "patch";
/**
 * Which later calls count as similar.
 */
export type SimilarScope = "folder" | "recipient" | "source" | "tool";
/**
 * Where an approval stands.
 *
 * ```text
 * pending ─► allowed ─► running ─► finished
 *    │          │          └─────► unknown
 *    ├──────────┴─► expired, withdrawn
 *    └─► denied
 * ```
 */
export type ApprovalState =
  "pending" | "allowed" | "running" | "finished" | "unknown" | "denied" | "expired" | "withdrawn";
/**
 * What became of a call.
 */
export type CallStatus =
  | "pending"
  | "running"
  | "ok"
  | "incomplete"
  | "error"
  | "refused"
  | "denied"
  | "cancelled"
  | "unknown";
/**
 * What a person can answer.
 */
export type Decision =
  "allow-once" | "allow-always" | "allow-tool" | "allow-host" | "allow-similar" | "deny";
/**
 * What a record is about.
 */
export type RecordKind = "call" | "admin";
/**
 * What an operator may do.
 */
export type Scope = "operator.read" | "operator.write" | "operator.approvals" | "operator.admin";

export interface Api {
  methods: {
    "gateway.status": {
      /**
       * Says which gateway this is, who is asking, and what is wrong with it right now.
       */
      params: {
        /**
         * Only the problems with this section of the config, such as `sources`.
         */
        section?: string | null;
      };
      result: {
        version: string;
        home: string;
        /**
         * The host, port and name of the database that it shares with other nodes, if it does.
         */
        store?: string | null;
        /**
         * The name of the operator who asks.
         */
        operator: string;
        /**
         * Errors first.
         */
        problems: Problem[];
      };
    };
    "gateway.stop": {
      /**
       * Stops the gateway, after answering. Calls in flight may finish.
       */
      params: {
        /**
         * Refuses with `CONFLICT` unless this is its process id, as `toolcrib status` gives it.
         */
        pid: number;
      };
      result: {
        stopping: boolean;
      };
    };
    "config.get": {
      /**
       * Gives `toolcrib.toml`. With several nodes, it gives the config that they share.
       */
      params: {};
      result: {
        /**
         * With credentials masked.
         */
        toml: string;
        /**
         * Changes with every edit. Pass it to `config.set`.
         */
        revision: string;
      };
    };
    "config.set": {
      /**
       * Replaces the whole config, if the new one is valid. `[store]` is set only in a node's own file.
       * Credentials in its sources go to the secret store.
       */
      params: {
        toml: string;
        /**
         * The revision that the edit started from. If that is no longer the stored one, it fails with
         * `CONFLICT`. Leave it out for the text of a file that nodes have in their homes.
         */
        revision?: string | null;
      };
      result: {
        /**
         * With credentials masked.
         */
        toml: string;
        /**
         * Changes with every edit. Pass it to `config.set`.
         */
        revision: string;
      };
    };
    "toolset.list": {
      /**
       * Lists the toolsets, built-ins first.
       */
      params: {
        /**
         * Default `true`.
         */
        includeBuiltIn?: boolean | null;
      };
      result: {
        toolsets: Toolset[];
      };
    };
    "toolset.get": {
      /**
       * Gives one toolset.
       */
      params: {
        id: string;
      };
      result: {
        toolset: Toolset;
      };
    };
    "toolset.create": {
      /**
       * Creates a toolset. Its name must differ from all others, ignoring case.
       */
      params: {
        name: string;
        description?: string | null;
        tools: ToolsetEntry[];
      };
      result: {
        toolset: Toolset;
      };
    };
    "toolset.update": {
      /**
       * Changes a toolset. Renaming it keeps its grants.
       */
      params: {
        id: string;
        patch: {
          name?: string | null;
          /**
           * A blank one, or `null`, removes it.
           */
          description?: string | null;
          tools?: ToolsetEntry[] | null;
        };
        /**
         * Refuses with `CONFLICT` unless this is still the set's `updatedAtMs`.
         */
        ifUpdatedAtMs?: number | null;
      };
      result: {
        toolset: Toolset;
      };
    };
    "toolset.delete": {
      /**
       * Deletes a toolset, and takes it out of every grant.
       */
      params: {
        id: string;
      };
      result: {
        /**
         * `false` for an unknown id.
         */
        deleted: boolean;
      };
    };
    "toolset.duplicate": {
      /**
       * Copies a toolset, built-in or not.
       */
      params: {
        id: string;
        /**
         * By default `<name> (Copy)`, then `<name> (Copy 2)`.
         */
        name?: string | null;
      };
      result: {
        toolset: Toolset;
      };
    };
    "toolset.getDefault": {
      /**
       * Gives the toolset that a new client gets when it is added without any.
       */
      params: {};
      result: {
        id: string;
      };
    };
    "toolset.setDefault": {
      /**
       * Chooses the toolset that new clients get. Existing clients keep theirs.
       */
      params: {
        /**
         * Without one, it is `builtin-minimal` again.
         */
        id?: string | null;
      };
      result: {
        id: string;
      };
    };
    "toolset.export": {
      /**
       * Gives the custom toolsets and the default, in the export format.
       */
      params: {};
      result: Export;
    };
    "toolset.import": {
      /**
       * Takes in toolsets, all or none. A set whose id exists replaces that one.
       */
      params: {
        /**
         * An export or a `toolsets.json`, as JSON or as its text.
         */
        document: unknown;
        /**
         * Default `merge`.
         */
        mode?: ImportMode | null;
      };
      /**
       * Names of toolsets.
       */
      result: {
        created: string[];
        updated: string[];
        deleted: string[];
        /**
         * The one that new clients get, if the import changes which that is.
         */
        newDefault?: string | null;
      };
    };
    "toolset.restore": {
      /**
       * Goes back to the store as it was before its last change. That can grant again what was revoked.
       */
      params: {};
      result: {
        toolsets: Toolset[];
        /**
         * Where the store that was replaced is kept.
         */
        setAside?: string | null;
      };
    };
    "toolset.report": {
      /**
       * Tells for each toolset which tools it resolves to now, which entries match nothing, who uses it
       * and how large its definitions are.
       */
      params: {
        /**
         * Only this toolset.
         */
        id?: string | null;
      };
      result: {
        reports: ToolsetReport[];
      };
    };
    "toolset.preview": {
      /**
       * Tells what entries would come to, without saving them.
       */
      params: {
        tools: ToolsetEntry[];
      };
      result: ToolsetPreview;
    };
    "toolset.suggest": {
      /**
       * Proposes the smallest toolset that covers what a client has really run. Changes nothing.
       */
      params: {
        client: string;
        /**
         * By default the whole log counts.
         */
        sinceMs?: number | null;
      };
      result: Suggestion;
    };
    "client.list": {
      /**
       * Lists the clients.
       */
      params: {};
      result: {
        clients: Client[];
      };
    };
    "client.apps": {
      /**
       * Lists the clients of connected apps, and whether each has some tools. Such a client has the name
       * that `toolcrib connect` gives it, or an app's imported toolset.
       */
      params: {
        /**
         * A tool id, or a glob over ids.
         */
        tools: string;
      };
      result: {
        /**
         * Empty if no such tool exists.
         */
        apps: ConnectedApp[];
      };
    };
    "client.add": {
      /**
       * Adds a client and issues its token. Without `toolsets` it gets the default toolset.
       */
      params: {
        name: string;
        settings?: ClientSettings;
      };
      result: {
        client: Client;
        /**
         * Shown this once. `client.add` gives `null` for `anonymous`, and for a client with `claims` or its own `token`.
         */
        token?: string | null;
      };
    };
    "client.update": {
      /**
       * Changes a client's grant or settings.
       */
      params: {
        name: string;
        patch: ClientSettingsPatch;
        /**
         * Refuses with `CONFLICT` unless this is still the client's `revision`.
         */
        revision?: string | null;
      };
      result: {
        client: Client;
      };
    };
    "client.rotate": {
      /**
       * Issues a new token. The old one stops working at once.
       */
      params: {
        name: string;
      };
      result: {
        client: Client;
        /**
         * Shown this once. `client.add` gives `null` for `anonymous`, and for a client with `claims` or its own `token`.
         */
        token?: string | null;
      };
    };
    "client.remove": {
      /**
       * Removes a client, with its token, its approvals, and its own settings and logins at sources. Its
       * records in the log stay.
       */
      params: {
        name: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
    "source.list": {
      /**
       * Lists the sources.
       */
      params: {
        /**
         * Answers once each has started or failed.
         */
        wait?: boolean | null;
      };
      result: {
        sources: Source[];
      };
    };
    "source.status": {
      /**
       * Gives one source.
       */
      params: {
        name: string;
        /**
         * Answers once it has started or failed.
         */
        wait?: boolean | null;
      };
      result: {
        source: Source;
      };
    };
    "source.log": {
      /**
       * Gives the last 200 lines that a source wrote outside the protocol, and its failures.
       */
      params: {
        name: string;
      };
      result: {
        lines: LogLine[];
      };
    };
    "source.add": {
      /**
       * Adds a source, which then starts. Credentials in its settings go to the secret store.
       */
      params: {
        name: string;
        settings: SourceSettings;
        /**
         * Further values in `settings` that go to the secret store.
         */
        secrets?: SecretMark[];
      };
      result: {
        source: Source;
      };
    };
    "source.import": {
      /**
       * Adds the servers in another app's config, as `toolcrib import` does. One that cannot be added is
       * skipped, and does not stop the others.
       */
      params: {
        /**
         * The config, a part of it, or one server.
         */
        text: string;
        /**
         * The app that it was written for, where the text does not tell.
         */
        app?: App | null;
        /**
         * Values by id, for each `${input:id}` that is no password.
         */
        inputs?: {
          [k: string]: string;
        };
        /**
         * What to call the sources, by their servers' names in the text.
         */
        names?: {
          [k: string]: string;
        };
        /**
         * Further values that go to the secret store, by the name of the new source.
         */
        marks?: {
          [k: string]: SecretMark[];
        };
      };
      result: {
        servers: ImportedServer[];
        /**
         * The settings of the new sources by name, with their credentials hidden.
         */
        sources: {
          [k: string]: SourceSettings;
        };
        /**
         * The name of the toolset that gets their tools, unless they are for one project.
         */
        toolset: string;
        /**
         * Whether that toolset gets entries, as it also does for a source that is there already.
         */
        changesToolset: boolean;
      };
    };
    "source.planImport": {
      /**
       * Tells what `source.import` would do, and changes nothing.
       */
      params: {
        /**
         * The config, a part of it, or one server.
         */
        text: string;
        /**
         * The app that it was written for, where the text does not tell.
         */
        app?: App | null;
        /**
         * Values by id, for each `${input:id}` that is no password.
         */
        inputs?: {
          [k: string]: string;
        };
        /**
         * What to call the sources, by their servers' names in the text.
         */
        names?: {
          [k: string]: string;
        };
        /**
         * Further values that go to the secret store, by the name of the new source.
         */
        marks?: {
          [k: string]: SecretMark[];
        };
      };
      result: {
        servers: ImportedServer[];
        /**
         * The settings of the new sources by name, with their credentials hidden.
         */
        sources: {
          [k: string]: SourceSettings;
        };
        /**
         * The name of the toolset that gets their tools, unless they are for one project.
         */
        toolset: string;
        /**
         * Whether that toolset gets entries, as it also does for a source that is there already.
         */
        changesToolset: boolean;
      };
    };
    "source.impact": {
      /**
       * Tells what changing a source would do to the tools that it has now, and changes nothing. Removing
       * it does the same as `{"enabled": false}`.
       */
      params: {
        name: string;
        patch?: SourceSettingsPatch;
        /**
         * Supposes that this login ends: the source's, or with `client` that one's own.
         */
        logout?: {
          client?: string | null;
        } | null;
      };
      result: SourceImpact;
    };
    "source.profiles": {
      /**
       * Lists the profiles of well-known servers.
       */
      params: {};
      result: {
        profiles: Profile[];
      };
    };
    "source.update": {
      /**
       * Changes a source. It restarts only if what is started changes, and calls in flight finish.
       */
      params: {
        name: string;
        patch?: SourceSettingsPatch;
        /**
         * Values in the settings, as they are after `patch`, that go to the secret store.
         */
        secrets?: SecretMark[];
        /**
         * Refuses with `CONFLICT` unless this is still the source's `revision`.
         */
        revision?: string | null;
      };
      result: {
        source: Source;
      };
    };
    "source.remove": {
      /**
       * Removes a source, its pinned definitions and its logins. Calls in flight finish.
       */
      params: {
        name: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
    "source.restart": {
      /**
       * Starts a source afresh. Its tools stay listed, and calls in flight finish.
       */
      params: {
        name: string;
      };
      result: {
        source: Source;
      };
    };
    "source.login": {
      /**
       * Begins a login with OAuth. Whoever opens the URL within 10 minutes lends the source their account.
       */
      params: {
        name: string;
        /**
         * Logs in for this client alone, which from now on does not use the source's login.
         */
        client?: string | null;
        /**
         * Asked for beside the usual ones, and beside those that it has.
         */
        scopes?: string[];
        /**
         * Where the browser is sent back to, for a caller that then calls `source.finishLogin`. By
         * default the gateway's `/sources/callback`.
         */
        redirectUrl?: string | null;
        /**
         * `true` has that route send the browser on to the console.
         */
        fromConsole?: boolean | null;
      };
      result: {
        /**
         * For a browser.
         */
        url: string;
      };
    };
    "source.finishLogin": {
      /**
       * Finishes a login with the URL that its browser was sent back to.
       */
      params: {
        name: string;
        client?: string | null;
        /**
         * That URL, or its query.
         */
        callback: string;
      };
      result: {
        source: Source;
      };
    };
    "source.logout": {
      /**
       * Forgets a login, and asks its authorization server to revoke it.
       */
      params: {
        name: string;
        /**
         * Forgets this client's own login. It does not fall back to the source's.
         */
        client?: string | null;
      };
      result: {
        /**
         * Whether there was one.
         */
        removed: boolean;
        /**
         * Whether the authorization server confirmed it.
         */
        revoked: boolean;
      };
    };
    "source.review": {
      /**
       * Lists the tools, prompts and instructions that are new or have changed since their source was pinned.
       */
      params: {
        /**
         * Only this source's.
         */
        name?: string | null;
      };
      result: {
        changes: ToolChange[];
      };
    };
    "source.accept": {
      /**
       * Pins reviewed definitions, all or none. One that has changed again is a `CONFLICT`.
       */
      params: {
        changes: {
          tool: string;
          /**
           * From `source.review`.
           */
          digest: string;
        }[];
      };
      result: {
        /**
         * As `source.review` names them.
         */
        accepted: string[];
      };
    };
    "tool.list": {
      /**
       * Lists the catalog, or the tools that one client can call.
       */
      params: {
        client?: string | null;
        /**
         * Only this source's tools.
         */
        source?: string | null;
        /**
         * Includes the MCP definitions.
         */
        definitions?: boolean | null;
        /**
         * Includes `SOURCE.@prompts` and `SOURCE.@resources`. By default only without `client`.
         */
        standIns?: boolean | null;
      };
      result: {
        tools: Tool[];
      };
    };
    "tool.export": {
      /**
       * Gives the catalog that `toolcrib rule test` reads. It fails while a source has no tools to give,
       * since the catalog would look complete.
       */
      params: {};
      result: ExportedCatalog;
    };
    "tool.call": {
      /**
       * Calls a tool as a client would: through its grant, the rules, approvals and the log.
       */
      params: {
        client: string;
        /**
         * An id, or an advertised name.
         */
        tool: string;
        /**
         * An object.
         */
        arguments?: unknown;
        /**
         * The folder of the session that it is made as, on the gateway's machine.
         */
        folder?: string | null;
        /**
         * Stands in for `folder`, but only for a `per_session` source or a rule that reads it.
         */
        cwd?: string | null;
      };
      result: {
        /**
         * The MCP result. A refusal, a failure and a pending approval have `isError`.
         */
        result: unknown;
        /**
         * The approval that the call still waits for. Repeating the call joins it.
         */
        pendingApproval?: string | null;
      };
    };
    "policy.explain": {
      /**
       * Tells what would happen to a call, and why, without running or recording anything.
       */
      params: {
        client: string;
        /**
         * Who uses the client. By default its `owner`, or nobody.
         */
        subject?: string | null;
        /**
         * An id, or an advertised name.
         */
        tool: string;
        /**
         * An object.
         */
        arguments?: unknown;
        /**
         * The folder of the session that it is made as, on the gateway's machine.
         */
        folder?: string | null;
        /**
         * Stands in for `folder`, but only for a `per_session` source or a rule that reads it.
         */
        cwd?: string | null;
      };
      result: {
        outcome: Outcome;
        reasons: string[];
        verdict: Outcome;
        /**
         * What `reasons` do not say, such as why `verdict` differs.
         */
        remark?: string | null;
        /**
         * As the rules saw them, with a file tool's path resolved.
         */
        arguments: unknown;
      };
    };
    "policy.matrix": {
      /**
       * Tells for every tool what can happen when each of some clients calls it.
       */
      params: {
        /**
         * Up to 50.
         */
        clients: string[];
      };
      result: {
        rows: MatrixRow[];
      };
    };
    "policy.impact": {
      /**
       * Tells which clients would lose or gain tools by a call of another method. Changes nothing.
       */
      params: {
        /**
         * `toolset.create`, `toolset.update`, `toolset.delete`, `toolset.duplicate`, `toolset.import`,
         * `client.add`, `client.update` or `client.remove`.
         */
        method: string;
        /**
         * That method's params.
         */
        params: unknown;
      };
      result: Impact;
    };
    "workflow.list": {
      /**
       * Lists the saved workflows, drafts and unreadable files included.
       */
      params: {
        /**
         * Also list the deleted ones that `workflow.restore` can bring back.
         */
        deleted?: boolean;
      };
      result: {
        workflows: WorkflowSummary[];
        /**
         * Present if it was asked for.
         */
        deleted?: DeletedWorkflow[] | null;
      };
    };
    "workflow.get": {
      /**
       * Gives one workflow, with its faults, schemas and effect.
       */
      params: {
        id: string;
      };
      result: {
        workflow: Workflow;
      };
    };
    "workflow.save": {
      /**
       * Saves a workflow, faults and all. Values in its `apiKeys` move to the secret store. One that
       * holds a secret's value anywhere else is refused.
       */
      params: {
        /**
         * The workflow to replace or create. Without it, a new one gets a free id, made from the
         * definition's `id` or `name`.
         */
        id?: string | null;
        /**
         * A `workflow.json`.
         */
        definition: unknown;
        /**
         * The revision that the edit started from. If that is no longer the saved one, the save fails
         * with `CONFLICT`.
         */
        revision?: string | null;
      };
      result: {
        workflow: Workflow;
      };
    };
    "workflow.delete": {
      /**
       * Deletes a workflow. Its history stays, with this version as the newest, so it can be restored.
       */
      params: {
        id: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
    "workflow.check": {
      /**
       * Gives the faults, schemas, effect and `tool.js` that a definition would have if it were saved,
       * and the workflows that this would break.
       */
      params: {
        /**
         * The workflow that it would replace, so that a call which leads back to it is noticed.
         */
        id?: string | null;
        /**
         * A `workflow.json`.
         */
        definition: unknown;
      };
      result: {
        analysis: WorkflowAnalysis;
        /**
         * Its `tool.js`, if the graph compiles.
         */
        code?: string | null;
        /**
         * The workflows that saving it would break or may, by id, each with the cause.
         */
        breaks: {
          [k: string]: string;
        };
        /**
         * If it holds a secret's value, and so cannot be saved: the definition with that masked.
         */
        masked?: unknown;
      };
    };
    "workflow.run": {
      /**
       * Runs a graph, and gives each node's inputs, outputs, logs and time. Its calls are real and are
       * logged. It is decided like a call: a block holds, and what asks is approved by the operator who runs
       * it, or refused if `self_approval` is false. Over `/rpc`, closing the connection stops the run.
       */
      params: {
        /**
         * The saved workflow to run, or the one that `definition` would replace.
         */
        id?: string | null;
        /**
         * A `workflow.json` that need not be saved.
         */
        definition?: unknown;
        /**
         * An object.
         */
        arguments?: unknown;
        /**
         * Whose rules decide its calls. By default, only the rules that bind every client do.
         */
        client?: string | null;
        /**
         * The folder of the session that it runs as, on the gateway's machine.
         */
        folder?: string | null;
      };
      result: {
        trace: Trace;
      };
    };
    "workflow.history": {
      /**
       * Lists the last 20 versions of a workflow that were replaced or deleted.
       */
      params: {
        id: string;
      };
      result: {
        /**
         * Newest first.
         */
        versions: HistoryEntry[];
      };
    };
    "workflow.version": {
      /**
       * Gives one version from a workflow's history.
       */
      params: {
        id: string;
        version: number;
      };
      result: {
        /**
         * Its `workflow.json` then.
         */
        definition: unknown;
      };
    };
    "workflow.restore": {
      /**
       * Saves an earlier version again, also of a deleted workflow. The one that it replaces joins the
       * history.
       */
      params: {
        id: string;
        version: number;
        /**
         * As for `workflow.save`.
         */
        revision?: string | null;
      };
      result: {
        workflow: Workflow;
      };
    };
    "rule.list": {
      /**
       * Lists the rules.
       */
      params: {};
      result: {
        /**
         * All rules. The first is number 1. Their order has no effect on decisions.
         */
        rules: RuleSpec[];
        /**
         * Changes with `rules`.
         */
        revision: string;
        /**
         * About a rule that was just added or replaced, as `rule.check` gives them.
         */
        warnings?: Problem[];
      };
    };
    "rule.add": {
      /**
       * Adds a rule, if it compiles.
       */
      params: {
        rule: RuleSpec;
        /**
         * Refuses with `CONFLICT` unless this is still the rules' `revision`.
         */
        revision?: string | null;
      };
      result: {
        /**
         * All rules. The first is number 1. Their order has no effect on decisions.
         */
        rules: RuleSpec[];
        /**
         * Changes with `rules`.
         */
        revision: string;
        /**
         * About a rule that was just added or replaced, as `rule.check` gives them.
         */
        warnings?: Problem[];
      };
    };
    "rule.update": {
      /**
       * Replaces a rule. It keeps its `added_by`, unless the new rule has one.
       */
      params: {
        number: number;
        rule: RuleSpec;
        /**
         * Refuses with `CONFLICT` unless this is still the rule with that number.
         */
        ifRule?: RuleSpec | null;
        /**
         * Refuses with `CONFLICT` unless this is still the rules' `revision`.
         */
        revision?: string | null;
      };
      result: {
        /**
         * All rules. The first is number 1. Their order has no effect on decisions.
         */
        rules: RuleSpec[];
        /**
         * Changes with `rules`.
         */
        revision: string;
        /**
         * About a rule that was just added or replaced, as `rule.check` gives them.
         */
        warnings?: Problem[];
      };
    };
    "rule.remove": {
      /**
       * Removes a rule. Those after it move up.
       */
      params: {
        number: number;
        /**
         * Refuses with `CONFLICT` unless this is still the rule with that number.
         */
        ifRule?: RuleSpec | null;
        /**
         * Refuses with `CONFLICT` unless this is still the rules' `revision`.
         */
        revision?: string | null;
      };
      result: {
        /**
         * All rules. The first is number 1. Their order has no effect on decisions.
         */
        rules: RuleSpec[];
        /**
         * Changes with `rules`.
         */
        revision: string;
        /**
         * About a rule that was just added or replaced, as `rule.check` gives them.
         */
        warnings?: Problem[];
      };
    };
    "rule.check": {
      /**
       * Compiles a rule without saving it, and tells which tools it is about.
       */
      params: {
        rule: RuleSpec;
      };
      result: {
        /**
         * Why it would not be accepted.
         */
        fault?: RuleFault | null;
        /**
         * The ids of the tools that it selects now. None if it has a fault.
         */
        tools: string[];
        /**
         * Its names that match no tool or client, and its arguments that none of its tools has.
         */
        warnings: RuleWarning[];
      };
    };
    "rule.try": {
      /**
       * Tells what `policy.explain` would, if these were all the rules.
       */
      params: {
        rules: RuleSpec[];
        client: string;
        /**
         * Who uses the client. By default its `owner`, or nobody.
         */
        subject?: string | null;
        /**
         * The folder of its session.
         */
        folder?: string | null;
        /**
         * An id.
         */
        tool: string;
        /**
         * An object.
         */
        arguments?: unknown;
      };
      result: {
        outcome: Outcome;
        reasons: string[];
        verdict: Outcome;
        /**
         * What `reasons` do not say, such as why `verdict` differs.
         */
        remark?: string | null;
        /**
         * As the rules saw them, with a file tool's path resolved.
         */
        arguments: unknown;
      };
    };
    "rule.replay": {
      /**
       * Decides the calls in the log again, and tells what would change. It runs nothing, and leaves
       * standing approvals and rate limits aside. Without `rules` or `config`, it uses what is in force.
       */
      params: {
        /**
         * In place of all the rules.
         */
        rules?: RuleSpec[] | null;
        /**
         * The text of a `toolcrib.toml`, in place of the config. Needs `operator.admin`.
         */
        config?: string | null;
        /**
         * Only the calls since then.
         */
        sinceMs?: number | null;
        /**
         * Compares with what the settings in force decide, and not with what was decided at the time.
         */
        againstCurrent?: boolean | null;
      };
      result: {
        /**
         * How many calls were read.
         */
        calls: number;
        unchanged: number;
        total: ReplayChanges;
        /**
         * The first 1000 pairs of a tool and a client for which something changes or is unknown.
         */
        changes: ReplayRow[];
        /**
         * What is wrong in `config`, and is not in the one in force.
         */
        warnings?: Problem[];
      };
    };
    "rule.suggest": {
      /**
       * Suggests `allow` rules from the calls that people allowed. None matches a call that a person has
       * denied, however long ago, and none is for code or SQL.
       */
      params: {
        /**
         * Counts only the questions since then.
         */
        sinceMs?: number | null;
      };
      result: {
        /**
         * How many questions were answered with a yes, up to the latest 10,000.
         */
        questions: number;
        /**
         * Up to 10, the most useful first.
         */
        suggestions: RuleSuggestion[];
      };
    };
    "approval.list": {
      /**
       * Lists the pending approvals, a page at a time. The first page has the newest.
       */
      params: {
        /**
         * Also those that are decided or over.
         */
        all?: boolean | null;
        /**
         * Only those.
         */
        decided?: boolean | null;
        /**
         * The `next` of the page before.
         */
        before?: number | null;
        /**
         * Pages from the oldest instead: 0, and then each page's `next`.
         */
        after?: number | null;
        /**
         * 1000 by default and at most. With 0, it only counts.
         */
        limit?: number | null;
      };
      result: {
        /**
         * The oldest first.
         */
        approvals: Approval[];
        /**
         * Present if there are more: a page holds up to 1000 approvals and 16 MiB.
         */
        truncated?: boolean | null;
        /**
         * Leads to those: the `after` of the next page if this one had one, and else its `before`.
         */
        next?: number | null;
        /**
         * How many there are on all pages.
         */
        total: number;
      };
    };
    "approval.get": {
      /**
       * Gives one approval, also by the id of a standing one that it created.
       */
      params: {
        id: string;
      };
      result: {
        approval: Approval;
      };
    };
    "approval.resolve": {
      /**
       * Decides an approval. The first decision wins, and a later one is a `CONFLICT`. With
       * `self_approval = false`, allowing a call of your own is `FORBIDDEN`.
       */
      params: {
        id: string;
        decision: Decision;
        /**
         * With `deny`, it reaches the model.
         */
        note?: string | null;
        /**
         * For `allow-similar`, which needs it: one of the approval's `similar`.
         */
        scope?: SimilarScope | null;
        /**
         * How long `allow-tool` lasts, which needs it, or `allow-similar`. At most a year.
         */
        forSeconds?: number | null;
      };
      result: {
        approval: Approval;
      };
    };
    "approval.standing": {
      /**
       * Lists the standing approvals in force: all of them, or with either param a page.
       */
      params: {
        /**
         * The `next` of the page before.
         */
        after?: number | null;
        /**
         * 1000 at most. A page also ends at 16 MiB.
         */
        limit?: number | null;
      };
      result: {
        /**
         * The oldest first.
         */
        standing: StandingApproval[];
        /**
         * If there are more, the `after` of the next page.
         */
        next?: number | null;
        /**
         * How many are in force.
         */
        total: number;
      };
    };
    "approval.revoke": {
      /**
       * Revokes a standing approval, or one that was given and has not been used yet, together with the
       * standing one that allowed it. The id of an approval that allowed several hosts or recipients revokes them all.
       */
      params: {
        id: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
    "audit.list": {
      /**
       * Gives a page of the audit log, the newest first.
       */
      params: {
        /**
         * A client's or an operator's name.
         */
        client?: string | null;
        /**
         * The person, or the machine account, behind the client or the operator.
         */
        subject?: string | null;
        /**
         * A tool id, a tool's name as clients see it, or an admin method. `*` stands for anything, and
         * case is ignored.
         */
        tool?: string | null;
        kind?: RecordKind | null;
        outcome?: Outcome | null;
        status?: CallStatus | null;
        /**
         * Inclusive.
         */
        sinceMs?: number | null;
        /**
         * Exclusive.
         */
        untilMs?: number | null;
        /**
         * The id of the last record of the page before.
         */
        before?: number | null;
        /**
         * Only records stored after the one with this id, and in the order they were stored: for
         * following and for exporting.
         */
        after?: number | null;
        /**
         * Only these records, to see how unfinished ones ended.
         */
        ids?: number[] | null;
        /**
         * 100 by default, 1000 at most.
         */
        limit?: number | null;
      };
      result: {
        records: AuditRecord[];
        /**
         * The newest id in the whole log before this page was read. Follow with `after` from here.
         */
        lastId: number;
      };
    };
    "audit.series": {
      /**
       * Counts and times the calls in the log, in equal stretches of time. It counts the records that
       * `audit.list` gives for the same filters.
       */
      params: {
        /**
         * Where the first bucket starts.
         */
        sinceMs: number;
        /**
         * Where counting ends, exclusive. By default with the last bucket, which a later time stretches.
         */
        untilMs?: number | null;
        /**
         * The length of each.
         */
        bucketMs: number;
        /**
         * How many, up to 200.
         */
        buckets: number;
        client?: string | null;
        subject?: string | null;
        /**
         * As for `audit.list`.
         */
        tool?: string | null;
        /**
         * `call` by default. `all` counts calls and admin changes together.
         */
        kind?: "call" | "admin" | "all" | null;
        outcome?: Outcome | null;
        status?: CallStatus | null;
      };
      result: {
        /**
         * The oldest first, empty ones too.
         */
        buckets: Bucket[];
      };
    };
    "secret.list": {
      /**
       * Lists the secrets' names, and what uses them.
       */
      params: {};
      result: {
        /**
         * The names of all stored secrets.
         */
        secrets: string[];
        /**
         * What refers to each secret, also to one that is not stored. A workflow does so through those
         * that it calls too.
         */
        uses: SecretUse[];
      };
    };
    "secret.set": {
      /**
       * Stores a secret, for `${secret:name}`. The sources that use it restart.
       */
      params: {
        name: string;
        value: string;
      };
      result: {
        /**
         * The names of all stored secrets.
         */
        secrets: string[];
        /**
         * What refers to each secret, also to one that is not stored. A workflow does so through those
         * that it calls too.
         */
        uses: SecretUse[];
      };
    };
    "secret.remove": {
      /**
       * Removes a secret. The sources that use it are then off.
       */
      params: {
        name: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
    "operator.list": {
      /**
       * Lists the named operators. The holder of `admin.token` is not among them.
       */
      params: {};
      result: {
        operators: Operator[];
      };
    };
    "operator.add": {
      /**
       * Adds an operator and issues its token.
       */
      params: {
        name: string;
        scopes: Scope[];
      };
      result: {
        operator: Operator;
        /**
         * Shown this once.
         */
        token: string;
      };
    };
    "operator.rotate": {
      /**
       * Issues a new token. The old one stops working at once, and its sockets close.
       */
      params: {
        name: string;
      };
      result: {
        operator: Operator;
        /**
         * Shown this once.
         */
        token: string;
      };
    };
    "operator.remove": {
      /**
       * Removes an operator. Its token stops working at once, and its sockets close.
       */
      params: {
        name: string;
      };
      /**
       * The answer to removing something.
       */
      result: {
        /**
         * `false` if there was none.
         */
        removed: boolean;
      };
    };
  };
  events: {
    tick: {
      ts: number;
    };
    "toolset.changed": {
      [k: string]: unknown;
    };
    "client.changed": {
      [k: string]: unknown;
    };
    "source.changed": {
      [k: string]: unknown;
    };
    "rule.changed": {
      [k: string]: unknown;
    };
    "secret.changed": {
      [k: string]: unknown;
    };
    "workflow.changed": {
      [k: string]: unknown;
    };
    "operator.changed": {
      [k: string]: unknown;
    };
    "gateway.changed": {
      [k: string]: unknown;
    };
    "audit.recorded": {
      [k: string]: unknown;
    };
    "approval.requested": {
      approval: Approval;
    };
    "approval.changed": {
      approval: Approval;
    };
  };
}
/**
 * A fault or a warning, for a person.
 */
export interface Problem {
  severity: Severity;
  /**
   * What happened.
   */
  message: string;
  /**
   * What to do next.
   */
  hint?: string | null;
  /**
   * Whether the hint is only a command to type, which a page leaves out.
   */
  forTerminal?: boolean;
  file?: string | null;
  /**
   * Counted from 1.
   */
  line?: number | null;
}
/**
 * A named, reusable selection of tools.
 */
export interface Toolset {
  /**
   * Never changes.
   */
  id: string;
  /**
   * Unique, ignoring case.
   */
  name: string;
  /**
   * What the set is for.
   */
  description?: string | null;
  /**
   * Milliseconds since 1970; 0 for built-ins.
   */
  createdAtMs?: number;
  /**
   * Milliseconds since 1970; 0 for built-ins.
   */
  updatedAtMs?: number;
  /**
   * A disabled entry beats an enabled one, and a tool that no entry matches is off.
   */
  tools: ToolsetEntry[];
  /**
   * Built-ins cannot be changed or deleted.
   */
  isBuiltIn?: boolean;
}
/**
 * One line of a toolset.
 */
export interface ToolsetEntry {
  /**
   * A tool id, a glob over ids, or a tag.
   */
  toolId: string;
  /**
   * Whether the entry grants its tools or withholds them.
   */
  enabled: boolean;
  /**
   * Narrows the entry to these effects: `read` (also `analyze`), `write` (also `send`,
   * `generate`), `execute` (which covers `unknown`).
   */
  permissions?: string[] | null;
  /**
   * The exact ids of tools that the entry leaves alone.
   */
  except?: string[];
}
/**
 * The export format, which other tools share.
 */
export interface Export {
  /**
   * `1.0`
   */
  version: string;
  /**
   * An ISO 8601 time.
   */
  exportedAt: string;
  /**
   * `["toolsets"]`
   */
  sections: string[];
  data: {
    toolsets: {
      /**
       * Without the built-ins.
       */
      configs: Toolset[];
      defaultToolsetId?: string | null;
    };
  };
}
/**
 * What some entries come to.
 */
export interface ToolsetReport {
  id: string;
  /**
   * The clients that are granted it, by itself or through `"ALL"`, and are offered it.
   */
  clients: string[];
  /**
   * The clients whose `denylist` names it.
   */
  deniedTo?: string[];
  /**
   * The ids of the tools that a client would be listed.
   */
  tools: string[];
  /**
   * Those that it would be listed too, but for a read-only source or a review.
   */
  hidden?: string[];
  /**
   * The `SOURCE.@prompts` and `SOURCE.@resources` that it would have.
   */
  standIns?: string[];
  /**
   * The `toolId` of each entry that matches nothing, unless it is a built-in's or its source is off.
   */
  unmatched: string[];
  /**
   * Permission words that mean nothing.
   */
  unknownPermissions: string[];
  /**
   * The size of the tools' definitions. A model reads about four bytes as one token.
   */
  definitionBytes: number;
}
/**
 * What some entries come to, also tool by tool.
 */
export interface ToolsetPreview {
  /**
   * The ids of the tools that a client would be listed.
   */
  tools: string[];
  /**
   * Those that it would be listed too, but for a read-only source or a review.
   */
  hidden?: string[];
  /**
   * The `SOURCE.@prompts` and `SOURCE.@resources` that it would have.
   */
  standIns?: string[];
  /**
   * The `toolId` of each entry that matches nothing, unless it is a built-in's or its source is off.
   */
  unmatched: string[];
  /**
   * Permission words that mean nothing.
   */
  unknownPermissions: string[];
  /**
   * The size of the tools' definitions. A model reads about four bytes as one token.
   */
  definitionBytes: number;
  /**
   * One for each tool and stand-in, hidden or not.
   */
  switches: ToolSwitch[];
  /**
   * One for each source, with tools or not.
   */
  sources: SourceSwitch[];
}
/**
 * How some entries treat one tool.
 */
export interface ToolSwitch {
  id: string;
  source: string;
  /**
   * The `toolId` that stands for it alone: its id, unless that would be read as a glob.
   */
  toolId: string;
  isOn: boolean;
  /**
   * Whether an enabled entry other than its own covers it.
   */
  isMatched: boolean;
  /**
   * Whether a disabled entry other than its own and `SOURCE.*` covers it.
   */
  isLocked: boolean;
}
/**
 * How some entries treat what a source may offer later.
 */
export interface SourceSwitch {
  name: string;
  later: Coverage;
}
export interface Suggestion {
  /**
   * The entries, for `toolset.create`.
   */
  tools: ToolsetEntry[];
  used: Usage[];
  /**
   * The tools and stand-ins that the client has now and would lose.
   */
  lost: string[];
  definitionBytesNow: number;
  definitionBytesAfter: number;
}
/**
 * How often a client ran a tool.
 */
export interface Usage {
  tool: string;
  calls: number;
}
/**
 * An agent's identity.
 */
export interface Client {
  name: string;
  settings: ClientSettings;
  /**
   * Changes with `settings`.
   */
  revision: string;
  /**
   * The ids of the granted toolsets that exist, or `ALL`.
   */
  toolsetIds: string[];
  /**
   * Granted toolsets that do not exist, and so grant nothing.
   */
  unknownToolsets: string[];
  /**
   * `allowlist`, with the id of each toolset that exists in place of its name.
   */
  allowlistIds?: string[] | null;
  /**
   * Likewise for `denylist`.
   */
  denylistIds: string[];
  /**
   * The ids of the granted toolsets that the exposure policy leaves it, or `ALL`.
   */
  offeredIds: string[];
  /**
   * When its token was issued, if it has an issued one.
   */
  tokenIssuedAtMs?: number | null;
}
/**
 * An agent's identity.
 */
export interface ClientSettings {
  /**
   * `"ALL"`, or toolset ids or names. None when absent.
   */
  toolsets?: Grant | null;
  /**
   * A token of your own, normally a reference. Without it, one is issued.
   */
  token?: string | null;
  /**
   * Whose its own token is: the subject of the calls that are made with that.
   */
  owner?: string | null;
  /**
   * Admits the identity provider's tokens in which each of these claims has one of its values.
   */
  claims?: {
    [k: string]: string | string[];
  } | null;
  /**
   * How tools are presented. Default `static`.
   */
  mode?: Mode | null;
  /**
   * Of the granted toolsets, offers only these. An empty list offers none.
   */
  allowlist?: string[] | null;
  /**
   * Never offers these toolsets.
   */
  denylist?: string[] | null;
  /**
   * How many toolsets can be enabled at once in dynamic mode. Otherwise the first so many count.
   */
  max_active_toolsets?: number | null;
  /**
   * How asks are settled. Default `prompt`.
   */
  approval?: ApprovalMode | null;
  /**
   * `.` advertises ids as they are. Default `__`.
   */
  separator?: Separator | null;
  /**
   * `false` leaves sources' names out of advertised names.
   */
  prefix?: boolean | null;
}
export interface ConnectedApp {
  client: string;
  /**
   * Whether it is granted any of those tools.
   */
  hasTools: boolean;
  /**
   * The name of its imported toolset, which is where to add them.
   */
  toolset?: string | null;
}
/**
 * A JSON merge patch on `ClientSettings`: maps are merged, `null` removes a key, and anything else replaces it.
 */
export interface ClientSettingsPatch {
  [k: string]: unknown;
}
/**
 * Where tools come from, and how it is doing.
 */
export interface Source {
  name: string;
  kind: SourceKind;
  state: SourceState;
  /**
   * Why it failed. It is retried by itself, unless its settings are at fault.
   */
  cause?: string | null;
  /**
   * If its process exited, the part of `cause` that the process itself wrote.
   */
  lastOutput?: string | null;
  /**
   * The mistake in its settings that it failed for, with its place and a hint.
   */
  problem?: Problem | null;
  /**
   * The revision of MCP that a connected upstream speaks.
   */
  protocolVersion?: string | null;
  /**
   * How many tools it has.
   */
  tools: number;
  /**
   * How many of its tools, prompts and instructions await review.
   */
  unreviewed: number;
  /**
   * The names of the first 100 of those, without the source's.
   */
  unreviewedNames?: string[];
  /**
   * How it fares for each client that has settings of its own.
   */
  clients: SourceClient[];
  /**
   * What `per_session` or `per_client` has started.
   */
  sessions?: SourceSession[];
  /**
   * Its login and its clients' own, if it can take any.
   */
  logins: SourceLogin[];
  /**
   * Whether each session has its own, by its settings or its profile.
   */
  perSession?: boolean;
  /**
   * The profile of its package or URL, if its settings have no `profile`.
   */
  suggestedProfile?: string | null;
  settings: SourceSettings;
  /**
   * Changes with `settings`.
   */
  revision: string;
}
export interface SourceClient {
  client: string;
  state: SourceState;
  /**
   * Why it failed.
   */
  cause?: string | null;
}
/**
 * A process or connection that one caller has to itself.
 */
export interface SourceSession {
  client: string;
  subject?: string | null;
  /**
   * The session's folder, with hidden characters spelled out.
   */
  folder?: string | null;
  state: SourceState;
  /**
   * Why it failed.
   */
  cause?: string | null;
}
/**
 * A source's login with OAuth, or one client's own.
 */
export interface SourceLogin {
  /**
   * Whose own it is, if it is not the source's.
   */
  client?: string | null;
  state: LoginState;
  /**
   * Whether a login has begun, and waits for its browser.
   */
  pending: boolean;
  /**
   * Who issued its tokens.
   */
  issuer?: string | null;
  /**
   * Those that were asked for.
   */
  scopes: string[];
  /**
   * When it was logged in.
   */
  sinceMs?: number | null;
  /**
   * Why the last attempt failed, or the login ended.
   */
  failure?: string | null;
}
/**
 * Where tools come from. Exactly one of `command`, `url` and `root` is set.
 */
export interface SourceSettings {
  /**
   * The program of an MCP server that speaks over stdio.
   */
  command?: string | null;
  /**
   * Its arguments.
   */
  args?: string[];
  /**
   * Its environment, beyond the minimal one.
   */
  env?: {
    [k: string]: string;
  };
  /**
   * Its working folder. By default the session's with `per_session`, and else the gateway's, or
   * under `serve --unattended` one of its own.
   */
  cwd?: string | null;
  /**
   * Confines it, on Linux.
   */
  sandbox?: Sandbox | null;
  /**
   * The endpoint of an MCP server that speaks HTTP.
   */
  url?: string | null;
  /**
   * Sent with each request to it.
   */
  headers?: {
    [k: string]: string;
  };
  /**
   * How it logs in there, where the defaults do not do.
   */
  oauth?: OAuthSettings | null;
  /**
   * The profile of a well-known server, which gives its tools' effects. `source.add` sets it by the
   * package or URL, unless it is `false`.
   */
  profile?: (string | boolean) | null;
  /**
   * Settings that differ by client. Each of these clients has its own process or connection.
   */
  clients?: {
    [k: string]: SourceClientSettings;
  };
  /**
   * `false` leaves the source to the clients in `clients`. For the others it does not exist.
   */
  shared?: boolean | null;
  /**
   * `true` gives every client, subject and set of roots its own process or connection.
   */
  per_client?: boolean | null;
  /**
   * `true` gives every running agent its own, started in its folder and ended with it. The
   * other settings can then name that folder as `${session:folder}`. The default where the
   * profile says that the server is not stateless.
   */
  per_session?: boolean | null;
  /**
   * The folder of a file source.
   */
  root?: string | null;
  /**
   * Globs of files in it that are out of reach, beside the default ones. `!` takes one out.
   */
  deny?: string[] | null;
  /**
   * `false` keeps the source from starting.
   */
  enabled?: boolean | null;
  /**
   * `false` leaves the source's name out of advertised names.
   */
  prefix?: boolean | null;
  /**
   * `true` hides and blocks every tool that is not a `read`.
   */
  read_only?: boolean | null;
  /**
   * Whether a `read` asks when no rule matches. Default `false`.
   */
  read_approval?: boolean | null;
  /**
   * Whether a `write` asks when no rule matches. Default `true`.
   */
  write_approval?: boolean | null;
  /**
   * `false` ignores what the upstream says of its tools' effects.
   */
  trust_hints?: boolean | null;
  /**
   * `false` accepts new and changed definitions without review.
   */
  pin?: boolean | null;
  guards?: Guards;
  /**
   * Arguments that the gateway supplies, for every tool that has one of that name.
   */
  fixed?: {
    [k: string]: unknown;
  };
  /**
   * Other names, descriptions and fixed arguments, by the tool's own name.
   */
  tools?: {
    [k: string]: ToolShape;
  };
  /**
   * Effects by tool name or glob.
   */
  effects?: {
    [k: string]: Effect;
  };
  /**
   * Tags, each with the tool names or globs that get it.
   */
  tags?: {
    [k: string]: string[];
  };
  /**
   * How long one call may run. Default 300, and a day for a task.
   */
  timeout_seconds?: number | null;
  /**
   * How long it may take to start and list its tools. Default 180 for a `command`, else 30.
   */
  start_timeout_seconds?: number | null;
  /**
   * `true` starts an upstream when a call needs it, and stops it when it is idle.
   */
  lazy?: boolean | null;
  /**
   * How long a lazy source runs after its last call, by default 300. Also for what `per_client`
   * and `per_session` start: by default 3600, but never while its `toolcrib stdio` runs.
   */
  idle_seconds?: number | null;
  /**
   * How many calls an upstream gets at once. Default 256.
   */
  max_concurrent_calls?: number | null;
}
/**
 * All that a stdio source may reach, beside the system's programs, libraries and settings.
 */
export interface Sandbox {
  /**
   * Files and folders that it may read and run.
   */
  read?: string[];
  /**
   * Those that it may also change.
   */
  write?: string[];
  /**
   * Whether it may open sockets. Default `false`.
   */
  network?: boolean;
}
/**
 * How toolcrib logs in to an upstream. Most need none of this.
 */
export interface OAuthSettings {
  /**
   * Default `authorization_code`.
   */
  grant?: OAuthGrant | null;
  /**
   * A client that is registered already. Without it, toolcrib registers itself.
   */
  client_id?: string | null;
  /**
   * That client's secret, normally a reference.
   */
  client_secret?: string | null;
  /**
   * The authorization server. By default the first that the upstream names.
   */
  issuer?: string | null;
  /**
   * By default those that the upstream asks for.
   */
  scopes?: string[];
  /**
   * A loopback URL that the client is registered with. `toolcrib source login` listens there.
   */
  redirect_url?: string | null;
  /**
   * Another name that the metadata of `issuer` may give as its issuer.
   */
  stated_issuer?: string | null;
  /**
   * `true` logs in although the authorization server does not say that it supports PKCE.
   */
  assume_pkce?: boolean | null;
  /**
   * The resource that tokens are requested for. By default the one in the upstream's metadata.
   */
  resource?: string | null;
  /**
   * `false` requests tokens without naming a resource.
   */
  send_resource?: boolean | null;
  /**
   * `false` registers a client even where the gateway's client ID metadata document is accepted.
   */
  use_client_document?: boolean | null;
  /**
   * Added to the authorization request, or with client credentials to the token request. An
   * empty value leaves the parameter out.
   */
  extra_params?: {
    [k: string]: string;
  };
}
/**
 * What one client has in place of the source's values of the same names.
 */
export interface SourceClientSettings {
  /**
   * Variables for a stdio source.
   */
  env?: {
    [k: string]: string;
  };
  /**
   * Headers for an HTTP source.
   */
  headers?: {
    [k: string]: string;
  };
  /**
   * Gives it a login of its own, even when empty.
   */
  oauth?: OAuthSettings | null;
}
/**
 * Each is on unless it is `false`. The guard `home` is always on.
 */
export interface Guards {
  /**
   * Asks before a stdio source is given a private file, and keeps such files out of diffs.
   */
  private_files?: boolean | null;
  /**
   * Asks before a call sends a key, and masks well-known keys in what reads return.
   */
  keys?: boolean | null;
  /**
   * Asks before a tool is given a host that its caller was not allowed before.
   */
  destinations?: boolean | null;
}
/**
 * How one tool is offered. Its id and its results stay as they are.
 */
export interface ToolShape {
  /**
   * Takes the place of its own name in the advertised one.
   */
  name?: string | null;
  /**
   * Takes the place of its own.
   */
  description?: string | null;
  /**
   * Arguments that the gateway supplies, and callers cannot send.
   */
  fixed?: {
    [k: string]: unknown;
  };
}
/**
 * Secrets are masked in it, colours left out, and other control characters spelled out.
 */
export interface LogLine {
  timeMs: number;
  text: string;
}
/**
 * A value to move to the secret store. A reference takes its place.
 */
export interface SecretMark {
  /**
   * `env.NAME`, `headers.NAME`, `args.N` (from 0), `url`, `command`, `clients.CLIENT.env.NAME` or
   * `clients.CLIENT.headers.NAME`. A bare `NAME` is the source's variable or header.
   */
  setting: string;
  /**
   * The text in it that is secret. By default all of it, but for a scheme such as `Bearer`.
   */
  part?: string | null;
}
/**
 * What becomes of one server of a config.
 */
export interface ImportedServer {
  /**
   * As the config has it.
   */
  name: string;
  fate: ImportFate;
  /**
   * The name of its source, unless it is skipped.
   */
  source?: string | null;
  /**
   * Why it is skipped, or else what is off, left out, kept as a secret or still needed.
   */
  notes: string[];
  /**
   * The ids of the inputs that it is skipped for, until they have values.
   */
  inputs: string[];
  /**
   * The secrets that are to be set before it can start.
   */
  missingSecrets: string[];
}
/**
 * A JSON merge patch on `SourceSettings`: maps are merged, `null` removes a key, and anything else replaces it.
 */
export interface SourceSettingsPatch {
  [k: string]: unknown;
}
/**
 * What a change to a source would do. Tools go by their ids.
 */
export interface SourceImpact {
  /**
   * Its tools, as they would be.
   */
  tools: SupposedTool[];
  /**
   * The clients for which something would change.
   */
  clients: SourceClientImpact[];
  /**
   * The tools that would newly run without asking where no rule matches.
   */
  unasked: string[];
  /**
   * The names of the workflows that would break.
   */
  workflows: string[];
}
export interface SupposedTool {
  name: string;
  /**
   * The key of `effects` that stands for this tool alone.
   */
  pattern: string;
  effect: Effect;
  claimed: Effect;
}
/**
 * What would change for one client.
 */
export interface SourceClientImpact {
  client: string;
  /**
   * What it could no longer call.
   */
  lost: string[];
  /**
   * What it could newly call, with approval.
   */
  gained: string[];
  /**
   * What it could newly call without.
   */
  unasked: string[];
}
/**
 * What is known about a well-known server.
 */
export interface Profile {
  /**
   * For a source's `profile`.
   */
  name: string;
  title: string;
  /**
   * The releases that it was checked against.
   */
  checked: string;
  /**
   * Whether sessions can share the server.
   */
  stateless: boolean;
}
/**
 * A tool, a prompt or a source's instructions that await review.
 */
export interface ToolChange {
  /**
   * A tool's id, `SOURCE.@instructions` or `SOURCE.@prompts/NAME`. For a client with credentials
   * of its own, `:CLIENT` follows `@instructions` or `@prompts`.
   */
  tool: string;
  /**
   * What a pin is of.
   */
  kind: "tool" | "prompt" | "instructions";
  review: Review;
  /**
   * What differs from the pinned definition, such as `description` or `annotations.readOnlyHint`.
   */
  parts?: string[];
  /**
   * A unified diff from the pinned definition, with hidden characters spelled out.
   */
  diff: string;
  /**
   * Identifies the definition that the diff leads to.
   */
  digest: string;
}
/**
 * One tool of the catalog.
 */
export interface Tool {
  id: string;
  /**
   * With `client`, the name that it is advertised under. Otherwise its source's name for it.
   */
  name: string;
  /**
   * The name that a client with the default naming calls it by. A stand-in has none.
   */
  advertisedName?: string | null;
  source: string;
  effect: Effect;
  tags: string[];
  description?: string | null;
  /**
   * Why it is out of everyone's reach.
   */
  restriction?: Restriction | null;
  /**
   * Why it awaits review.
   */
  review?: Review | null;
  /**
   * With `client`, what can happen to a call. Several when rules look at the arguments, or
   * a standing approval answers some calls.
   */
  outcomes?: Outcome[] | null;
  /**
   * The size of its definition.
   */
  definitionBytes: number;
  /**
   * With `definitions`, its MCP definition.
   */
  definition?: unknown;
  /**
   * With `definitions`, the source's own one, if the config describes it otherwise or fixes arguments.
   */
  unshaped?: unknown;
}
/**
 * The tools as their sources define them. What the config makes of them is left to the config.
 */
export interface ExportedCatalog {
  /**
   * 1.
   */
  version?: number;
  tools: ExportedTool[];
}
/**
 * One tool of an exported catalog.
 */
export interface ExportedTool {
  id: string;
  /**
   * Its MCP definition, with secrets masked.
   */
  definition: unknown;
  /**
   * For a workflow, its effect.
   */
  effect?: Effect | null;
  /**
   * For a workflow, whether it needs approval for its own hosts and secrets.
   */
  asks?: boolean | null;
  /**
   * For a workflow, the tools that it may call.
   */
  calls?: string[];
}
/**
 * One tool, against the clients that were asked about.
 */
export interface MatrixRow {
  tool: string;
  /**
   * As in `tool.list`.
   */
  advertisedName?: string | null;
  effect: Effect;
  /**
   * A list for each client, in order. It is empty if the tool is not granted, and has several
   * when rules look at the arguments, or a standing approval answers some calls.
   */
  outcomes: Outcome[][];
}
/**
 * What a change would do.
 */
export interface Impact {
  /**
   * Leaves out the clients for which nothing changes.
   */
  changes: AccessChange[];
  /**
   * For `toolset.import`, what it would answer.
   */
  imported?: {
    created: string[];
    updated: string[];
    deleted: string[];
    /**
     * The one that new clients get, if the import changes which that is.
     */
    newDefault?: string | null;
  } | null;
}
/**
 * The clients that are affected in one way.
 */
export interface AccessChange {
  clients: string[];
  lost: Access;
  gained: Access;
}
/**
 * What a client holds in one case and not in the other.
 */
export interface Access {
  /**
   * Ids, with those of stand-ins and of tools that are hidden for now.
   */
  tools: string[];
  /**
   * The sources that offer nothing now, of which it would hold more once they do.
   */
  sources?: string[];
  /**
   * Names.
   */
  toolsets: string[];
}
/**
 * A saved workflow in a list.
 */
export interface WorkflowSummary {
  id: string;
  /**
   * Its id, if its file cannot be read.
   */
  name: string;
  /**
   * `""` if it has none.
   */
  description: string;
  /**
   * Like `2025-11-30T03:03:08.324Z`.
   */
  lastModified?: string | null;
  /**
   * Present if it is offered as a tool.
   */
  effect?: Effect | null;
  /**
   * What makes it a draft.
   */
  faults: Fault[];
  /**
   * As in its analysis.
   */
  warnings: Fault[];
  /**
   * As in its analysis.
   */
  unsetSecrets: string[];
  /**
   * As in its analysis.
   */
  blocked?: string | null;
  /**
   * The ids of the tools that it calls itself, other workflows among them.
   */
  tools: string[];
  /**
   * The names of the secrets that it reads itself.
   */
  secrets: string[];
  /**
   * Why its file cannot be read.
   */
  error?: string | null;
}
/**
 * One reason why a definition is a draft and not a tool or, as a warning, may not do what it seems to.
 */
export interface Fault {
  kind: FaultKind;
  /**
   * The cause, without the place.
   */
  message: string;
  /**
   * The id of the node at fault. For an edge, its target.
   */
  node?: string | null;
  /**
   * The id of the edge at fault.
   */
  edge?: string | null;
  /**
   * The name of an input, output or argument, or a key such as `code`, `condition` or `hosts`.
   */
  field?: string | null;
  /**
   * The line in the node's code or the edge's condition, from 1.
   */
  line?: number | null;
}
/**
 * A workflow of which only the history is left.
 */
export interface DeletedWorkflow {
  id: string;
  last: HistoryEntry;
}
/**
 * An earlier version of a workflow.
 */
export interface HistoryEntry {
  /**
   * Counts up from 1 for each workflow, and names the version to restore.
   */
  version: number;
  /**
   * The workflow's name then.
   */
  name: string;
  /**
   * When that version was saved.
   */
  lastModified?: string | null;
  /**
   * Equal for versions that differ only in layout and notes.
   */
  digest: string;
}
/**
 * A saved workflow.
 */
export interface Workflow {
  /**
   * Its tool id is `workflow.` and this.
   */
  id: string;
  /**
   * Changes with every edit. Pass it to the next save.
   */
  revision: string;
  /**
   * Its `workflow.json`.
   */
  definition: unknown;
  analysis: WorkflowAnalysis;
  /**
   * The ids of the workflows that call it, themselves or through others.
   */
  callers: string[];
}
/**
 * What follows from a graph.
 */
export interface WorkflowAnalysis {
  /**
   * With any, it is a draft and is not offered as a tool.
   */
  faults: Fault[];
  /**
   * What is probably a mistake, and does not make it a draft.
   */
  warnings: Fault[];
  /**
   * The secrets without a value that it or a workflow within it reads. With any, it is offered
   * and cannot run.
   */
  unsetSecrets: string[];
  /**
   * Why a tool that every run calls is refused to every client. With this too, it cannot run.
   */
  blocked?: string | null;
  /**
   * The strongest effect of what it declares. A draft has none.
   */
  effect?: Effect | null;
  /**
   * The inputs that no edge feeds. Absent, like the next two, if the graph does not compile.
   */
  inputSchema?: unknown;
  /**
   * The outputs of the last nodes.
   */
  outputSchema?: unknown;
  /**
   * The tools, hosts and secrets that it may use.
   */
  declared?: Declared | null;
}
/**
 * All that a workflow can reach outside itself. With nothing here, it is pure.
 */
export interface Declared {
  /**
   * The ids of the tools in `tools` and of those that tool nodes call.
   */
  tools: string[];
  /**
   * The hosts, for people to read: `api.example.com`, `wiki.corp:8443 (private)`.
   */
  hosts: string[];
  /**
   * The names of the secrets.
   */
  secrets: string[];
}
/**
 * A trial run. Any part of it may hold a secret that the workflow was given.
 */
export interface Trace {
  /**
   * The result, if the run succeeded.
   */
  output?: unknown;
  /**
   * Why that result is `{}`, if it is.
   */
  whyEmpty?: string | null;
  /**
   * Why the run failed, if it did.
   */
  error?: RunError | null;
  /**
   * Every node, in dependency order.
   */
  nodes: NodeTrace[];
  /**
   * How long the whole run took.
   */
  durationMs: number;
}
/**
 * Why a run gave no result. `Display` gives the place and the cause in one sentence.
 */
export interface RunError {
  kind: RunErrorKind;
  /**
   * The cause, without the place. A script wrote it, so it may hold anything that one knew.
   */
  message: string;
  /**
   * The id of the node that failed or was running. For an edge, its target.
   */
  node?: string | null;
  /**
   * The id of the edge that failed.
   */
  edge?: string | null;
  /**
   * The line in the node's code or the edge's condition, from 1.
   */
  line?: number | null;
}
/**
 * What one node did.
 */
export interface NodeTrace {
  /**
   * The node's id.
   */
  node: string;
  status: NodeStatus;
  /**
   * What it was given.
   */
  inputs?: unknown;
  /**
   * What it gave.
   */
  outputs?: unknown;
  /**
   * What it wrote to `console`.
   */
  logs: LogLine2[];
  /**
   * From its start to its end, including waits.
   */
  durationMs: number;
  /**
   * Whether values or log lines were left out for their size.
   */
  truncated: boolean;
}
/**
 * One call of a `console` method.
 */
export interface LogLine2 {
  level: LogLevel;
  /**
   * Its arguments, with spaces between.
   */
  text: string;
}
/**
 * Allows, asks about or blocks calls by tool, client and argument values.
 */
export interface RuleSpec {
  /**
   * Tool ids, globs over ids, or tags.
   */
  tools: string[];
  /**
   * Client names, or globs over them. Every client when absent.
   */
  clients?: string[] | null;
  /**
   * A CEL condition over `args`, `tool`, `client`, `subject` and `folder`.
   */
  when?: string | null;
  then: Outcome;
  /**
   * Shown to the approver, to the agent that is refused, and in the log.
   */
  reason?: string | null;
  /**
   * The command that wrote it. Commands use this to find their rules, and decisions ignore it.
   */
  added_by?: AddedBy | null;
}
/**
 * What is wrong with a rule.
 */
export interface RuleFault {
  /**
   * `tools`, `clients` or `when`.
   */
  key: string;
  message: string;
}
/**
 * A likely slip in a rule that would be accepted.
 */
export interface RuleWarning {
  /**
   * `tools`, `clients` or `when`.
   */
  key: string;
  severity: Severity;
  /**
   * What happened.
   */
  message: string;
  /**
   * What to do next.
   */
  hint?: string | null;
  /**
   * Whether the hint is only a command to type, which a page leaves out.
   */
  forTerminal?: boolean;
  file?: string | null;
  /**
   * Counted from 1.
   */
  line?: number | null;
}
/**
 * How many calls would have another outcome.
 */
export interface ReplayChanges {
  /**
   * Would newly run.
   */
  allow: number;
  /**
   * Would newly ask.
   */
  ask: number;
  /**
   * Would newly be blocked.
   */
  block: number;
  /**
   * Cannot be decided: the arguments were cut, a rule reads masked ones, or the tool is not listed.
   */
  unknown: number;
  /**
   * The id of the latest record that would change.
   */
  example?: number | null;
}
/**
 * The calls of one tool by one client.
 */
export interface ReplayRow {
  tool: string;
  client: string;
  /**
   * Would newly run.
   */
  allow: number;
  /**
   * Would newly ask.
   */
  ask: number;
  /**
   * Would newly be blocked.
   */
  block: number;
  /**
   * Cannot be decided: the arguments were cut, a rule reads masked ones, or the tool is not listed.
   */
  unknown: number;
  /**
   * The id of the latest record that would change.
   */
  example?: number | null;
}
/**
 * A rule, as `rule.add` takes it.
 */
export interface RuleSuggestion {
  rule: RuleSpec;
  /**
   * How many of the questions it would have saved. None counts for two suggestions.
   */
  saved: number;
}
/**
 * A call that needs, or needed, a person.
 */
export interface Approval {
  id: string;
  client: string;
  /**
   * The person, or the machine account, behind the client, where that is known.
   */
  subject?: string | null;
  /**
   * The folder of the session that made the call. An answer holds only there.
   */
  folder?: string | null;
  tool: string;
  /**
   * Exactly as sent, with secrets masked. Those of a file tool are cut to a string above 1 MiB.
   */
  arguments: unknown;
  /**
   * What the call would do, with hidden characters spelled out.
   */
  description: string;
  /**
   * Whether `description` says more than which tool is called.
   */
  hasPreview?: boolean;
  /**
   * A unified diff for a file tool, with hidden characters spelled out.
   */
  diff?: string | null;
  /**
   * Where there is no `diff`, the changes to text that the arguments describe. Only
   * `approval.get` gives them.
   */
  edits?: ArgumentEdit[];
  /**
   * The new hosts that it reaches, which `allow-host` remembers.
   */
  hosts?: string[];
  /**
   * The scopes that `allow-similar` can take, the most useful first.
   */
  similar?: SimilarCalls[];
  /**
   * Why it was held, and later why it ended.
   */
  reasons: string[];
  /**
   * Those of `reasons` that a guard gave.
   */
  guardReasons?: string[];
  state: ApprovalState;
  /**
   * How the call ended, once it is `finished`: `ok`, `error`, `incomplete` or `unknown`.
   */
  status?: CallStatus | null;
  answer?: Answer | null;
  createdAtMs: number;
  expiresAtMs: number;
}
/**
 * A change to text, as arguments describe it.
 */
export interface ArgumentEdit {
  kind: EditKind;
  /**
   * JSON pointers to the strings that it is made of.
   */
  pointers: string[];
  /**
   * Every line of those, with hidden characters spelled out. Each starts with `-`, `+` or a
   * space, but a patch is as it was sent.
   */
  diff: string;
}
/**
 * A scope of calls like this one.
 */
export interface SimilarCalls {
  scope: SimilarScope;
  /**
   * What it covers, in words.
   */
  description: string;
  /**
   * How long it lasts by default. One for a session also ends with that.
   */
  forSeconds: number;
}
/**
 * A decision, and who made it.
 */
export interface Answer {
  decision: Decision;
  /**
   * With `allow-similar`, the scope that was taken.
   */
  scope?: SimilarScope | null;
  /**
   * The operator.
   */
  by: string;
  /**
   * When.
   */
  atMs: number;
  /**
   * The operator's words. Those of a denial reach the model.
   */
  note?: string | null;
}
/**
 * An answer that also covers later calls.
 */
export interface StandingApproval {
  id: string;
  client: string;
  /**
   * The one subject that it covers. Absent, it covers calls that have none.
   */
  subject?: string | null;
  /**
   * The one folder that it holds in.
   */
  folder?: string | null;
  tool: string;
  /**
   * The arguments that `allow-always` covers.
   */
  arguments?: unknown;
  /**
   * The host that `allow-host` covers, for any tool. `tool` is then where it was asked about.
   */
  host?: string | null;
  /**
   * What `allow-similar` covers, in words. `tool` is then where it was asked about.
   */
  similar?: string | null;
  answer: Answer;
  /**
   * When `allow-tool` or `allow-similar` ends.
   */
  expiresAtMs?: number | null;
}
/**
 * One line of the audit log.
 */
export interface AuditRecord {
  /**
   * Counts up in the order that records were stored.
   */
  id: number;
  /**
   * When the call arrived.
   */
  timeMs: number;
  kind: RecordKind;
  /**
   * The client, or the operator.
   */
  client: string;
  /**
   * The person, or the machine account, behind it, where that is known.
   */
  subject?: string | null;
  /**
   * The folder of the session that made the call, where that is known.
   */
  folder?: string | null;
  /**
   * The tool's id, the name that matched no tool, or the admin method.
   */
  tool: string;
  /**
   * With secrets masked. If `argumentsDigest` is set, a string that holds their beginning.
   */
  arguments: unknown;
  /**
   * SHA-256 of the whole masked arguments, where they were cut.
   */
  argumentsDigest?: string | null;
  outcome: Outcome;
  /**
   * Its grounds.
   */
  reasons: string[];
  /**
   * The approval that the call waited for, or the standing one that covered it.
   */
  approvalId?: string | null;
  /**
   * The record of the workflow that made this call.
   */
  parentId?: number | null;
  /**
   * The operator who allowed it.
   */
  approvedBy?: string | null;
  status: CallStatus;
  /**
   * How long the tool ran.
   */
  durationMs?: number | null;
  /**
   * The size of the result.
   */
  resultBytes?: number | null;
}
/**
 * The records of one stretch of time.
 */
export interface Bucket {
  startMs: number;
  /**
   * All of them, whatever became of them.
   */
  calls: number;
  /**
   * How many have each status, as `audit.list` filters by it. One that none has is left out.
   */
  statuses: {
    [k: string]: number;
  };
  /**
   * Those that the gateway or a person refused: the statuses `refused` and `denied` together.
   */
  refused: number;
  /**
   * Those that ran and failed: the status `error`.
   */
  failed: number;
  /**
   * How long a tool ran. Above 511 runs, it is that of an even sample of at least 256.
   */
  medianMs?: number | null;
  /**
   * The 95th percentile of the same.
   */
  p95Ms?: number | null;
}
/**
 * A reference to a secret.
 */
export interface SecretUse {
  secret: string;
  kind: "source" | "client" | "workflow" | "setting";
  /**
   * The source's or client's name, the workflow's id, or the setting's section and key.
   */
  name: string;
}
/**
 * A person or program that manages the gateway.
 */
export interface Operator {
  name: string;
  scopes: Scope[];
  tokenIssuedAtMs: number;
}

/** The scope that each method needs. */
export const SCOPES = {
  "gateway.status": "operator.read",
  "gateway.stop": "operator.admin",
  "config.get": "operator.admin",
  "config.set": "operator.admin",
  "toolset.list": "operator.read",
  "toolset.get": "operator.read",
  "toolset.create": "operator.admin",
  "toolset.update": "operator.admin",
  "toolset.delete": "operator.admin",
  "toolset.duplicate": "operator.admin",
  "toolset.getDefault": "operator.read",
  "toolset.setDefault": "operator.admin",
  "toolset.export": "operator.read",
  "toolset.import": "operator.admin",
  "toolset.restore": "operator.admin",
  "toolset.report": "operator.read",
  "toolset.preview": "operator.read",
  "toolset.suggest": "operator.read",
  "client.list": "operator.read",
  "client.apps": "operator.read",
  "client.add": "operator.admin",
  "client.update": "operator.admin",
  "client.rotate": "operator.admin",
  "client.remove": "operator.admin",
  "source.list": "operator.read",
  "source.status": "operator.read",
  "source.log": "operator.read",
  "source.add": "operator.admin",
  "source.import": "operator.admin",
  "source.planImport": "operator.admin",
  "source.impact": "operator.read",
  "source.profiles": "operator.read",
  "source.update": "operator.admin",
  "source.remove": "operator.admin",
  "source.restart": "operator.write",
  "source.login": "operator.admin",
  "source.finishLogin": "operator.admin",
  "source.logout": "operator.admin",
  "source.review": "operator.read",
  "source.accept": "operator.admin",
  "tool.list": "operator.read",
  "tool.export": "operator.read",
  "tool.call": "operator.admin",
  "policy.explain": "operator.read",
  "policy.matrix": "operator.read",
  "policy.impact": "operator.read",
  "workflow.list": "operator.read",
  "workflow.get": "operator.read",
  "workflow.save": "operator.admin",
  "workflow.delete": "operator.admin",
  "workflow.check": "operator.admin",
  "workflow.run": "operator.admin",
  "workflow.history": "operator.read",
  "workflow.version": "operator.read",
  "workflow.restore": "operator.admin",
  "rule.list": "operator.read",
  "rule.add": "operator.admin",
  "rule.update": "operator.admin",
  "rule.remove": "operator.admin",
  "rule.check": "operator.read",
  "rule.try": "operator.read",
  "rule.replay": "operator.read",
  "rule.suggest": "operator.read",
  "approval.list": "operator.approvals",
  "approval.get": "operator.approvals",
  "approval.resolve": "operator.approvals",
  "approval.standing": "operator.approvals",
  "approval.revoke": "operator.approvals",
  "audit.list": "operator.read",
  "audit.series": "operator.read",
  "secret.list": "operator.read",
  "secret.set": "operator.admin",
  "secret.remove": "operator.admin",
  "operator.list": "operator.admin",
  "operator.add": "operator.admin",
  "operator.rotate": "operator.admin",
  "operator.remove": "operator.admin",
} as const;
