//! The whole gate, under random rules: no way to a tool is more lenient than calling it directly.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use toolcrib_engine::{
    ApprovalSettings, ClearedCall, Gate, Location, Naming, NoStore, Request, Snapshot, Source,
    SourceError, SourceSettings, Tool, ToolSpec,
};
use toolcrib_json::Json;
use toolcrib_policy::guard::Guards;
use toolcrib_policy::{ApprovalMode, Client, Effect, Grant, Outcome, Rule, RuleSpec};

/// `flow.outer` calls `flow.inner`, which calls `up.leaf`.
const CHAIN: [&str; 3] = ["flow.outer", "flow.inner", "up.leaf"];
const ARGUMENTS: [&str; 3] =
    [r#"{"n":1}"#, r#"{"url":"https://a.example"}"#, r#"{"text":"[masked]"}"#];

struct Link {
    gate: Weak<Gate>,
    next: Vec<String>,
    /// What the leaf is given.
    arguments: Json,
    has_run: Arc<Mutex<bool>>,
}

#[async_trait]
impl Source for Link {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        match self.next.first() {
            Some(next) => {
                let arguments =
                    if next == CHAIN[2] { self.arguments.clone() } else { Json::EMPTY_OBJECT };
                drop(self.gate.upgrade().unwrap().call_inner(&call, next, arguments).await);
            }
            None => *self.has_run.lock() = true,
        }
        Ok(Json::EMPTY_OBJECT)
    }

    fn declared(&self, _: &str) -> &[String] {
        &self.next
    }
}

#[derive(Clone, Debug)]
struct Scenario {
    rules: Vec<RuleSpec>,
    effect: Effect,
    approval: ApprovalMode,
    self_approval: bool,
    arguments: Json,
}

impl Scenario {
    fn tool(&self, index: usize, gate: &Arc<Gate>, has_run: &Arc<Mutex<bool>>) -> Tool {
        let (source, name) = CHAIN[index].split_once('.').unwrap();
        let next = CHAIN.get(index + 1).map(|&id| id.to_owned()).into_iter().collect();
        let link = Link {
            gate: Arc::downgrade(gate),
            next,
            arguments: self.arguments.clone(),
            has_run: has_run.clone(),
        };
        let settings = SourceSettings {
            guards: Guards::ALL,
            location: if source == "up" { Location::Remote(None) } else { Location::InProcess },
            write_approval: source == "up",
            ..SourceSettings::new(source)
        };
        let (definition, effect, source) = (Json::EMPTY_OBJECT, Some(self.effect), Arc::new(link));
        let spec = ToolSpec { name: name.into(), definition, effect, tags: Vec::new(), source };
        Tool::new(&Arc::new(settings), spec, None)
    }

    /// Without a store nobody answers, so whatever runs does so unasked.
    async fn check(&self) -> Result<(), TestCaseError> {
        let (gate, in_force) = crate::fixture::gate_on(Arc::new(NoStore));
        let has_run = Arc::default();
        let catalog = (0..3).map(|index| Arc::new(self.tool(index, &gate, &has_run))).collect();
        let client = (Client::new("ada", Grant::All, self.approval), Naming::default());
        let rules = (1..)
            .zip(&self.rules)
            .map(|(number, spec)| Arc::new(Rule::compile(number, spec.clone()).unwrap()));
        let snapshot = Snapshot::new(catalog, [client], rules.collect(), Arc::default());
        let approvals =
            ApprovalSettings { self_approval: self.self_approval, ..Default::default() };
        in_force.store(Arc::new(snapshot.with_approvals(approvals)));
        let request = |tool: &str, arguments: &Json| Request::new("ada", tool, arguments.clone());
        let ran = || std::mem::take(&mut *has_run.lock());

        let (direct, _) = gate.explain(&request(CHAIN[2], &self.arguments)).await.unwrap();
        drop(gate.call(&request(CHAIN[2], &self.arguments)).await);
        prop_assert_eq!(ran(), direct.outcome == Outcome::Allow);

        let is_waivable = direct.outcome == Outcome::Ask && direct.findings().next().is_none();
        for start in 0..2 {
            let is_named = self.rules.iter().any(|rule| {
                rule.then == Outcome::Allow && CHAIN[start..2].contains(&rule.tools[0].as_str())
            });
            let outer = request(CHAIN[start], &Json::EMPTY_OBJECT);
            drop(gate.call(&outer).await);
            prop_assert!(!ran() || direct.outcome == Outcome::Allow || (is_waivable && is_named));

            drop(gate.trial_run(&outer, self.tool(start, &gate, &has_run), "a script").await);
            let (has_run, is_waived) = (ran(), is_named || self.self_approval);
            prop_assert!(
                !has_run || direct.outcome == Outcome::Allow || (is_waivable && is_waived)
            );
            let limit = if self.self_approval { Outcome::Ask } else { Outcome::Allow };
            prop_assert!(!has_run || gate.explain(&outer).await.unwrap().0.outcome <= limit);
        }
        Ok(())
    }
}

fn rules() -> impl Strategy<Value = RuleSpec> {
    let tools = select(&["*", "flow.*", "up.*", CHAIN[0], CHAIN[1], CHAIN[2]]);
    let when = proptest::option::weighted(0.3, select(&["has(args.n)", "args.n == 1"]));
    let then =
        select(&[Outcome::Allow, Outcome::Allow, Outcome::Ask, Outcome::Ask, Outcome::Block]);
    (tools, when, then).prop_map(|(tool, when, then)| RuleSpec {
        when: when.map(str::to_owned),
        ..RuleSpec::new(then, vec![tool.to_owned()])
    })
}

proptest! {
    #[test]
    fn only_a_person_or_a_rule_for_that_workflow_lets_more_run_within_it(
        rules in vec(rules(), 0..4),
        effect in select(&[Effect::Read, Effect::Write]),
        approval in select(&[ApprovalMode::Prompt, ApprovalMode::Prompt, ApprovalMode::RejectAll]),
        self_approval: bool,
        arguments in select(&ARGUMENTS),
    ) {
        let scenario = Scenario { rules, effect, approval, self_approval, arguments: Json::parse(arguments).unwrap() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(scenario.check())?;
    }
}
