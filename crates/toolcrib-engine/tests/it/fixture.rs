//! A gate with two clients, `ada` and `bob`, and two tools, `desk.look` and `desk.send`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinHandle;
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

use crate::store::Memory;

pub(crate) type Reply = Result<Json, CallError>;

pub(crate) const SECRET: &str = "hunter2-hunter2";
pub(crate) const HOUR_MS: i64 = 3_600_000;

/// Both tools. A result is the number of its run.
#[derive(Default)]
pub(crate) struct Desk {
    pub runs: Mutex<Vec<String>>,
    /// While set, runs do not end and previews do not return.
    pub is_busy: watch::Sender<bool>,
    pub is_unreachable: AtomicBool,
    /// The state of the file that a call would change.
    pub basis: Mutex<Option<String>>,
}

#[async_trait]
impl Source for Desk {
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

/// Whether it is heard.
struct Line(AtomicBool);

impl Sink for Line {
    fn notify(&self, _: &str, _: Json) {}

    fn is_connected(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A request that is under way.
pub(crate) struct Caller {
    task: JoinHandle<Reply>,
    line: Arc<Line>,
}

impl Caller {
    pub(crate) async fn reply(self) -> Reply {
        self.task.await.unwrap()
    }

    /// Leaves as a 2025 client does: the request goes on, unheard.
    pub(crate) fn hang_up(&self) {
        self.line.0.store(false, Ordering::Relaxed);
    }

    /// Drops the request.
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

pub(crate) struct Crib {
    pub gate: Arc<Gate>,
    snapshot: Arc<ArcSwap<Snapshot>>,
    pub store: Arc<Memory>,
    pub desk: Arc<Desk>,
}

impl Crib {
    pub(crate) fn new() -> Self {
        Self::on(Arc::default(), Arc::default())
    }

    fn on(store: Arc<Memory>, desk: Arc<Desk>) -> Self {
        let (gate, snapshot) = gate_on(store.clone());
        let crib = Self { gate, snapshot, store, desk };
        crib.publish(&Policy::default());
        crib
    }

    /// The gate that starts after this one is killed.
    pub(crate) async fn after_crash(&self) -> Self {
        let crib = Self::on(self.store.remains(), self.desk.clone());
        crib.gate.approvals().recover().await.unwrap();
        crib
    }

    pub(crate) fn publish(&self, policy: &Policy) {
        let settings = Arc::new(SourceSettings::new("desk"));
        let tools = [("look", Effect::Read), ("send", Effect::Write)].map(|(name, effect)| {
            let properties = json!({"to": {"type": "string"}, "cc": {"items": {"type": "string"}}});
            let schema = json!({"type": "object", "properties": properties});
            let offer = ToolSpec {
                name: name.to_owned(),
                definition: json!({"description": policy.description, "inputSchema": schema})
                    .into(),
                effect: Some(effect),
                tags: Vec::new(),
                source: self.desk.clone(),
            };
            Arc::new(Tool::new(&settings, offer, None))
        });
        let grant = if policy.is_revoked { Grant::Toolsets(Vec::new()) } else { Grant::All };
        let clients = ["ada", "bob"].map(|name| {
            let (grant, approval) = (grant.clone(), ApprovalMode::Prompt);
            (Client::new(name, grant, approval), Naming::default())
        });
        let rules = policy.rule.map(|then| {
            let tools = vec!["desk.send".to_owned()];
            let spec =
                RuleSpec { tools, clients: None, when: policy.when.clone(), then, reason: None };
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
        let (client, subject) =
            caller.split_once('/').map_or((caller, None), |(client, it)| (client, Some(it.into())));
        let (gate, line) = (self.gate.clone(), Arc::new(Line(true.into())));
        let backchannel = Some(Backchannel(line.clone()));
        let request = Request::new(client, tool, Json::parse(arguments.to_owned()).unwrap())
            .with_context(CallContext { subject, backchannel, ..CallContext::default() });
        Caller { task: tokio::spawn(async move { gate.call(&request).await }), line }
    }

    pub(crate) async fn look(&self) -> Reply {
        self.call("ada", "desk.look", "{}").reply().await
    }

    pub(crate) fn send(&self) -> Caller {
        self.call("ada", "desk.send", "{}")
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
        self.gate.approvals().resolve(id, verdict(decision)).await.unwrap();
        settle().await;
    }

    pub(crate) fn approvals_in(&self, state: State) -> Vec<Approval> {
        let tables = self.store.tables.lock();
        tables.approvals.values().filter(|it| it.state == state).cloned().collect()
    }

    pub(crate) fn runs(&self) -> usize {
        self.desk.runs.lock().len()
    }

    pub(crate) async fn records(&self) -> Vec<Record> {
        self.gate.audit().flush().await;
        self.store.tables.lock().records.clone()
    }

    pub(crate) async fn statuses(&self) -> Vec<Status> {
        self.records().await.iter().map(|record| record.status).collect()
    }
}

pub(crate) fn verdict(decision: Decision) -> Resolution {
    Resolution { decision, by: "olga".to_owned(), note: None, duration: Duration::from_mins(10) }
}

/// The paused clock moves only when no task has anything left to do.
pub(crate) async fn settle() {
    pass(Duration::from_millis(1)).await;
}

pub(crate) async fn pass(time: Duration) {
    tokio::time::sleep(time).await;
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
