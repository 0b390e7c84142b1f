//! Random policies, checked against a naive reading of the design and against its laws.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use toolcrib_policy::guard::Finding;
use toolcrib_policy::{
    ApprovalMode, Call, Client, Effect, Grant, Nesting, Outcome, Reason, Restriction, Rule,
    RuleSpec, Ruling, Selection, ToolFacts, ToolId, ToolsetEntry, decide, possible_outcomes,
};

use crate::{entry, json, strings, tool};

const PATTERNS: [&str; 6] = ["*", "a.*", "a.x", "b.x", "*.y", "tag"];
const TRUE: &str = "args.n == 1";
const FALSE: &str = "args.n == 2";
const FAILS: &str = "args.missing == 1";

#[derive(Clone, Debug)]
struct World {
    tool: ToolFacts,
    sets: Option<Vec<Vec<ToolsetEntry>>>,
    approval: ApprovalMode,
    rules: Vec<RuleSpec>,
    findings: Vec<Finding>,
    asking_inner: Option<ToolId>,
    waived_by: Option<ToolId>,
}

impl World {
    fn grant(&self) -> Grant {
        let compile = |entries: &Vec<ToolsetEntry>| Arc::new(Selection::new("set", entries));
        self.sets.as_ref().map_or(Grant::All, |s| Grant::Toolsets(s.iter().map(compile).collect()))
    }

    fn client(&self) -> Client {
        Client::new("me", self.grant(), self.approval)
    }

    fn compiled(&self) -> Vec<Rule> {
        self.rules.iter().map(|spec| Rule::compile(1, spec.clone()).unwrap()).collect()
    }

    fn ruling(&self) -> Ruling {
        let (client, arguments) = (&self.client(), &json(r#"{"n":1}"#));
        let nesting = Nesting {
            asking_inner: self.asking_inner.as_ref(),
            waived_by: self.waived_by.as_ref(),
        };
        let call =
            Call { findings: &self.findings, nesting, ..Call::new(client, &self.tool, arguments) };
        decide(&call, &self.compiled())
    }

    fn outcome(&self) -> Outcome {
        self.ruling().outcome
    }

    fn naive(&self) -> Outcome {
        let tool = &self.tool;
        let selects = |pattern: &str| match pattern {
            "*" => true,
            "a.*" => tool.id.source() == "a",
            "*.y" => tool.id.name() == "y",
            "tag" => !tool.tags.is_empty(),
            id => id == tool.id.as_str(),
        };
        let word = tool.effect.min(Effect::Execute).to_string();
        let has = |set: &[ToolsetEntry], enabled| {
            set.iter().filter(|entry| entry.enabled == enabled).any(|entry| {
                selects(&entry.tool_id) && entry.permissions.iter().all(|p| p.contains(&word))
            })
        };
        let granted =
            self.sets.iter().all(|sets| sets.iter().any(|set| has(set, true) && !has(set, false)));
        let says = |then| {
            self.rules.iter().filter(|rule| rule.then == then).any(|rule| {
                let must_be_exact = then == Outcome::Allow && self.asking_inner.is_some();
                let fits = |id: &String| selects(id) && (!must_be_exact || id == tool.id.as_str());
                rule.tools.iter().any(fits)
                    && rule.clients.iter().all(|names| names == &["me"])
                    && rule.when.as_deref() != Some(FALSE)
                    && (rule.when.as_deref() != Some(FAILS) || then != Outcome::Allow)
            })
        };
        let is_guarded =
            self.findings.iter().any(|it| it.host().is_none() || !says(Outcome::Allow));
        let asks_by_default = tool.asks_by_default || self.asking_inner.is_some();
        let is_home = self.findings.contains(&Finding::TooManyPaths);
        if !granted || tool.restriction.is_some() || is_home || says(Outcome::Block) {
            Outcome::Block
        } else if is_guarded || says(Outcome::Ask) || (asks_by_default && !says(Outcome::Allow)) {
            match self.approval {
                ApprovalMode::Prompt if self.waived_by.is_some() && !is_guarded => Outcome::Allow,
                ApprovalMode::Prompt => Outcome::Ask,
                ApprovalMode::ApproveAll => Outcome::Allow,
                ApprovalMode::RejectAll => Outcome::Block,
            }
        } else {
            Outcome::Allow
        }
    }
}

fn entries() -> impl Strategy<Value = ToolsetEntry> {
    let words = option::of(vec(select(&["read", "write", "execute"]), 1..3));
    (select(&PATTERNS), prop::bool::weighted(0.8), words)
        .prop_map(|(pattern, enabled, words)| entry(pattern, enabled, words.as_deref()))
}

fn rules() -> impl Strategy<Value = RuleSpec> {
    let then = select(&[Outcome::Allow, Outcome::Ask, Outcome::Block]);
    let clients = option::of(select(&["me", "other"]));
    (vec(select(&PATTERNS), 1..3), clients, option::of(select(&[TRUE, FALSE, FAILS])), then)
        .prop_map(|(tools, client, when, then)| RuleSpec {
            clients: client.map(|name| strings(&[name])),
            when: when.map(str::to_owned),
            ..RuleSpec::new(then, strings(&tools))
        })
}

/// One of each guard.
fn findings() -> impl Strategy<Value = Finding> {
    let file = Finding::PrivateFile { path: ".env".to_owned(), target: None };
    let host = Finding::Host("a.example".to_owned());
    select(vec![Finding::TooManyPaths, file, Finding::Marker, host])
}

prop_compose! {
    fn worlds()(
        id in select(&["a.x", "a.y", "b.x", "b.y"]),
        effect in select(&[Effect::Read, Effect::Write, Effect::Execute, Effect::Unknown]),
        tags in vec(Just("tag".to_owned()), 0..2),
        asks_by_default: bool,
        restriction in option::weighted(
            0.1,
            select(&[Restriction::ReadOnlySource, Restriction::AwaitingReview]),
        ),
        sets in option::weighted(0.7, vec(vec(entries(), 0..5), 0..4)),
        approval in select(&[ApprovalMode::Prompt, ApprovalMode::ApproveAll, ApprovalMode::RejectAll]),
        rules in vec(rules(), 0..4),
        findings in option::weighted(0.3, vec(findings(), 1..3)),
        asking_inner in option::weighted(0.2, Just(ToolId::new("b", "inner"))),
        waived_by in option::weighted(0.2, Just(ToolId::new("b", "outer"))),
    ) -> World {
        let tool = ToolFacts { tags, asks_by_default, restriction, ..tool(id, effect) };
        World { tool, sets, approval, rules, findings: findings.unwrap_or_default(), asking_inner, waived_by }
    }
}

proptest! {
    #[test]
    fn the_decision_agrees_with_a_naive_reading(world in worlds()) {
        prop_assert_eq!(world.outcome(), world.naive());
    }

    #[test]
    fn what_is_listed_is_what_can_be_called(world in worlds()) {
        let out_of_reach =
            matches!(world.ruling().reasons[..], [Reason::NotGranted | Reason::Restricted(_)]);
        prop_assert_eq!(world.grant().lists(&world.tool), !out_of_reach);
    }

    #[test]
    fn the_outlook_foresees_the_outcome(world in worlds()) {
        let world = World { findings: Vec::new(), waived_by: None, ..world };
        let inner = world.asking_inner.as_ref();
        let foreseen = possible_outcomes(&world.client(), &world.tool, inner, &world.compiled());
        prop_assert!(foreseen.contains(&world.outcome()));
        prop_assert!(foreseen.len() == 1 || world.rules.iter().any(|rule| rule.when.is_some()));
    }

    #[test]
    fn the_order_of_rules_is_irrelevant(
        (world, rules) in worlds().prop_flat_map(|w| (Just(w.clone()), Just(w.rules).prop_shuffle()))
    ) {
        prop_assert_eq!(world.outcome(), World { rules, ..world }.outcome());
    }

    #[test]
    fn a_finding_never_widens_access(world in worlds(), finding in findings()) {
        let findings = [world.findings.clone(), vec![finding]].concat();
        let before = world.outcome();
        let after = World { findings, ..world }.outcome();
        prop_assert!(before <= after);
    }

    #[test]
    fn a_waiver_answers_an_ask_but_no_guard_and_no_block(world in worlds()) {
        let direct = World { waived_by: None, ..world.clone() }.ruling();
        let is_waivable = direct.outcome == Outcome::Ask && direct.findings().next().is_none();
        prop_assert!(world.outcome() == direct.outcome || (is_waivable && world.waived_by.is_some()));
    }

    #[test]
    fn only_a_person_or_a_rule_with_the_very_id_waives(world in worlds()) {
        let is_named = |rule: &RuleSpec| {
            rule.then == Outcome::Allow && rule.tools.iter().any(|it| it == world.tool.id.as_str())
        };
        let is_answered = world.outcome() == Outcome::Ask || world.rules.iter().any(is_named);
        prop_assert!(is_answered || !world.ruling().waives());
    }

    #[test]
    fn a_restriction_never_widens_access(world in worlds(), rule in rules(), off in entries()) {
        let before = world.outcome();
        let narrowed = |narrow: &dyn Fn(&mut World)| {
            let mut world = world.clone();
            narrow(&mut world);
            world.outcome()
        };
        for then in [Outcome::Ask, Outcome::Block] {
            let rule = RuleSpec { then, ..rule.clone() };
            prop_assert!(narrowed(&|world| world.rules.push(rule.clone())) >= before);
        }
        let off = ToolsetEntry { enabled: false, ..off };
        let disable = |world: &mut World| {
            world.sets.iter_mut().flatten().for_each(|set| set.push(off.clone()));
        };
        prop_assert!(narrowed(&disable) >= before);
        prop_assert!(narrowed(&|world| drop(world.sets.get_or_insert_default().pop())) >= before);
        prop_assert!(narrowed(&|world| world.approval = ApprovalMode::RejectAll) >= before);
        let read_only = |world: &mut World| world.tool.restriction = Some(Restriction::ReadOnlySource);
        prop_assert_eq!(narrowed(&read_only), Outcome::Block);
    }
}
