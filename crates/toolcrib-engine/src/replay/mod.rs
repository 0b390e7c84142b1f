//! Decides a call from the audit log again, under other settings. Runs and records nothing.

mod conditions;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use toolcrib_json::{Json, Kind};
use toolcrib_mcp_types::Workspace;
use toolcrib_policy::guard::{Finding, Guard, names_private_file};
use toolcrib_policy::{
    Call, Client, Effect, Grant, Logged, Nesting, Outcome, Reason, Rule, ToolId, decide,
};

use crate::guards::Inspection;
use crate::{ClientAccess, Location, MASKED, Record, Sharing, Snapshot, Standing, Tool};

const MAX_RESOLVED: NonZeroUsize = NonZeroUsize::new(2048).expect("it is not zero");

/// Its methods block, and need a Tokio runtime.
pub struct Replayer {
    /// What is in force.
    current: Arc<Snapshot>,
    /// The scopes of the standing approvals for hosts.
    hosts: HashSet<String>,
    /// A file tool looks at the disk for each call, and agents repeat theirs.
    resolved: Mutex<LruCache<FileCall, Option<Json>>>,
}

/// A tool, the session's folder and the arguments.
type FileCall = (ToolId, Option<Arc<str>>, Json);

/// A recorded call, with all that a decision needs.
pub struct Replayed {
    client: Client,
    tool: Arc<Tool>,
    /// With the fixed ones, and resolved if that was asked for.
    arguments: Json,
    findings: Vec<Finding>,
    is_waived: bool,
}

/// Why a record gives no call to decide.
pub enum Unreplayable {
    /// Its client or its tool would be gone, or it could not be made.
    Refused,
    /// The record does not say enough.
    Unknown,
}

impl Replayer {
    pub fn new(current: Arc<Snapshot>, standing: Vec<Standing>) -> Self {
        let hosts = standing.into_iter().filter(|one| one.host.is_some()).map(|one| one.scope);
        Self {
            current,
            hosts: hosts.collect(),
            resolved: Mutex::new(LruCache::sparse(MAX_RESOLVED)),
        }
    }

    /// The outcome that `record` had, or that it has now. `None` if that cannot be told.
    pub fn baseline(&self, record: &Record, is_current: bool) -> Option<Outcome> {
        // Such a call was refused for something else, such as a rate limit, and never decided.
        let is_undecided =
            record.outcome == Outcome::Block && !Logged::read(&record.reasons).is_blocked;
        if is_current || is_undecided {
            self.outcome(&self.current, record)
        } else {
            Some(record.outcome)
        }
    }

    /// The outcome under `snapshot`. `None` if that cannot be told.
    pub fn outcome(&self, snapshot: &Arc<Snapshot>, record: &Record) -> Option<Outcome> {
        match self.prepare(snapshot, record, false) {
            Ok(call) => Some(call.outcome(snapshot)),
            Err(Unreplayable::Refused) => Some(Outcome::Block),
            Err(Unreplayable::Unknown) => None,
        }
    }

    /// `for_any_rule` prepares it also for rules that `snapshot` does not have.
    pub fn prepare(
        &self,
        snapshot: &Arc<Snapshot>,
        record: &Record,
        for_any_rule: bool,
    ) -> Result<Replayed, Unreplayable> {
        if record.arguments_digest.is_some() {
            return Err(Unreplayable::Unknown);
        }
        let is_known = self.current.catalog().get(&record.tool).is_some();
        let tool = match snapshot.catalog().get(&record.tool) {
            Some(tool) => tool.clone(),
            None if is_known || record.outcome == Outcome::Block => {
                return Err(Unreplayable::Refused);
            }
            // Its source may be down, or may never have been listed.
            None => return Err(Unreplayable::Unknown),
        };
        let ClientAccess { client, view } =
            snapshot.access(&record.client).ok_or(Unreplayable::Refused)?;
        let uri =
            (tool.id().name() == ToolId::RESOURCES).then(|| record.arguments.get("uri")).flatten();
        let is_view =
            uri.as_ref().and_then(Json::text).is_some_and(|uri| view.has_view(&record.tool, &uri));
        let is_inner = record.parent_id.is_some();
        let client = Client {
            subject: record.subject.as_deref().map(Into::into),
            folder: record.folder.as_deref().map(Into::into),
            grant: if is_inner || is_view { Grant::All } else { client.grant.clone() },
            ..client.clone()
        };
        if record.arguments.kind() != Kind::Object
            || record.arguments.ambiguous_key().is_some()
            || !tool.audience.includes(Some(&record.client))
            || !client.grant.lists(&tool.facts)
            || (tool.needs_folder() && client.folder.is_none())
        {
            return Err(Unreplayable::Refused);
        }

        let mut arguments = tool.shape.shown(&record.arguments, client.folder.as_deref());
        let findings = self.findings(snapshot, &tool, record, &arguments);
        if for_any_rule || snapshot.reads_arguments(&client, &tool) {
            // A condition would see the marker in place of what was sent.
            if record.arguments.as_str().contains(MASKED) {
                return Err(Unreplayable::Unknown);
            }
            let resolved = self.resolve(&tool, &client, &arguments);
            let was_refused = record.outcome == Outcome::Block;
            arguments = resolved.ok_or({
                if was_refused { Unreplayable::Refused } else { Unreplayable::Unknown }
            })?;
        }
        // If an inner call would newly ask, its workflow would ask for it.
        let is_waived = is_inner && record.outcome != Outcome::Ask;
        Ok(Replayed { client, tool, arguments, findings, is_waived })
    }

    fn resolve(&self, tool: &Tool, client: &Client, arguments: &Json) -> Option<Json> {
        let resolve = || Handle::current().block_on(tool.resolve(client, arguments)).ok();
        if tool.settings.location != Location::Files {
            return resolve();
        }
        let key = (tool.id().clone(), client.folder.clone(), arguments.clone());
        self.resolved.lock().get_or_insert(key, resolve).clone()
    }

    /// The disk and the allowed hosts are not as they were, so the guards' findings are taken from the
    /// log. A guard may have been off or lifted, though, so each also reads the arguments again.
    fn findings(
        &self,
        snapshot: &Arc<Snapshot>,
        tool: &Arc<Tool>,
        record: &Record,
        arguments: &Json,
    ) -> Vec<Finding> {
        let is_same_call =
            tool.shape.fixed.is_empty() || arguments.is_equivalent(&record.arguments);
        let guards = tool.settings.guards;
        let logged = Logged::read(&record.reasons).guards;
        let applies = |guard: &Guard| {
            is_same_call
                && guards.is_on(*guard)
                && (*guard != Guard::Destinations || tool.is_open_world)
        };
        let mut findings: Vec<_> =
            logged.iter().copied().filter(applies).map(Finding::Logged).collect();
        let workspace = Workspace { folder: record.folder.as_deref().map(Into::into), roots: None };
        let inspection = Inspection {
            snapshot: snapshot.clone(),
            tool: tool.clone(),
            arguments: arguments.clone(),
            callers: Vec::new(),
            listeners: Arc::default(),
            workspace: (tool.settings.sharing != Sharing::Shared).then_some(workspace),
            is_offered: tool.id().is_stand_in(),
        };
        let targets = inspection.targets();
        // Following every record's paths on the disk would take ten times as long.
        let was_uninspected = record.outcome == Outcome::Block && logged.is_empty();
        let looks_private =
            || targets.paths.iter().any(|path| names_private_file(path) || path.contains(".git/"));
        let is_suspect =
            !is_same_call || was_uninspected || (inspection.guards_files() && looks_private());
        let found =
            if is_suspect { inspection.findings(&targets) } else { inspection.in_text(&targets) };
        // The log does not say which hosts and secrets an enclosing workflow declared.
        let is_own = record.parent_id.is_none();
        let counts = |finding: &Finding| match finding.guard() {
            Guard::Home | Guard::PrivateFiles => true,
            Guard::Keys => is_own,
            Guard::Destinations => {
                let scope =
                    |host| Standing::host_scope(&record.client, record.subject.as_deref(), host);
                is_own && !finding.host().is_some_and(|host| self.hosts.contains(&scope(host)))
            }
        };
        findings.extend(found.into_iter().filter(counts));
        // A marker stands for a key, unless the guard saw the call and let it pass.
        let was_on =
            self.current.catalog().get(&record.tool).is_some_and(|tool| tool.settings.guards.keys);
        if is_own
            && guards.keys
            && (was_uninspected || !was_on)
            && record.arguments.as_str().contains(MASKED)
        {
            findings.push(Finding::Logged(Guard::Keys));
        }
        findings
    }
}

impl Replayed {
    pub fn outcome(&self, snapshot: &Snapshot) -> Outcome {
        self.decide(snapshot, None)
    }

    /// Its outcome if `snapshot` had one more rule.
    pub fn outcome_with(&self, snapshot: &Snapshot, rule: &Rule) -> Outcome {
        self.decide(snapshot, Some(rule))
    }

    fn decide(&self, snapshot: &Snapshot, extra: Option<&Rule>) -> Outcome {
        let waived_by = self.is_waived.then(|| self.tool.id());
        let nesting = Nesting { waived_by, ..Nesting::default() };
        let call = Call { findings: &self.findings, nesting, ..self.call() };
        snapshot.decide_with(&self.tool, call, extra).outcome
    }

    /// Whether `rule` matches it, whatever the guards and other rules say.
    pub fn is_matched_by(&self, rule: &Rule) -> bool {
        let root = self.client.folder.as_ref().and_then(|folder| self.tool.source.root(folder));
        let ruling = decide(&Call { root: root.as_deref(), ..self.call() }, [rule]);
        ruling.reasons.iter().any(|reason| matches!(reason, Reason::Rule { failure: None, .. }))
    }

    fn call(&self) -> Call<'_> {
        Call::new(&self.client, &self.tool.facts, &self.arguments)
    }

    fn effect(&self) -> Effect {
        self.tool.effect_of_call(&self.arguments)
    }
}
