//! The events that are pushed to operators.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use tokio::sync::broadcast::Receiver;
use toolcrib_engine::Event;
use toolcrib_json::Json;
use toolcrib_state::tokens::Scope;

use super::approvals::One;
use crate::runtime::{Gateway, Notice, Topic};

pub(crate) struct EventKind {
    pub name: &'static str,
    /// The scope needed to receive it.
    pub scope: Option<Scope>,
    pub summary: &'static str,
    pub payload: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(JsonSchema)]
struct Nothing {}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is needed")]
struct Tick {
    ts: i64,
}

const fn changed(name: &'static str, scope: Scope, summary: &'static str) -> EventKind {
    EventKind { name, scope: Some(scope), summary, payload: Nothing::json_schema }
}

const fn approval(name: &'static str, summary: &'static str) -> EventKind {
    EventKind { name, scope: Some(Scope::Approvals), summary, payload: One::json_schema }
}

const TICK: EventKind = EventKind {
    name: "tick",
    scope: None,
    summary: "Every 30 seconds.",
    payload: Tick::json_schema,
};
const TOOLSETS: EventKind =
    changed("toolset.changed", Scope::Read, "A toolset, or the default, changed.");
const CLIENTS: EventKind =
    changed("client.changed", Scope::Read, "A client, or its token, changed.");
const SOURCES: EventKind =
    changed("source.changed", Scope::Read, "A source's settings, health or tools changed.");
const RULES: EventKind = changed("rule.changed", Scope::Read, "The rules changed.");
const SECRETS: EventKind = changed("secret.changed", Scope::Read, "A secret was set or removed.");
const WORKFLOWS: EventKind =
    changed("workflow.changed", Scope::Read, "A workflow, its faults or its effect changed.");
const OPERATORS: EventKind =
    changed("operator.changed", Scope::Admin, "An operator, or its token, changed.");
const PROBLEMS: EventKind =
    changed("gateway.changed", Scope::Read, "A fault in the definitions came or went.");
const RECORDED: EventKind =
    changed("audit.recorded", Scope::Read, "The log has new or completed records.");
const REQUESTED: EventKind = approval("approval.requested", "A call waits for a person.");
const APPROVAL: EventKind =
    approval("approval.changed", "An approval was decided, used, withdrawn or expired.");

pub(crate) const EVENTS: &[EventKind] = &[
    TICK, TOOLSETS, CLIENTS, SOURCES, RULES, SECRETS, WORKFLOWS, OPERATORS, PROBLEMS, RECORDED,
    REQUESTED, APPROVAL,
];

pub(crate) struct Events {
    notices: Receiver<Notice>,
    gate: Receiver<Event>,
}

impl Events {
    pub(crate) fn new(gateway: &Gateway) -> Self {
        Self { notices: gateway.notices(), gate: gateway.gate.events() }
    }

    /// `None` if this subscriber, or its node, has missed events.
    pub(crate) async fn next(&mut self) -> Option<(&'static EventKind, Json)> {
        let topic = loop {
            tokio::select! {
                notice = self.notices.recv() => if let Notice::Changed(topic) = notice.ok()? {
                    break topic;
                },
                event = self.gate.recv() => return Some(match event.ok()? {
                    Event::ApprovalRequested(approval) | Event::ApprovalRequestedElsewhere(approval) => {
                        (&REQUESTED, Json::of(&One::from(&*approval)))
                    }
                    Event::ApprovalChanged(approval) => (&APPROVAL, Json::of(&One::from(&*approval))),
                    Event::Recorded => (&RECORDED, Json::EMPTY_OBJECT),
                    Event::Missed => return None,
                }),
            }
        };
        let kind = match topic {
            Topic::Toolsets => &TOOLSETS,
            Topic::Clients => &CLIENTS,
            Topic::Sources => &SOURCES,
            Topic::Rules => &RULES,
            Topic::Secrets => &SECRETS,
            Topic::Workflows => &WORKFLOWS,
            Topic::Operators => &OPERATORS,
            Topic::Problems => &PROBLEMS,
        };
        Some((kind, Json::EMPTY_OBJECT))
    }
}
