//! A gate with two clients, `ada` and `bob`, and two tools, `mail.read` and `mail.send`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use toolcrib_engine::{
    Approval, ApprovalSettings, CallContext, CallError, ClearedCall, Decision, Gate, Mask, Naming,
    Preview, Record, Request, Resolution, Snapshot, Source, SourceError, SourceSettings, State,
    Status, Store, Tool, ToolSpec,
};
use toolcrib_json::Json;
use toolcrib_mcp_types::{Backchannel, Sink};
use toolcrib_policy::{
    ApprovalMode, Client, Effect, Grant, Limit, LimitSpec, Outcome, Rule, RuleSpec,
};

use crate::store::MemoryStore;

pub(crate) type Reply = Result<Json, CallError>;

pub(crate) const SECRET: &str = "hunter2-hunter2";
pub(crate) const HOUR_MS: i64 = 3_600_000;

/// Both tools. A result is the number of its run.
#[derive(Default)]
pub(crate) struct FakeSource {
    pub runs: Mutex<Vec<String>>,
    /// While set, runs do not end and previews do not return.
    pub is_busy: watch::Sender<bool>,
    pub is_unreachable: AtomicBool,
    /// The state of the file that a call would change.
    pub basis: Mutex<Option<String>>,
}

#[async_trait]
impl Source for FakeSource {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        if self.is_unreachable.load(Ordering::Relaxed) {
            return Err(SourceError::NeverSent("it is down".to_owned()));
        }
        self.runs.lock().push(call.arguments().to_string());
        let number = self.runs.lock().len();
        drop(self.is_busy.subscribe().wait_for(|is_busy| !is_busy).await);
        Ok(Json::of(&number))
    }

    async fn preview(&self, _: &str, _: &Json, _: &Mask) -> Result<Option<Preview>, SourceError> {
        drop(self.is_busy.subscribe().wait_for(|is_busy| !is_busy).await);
        let basis = self.basis.lock().clone();
        Ok(basis.map(|basis| Preview { basis: Some(basis), ..Preview::default() }))
    }
}

/// Whether the caller is still connected.
struct Connection(AtomicBool);

impl Sink for Connection {
    fn notify(&self, _: &str, _: Json) {}

    fn is_connected(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A request that is under way.
pub(crate) struct Caller {
    task: JoinHandle<Reply>,
    connection: Arc<Connection>,
}

impl Caller {
    pub(crate) async fn reply(self) -> Reply {
        self.task.await.unwrap()
    }

    /// Disconnects as a 2025 client does: the request goes on, but its reply reaches nobody.
    pub(crate) fn hang_up(&self) {
        self.connection.0.store(false, Ordering::Relaxed);
    }

    pub(crate) fn cancel(&self) {
        self.task.abort();
    }
}

/// What a test can change while calls are held.
#[derive(Default)]
pub(crate) struct Policy {
    pub rule: Option<Outcome>,
    pub when: Option<String>,
    pub is_revoked: bool,
    pub description: &'static str,
    pub limits: Vec<LimitSpec>,
    pub approvals: ApprovalSettings,
}

/// A gate, and where its snapshot is kept.
pub(crate) fn gate_on(store: Arc<dyn Store>) -> (Arc<Gate>, Arc<ArcSwap<Snapshot>>) {
    let snapshot = Arc::<ArcSwap<Snapshot>>::default();
    let current = snapshot.clone();
    (Arc::new(Gate::new(store, move || current.load_full())), snapshot)
}

pub(crate) struct TestGate {
    pub gate: Arc<Gate>,
    snapshot: Arc<ArcSwap<Snapshot>>,
    pub store: Arc<MemoryStore>,
    pub source: Arc<FakeSource>,
}

impl TestGate {
    pub(crate) fn new() -> Self {
        Self::with(&Policy::default())
    }

    pub(crate) fn with(policy: &Policy) -> Self {
        Self::on(Arc::default(), Arc::default(), policy)
    }

    fn on(store: Arc<MemoryStore>, source: Arc<FakeSource>, policy: &Policy) -> Self {
        let (gate, snapshot) = gate_on(store.clone());
        let test = Self { gate, snapshot, store, source };
        test.publish(policy);
        test
    }

    /// The gate that starts after this one is killed.
    pub(crate) async fn after_crash(&self) -> Self {
        let test = Self::on(self.store.after_crash(), self.source.clone(), &Policy::default());
        test.gate.approvals().recover().await.unwrap();
        test
    }

    pub(crate) fn publish(&self, policy: &Policy) {
        let settings = Arc::new(SourceSettings::new("mail"));
        let tools = [("read", Effect::Read), ("send", Effect::Write)].map(|(name, effect)| {
            let properties = json!({"to": {"type": "string"}, "cc": {"items": {"type": "string"}}});
            let schema = json!({"type": "object", "properties": properties});
            let spec = ToolSpec {
                name: name.to_owned(),
                definition: json!({"description": policy.description, "inputSchema": schema})
                    .into(),
                effect: Some(effect),
                tags: Vec::new(),
                source: self.source.clone(),
            };
            Arc::new(Tool::new(&settings, spec, None))
        });
        let grant = if policy.is_revoked { Grant::Toolsets([].into()) } else { Grant::All };
        let client = |name| Client::new(name, grant.clone(), ApprovalMode::Prompt);
        let clients = ["ada", "bob"].map(|name| (client(name), Naming::default()));
        let rules = policy.rule.map(|then| {
            let tools = vec!["mail.send".to_owned()];
            let spec = RuleSpec { when: policy.when.clone(), ..RuleSpec::new(then, tools) };
            Arc::new(Rule::compile(1, spec).unwrap())
        });
        let (catalog, mask) = (tools.into_iter().collect(), Arc::new(Mask::new([SECRET]).unwrap()));
        let limits = (1..).zip(policy.limits.clone());
        let limits = limits.map(|(number, spec)| Arc::new(Limit::compile(number, spec).unwrap()));
        let snapshot = Snapshot::new(catalog, clients, Vec::from_iter(rules), mask);
        let snapshot = snapshot.with_limits(limits.collect()).with_approvals(policy.approvals);
        self.snapshot.store(Arc::new(snapshot));
        self.gate.snapshot_changed();
    }

    /// `caller` is a client, or `client/subject`.
    pub(crate) fn call(&self, caller: &str, tool: &str, arguments: &str) -> Caller {
        let (client, subject) = caller
            .split_once('/')
            .map_or((caller, None), |(client, subject)| (client, Some(subject.into())));
        let (gate, connection) = (self.gate.clone(), Arc::new(Connection(true.into())));
        let backchannel = Some(Backchannel(connection.clone()));
        let request = Request::new(client, tool, Json::parse(arguments.to_owned()).unwrap())
            .with_context(CallContext { subject, backchannel, ..CallContext::default() });
        Caller { task: tokio::spawn(async move { gate.call(&request).await }), connection }
    }

    pub(crate) async fn read(&self) -> Reply {
        self.call("ada", "mail.read", "{}").reply().await
    }

    pub(crate) fn send(&self) -> Caller {
        self.call("ada", "mail.send", "{}")
    }

    /// Sends, and gives the request once it is held, with its approval's id.
    pub(crate) async fn hold(&self) -> (Caller, String) {
        let caller = self.send();
        settle().await;
        let pending = self.approvals_in(State::Pending);
        assert_eq!(pending.len(), 1);
        (caller, pending[0].id.clone())
    }

    /// Stores the decision, and lets everything happen that follows at once.
    pub(crate) async fn decide(&self, id: &str, decision: Decision) {
        self.gate.approvals().resolve(id, resolution(decision)).await.unwrap();
        settle().await;
    }

    pub(crate) fn approvals_in(&self, state: State) -> Vec<Approval> {
        let tables = self.store.tables.lock();
        tables.approvals.values().filter(|approval| approval.state == state).cloned().collect()
    }

    pub(crate) fn runs(&self) -> usize {
        self.source.runs.lock().len()
    }

    pub(crate) async fn records(&self) -> Vec<Record> {
        self.gate.audit().flush().await;
        self.store.tables.lock().records.clone()
    }

    pub(crate) async fn statuses(&self) -> Vec<Status> {
        self.records().await.iter().map(|record| record.status).collect()
    }
}

pub(crate) fn resolution(decision: Decision) -> Resolution {
    Resolution {
        decision,
        by: "olga".to_owned(),
        note: None,
        scope: None,
        duration: Duration::from_mins(10),
    }
}

/// The paused clock moves only when no task has anything left to do.
pub(crate) async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// The number of the run that `caller` is given the result of.
pub(crate) async fn result(caller: Caller) -> u32 {
    caller.reply().await.unwrap().to().unwrap()
}

/// The approval that `caller` is told to wait for.
pub(crate) async fn pending(caller: Caller) -> String {
    match caller.reply().await {
        Err(CallError::Pending { approval, running: false }) => approval,
        other => panic!("not pending: {other:?}"),
    }
}

/// What `caller` is refused with.
pub(crate) async fn refusal(caller: Caller) -> String {
    caller.reply().await.unwrap_err().to_string()
}
