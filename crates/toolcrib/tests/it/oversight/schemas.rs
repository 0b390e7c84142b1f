//! Schemas and arguments that would take all memory or time to check.

use serde_json::{Value, json};

use super::scene::{NO_HOLD, ask};
use crate::support::{Agent, Era, Gateway, Upstream, assert_contains};

/// A gateway with the tool `up.query`, which asks a person and so has its arguments checked.
async fn serving(schema: Value) -> (Gateway, Upstream, Agent) {
    let upstream = Upstream::new(Era::Legacy, [json!({"name": "query", "inputSchema": schema})]);
    let source = upstream.over_http();
    let config = format!("{NO_HOLD}[sources.up]\n{source}\n[clients.ann]\ntoolsets = 'ALL'");
    let gateway = Gateway::with(config).await;
    let agent = gateway.agent("ann", Era::Legacy).await;
    (gateway, upstream, agent)
}

#[tokio::test]
async fn a_wrong_leaf_of_a_recursive_argument_is_refused_at_any_depth() {
    let operands = json!({"type": "array", "items": {"$ref": "#/$defs/filter"}});
    let kind =
        |op| json!({"type": "object", "properties": {"args": operands, "op": {"const": op}}});
    let (_gateway, _upstream, agent) = serving(json!({
        "type": "object",
        "properties": {"filter": {"$ref": "#/$defs/filter"}},
        "$defs": {"filter": {"anyOf": [kind("and"), kind("or"), kind("not"), {"type": "string"}]}},
    }))
    .await;
    let nested = |depth, leaf| json!({"filter": (0..depth).fold(leaf, |inner, _| json!({"op": "not", "args": [inner]}))});
    let refusal = async |depth| agent.call("up__query", nested(depth, json!(1))).await.failure();
    assert_contains(refusal(2).await, "arguments/filter is not valid under any");
    // The shallower first, so that a gateway without a budget fails before it takes gigabytes.
    for depth in [9, 50] {
        assert_contains(refusal(depth).await, "Invalid arguments: they do not fit");
    }
    ask(&agent, "up__query", nested(50, json!("text"))).await;
}

#[tokio::test]
async fn a_schema_that_cannot_be_applied_leaves_the_call_to_a_person() {
    let endless = json!({"type": "object", "required": ["a"], "allOf": [{"$ref": "#"}]});
    let (_gateway, _upstream, agent) = serving(endless).await;
    ask(&agent, "up__query", "{}").await;
}
