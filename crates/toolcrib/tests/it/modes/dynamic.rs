//! The meta-tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use toolcrib::{Catalog, ExposurePolicy, Mode, Options, Toolset};

use super::{Host, ask, assert_as_if_absent, call_inner, enable};
use crate::library::{App, LIST_CHANGED, catalog_of, who};
use crate::support::{Era, assert_contains, assert_lacks, each, value};

const META_TOOLS: [&str; 6] = [
    "list_toolsets",
    "describe_toolset",
    "enable_toolset",
    "disable_toolset",
    "list_tools",
    "call_tool",
];
const REFUNDED: &str = r#"refund {"postcode":7}"#;

#[tokio::test]
async fn in_a_session_enabling_and_disabling_change_that_sessions_list_and_notify() {
    for host in Host::both("dynamic").await {
        let (ann, other) =
            (host.agent("ann", Era::Legacy).await, host.agent("ann", Era::Legacy).await);
        assert_eq!(ann.tools().await, META_TOOLS);
        for _ in 0..2 {
            assert_eq!(ann.call("shop__refund", "{}").await.error()["code"], -32602);
            assert_contains(call_inner(&ann, "shop__refund").await.failure(), "enable_toolset");

            let enabled = ann.call("enable_toolset", json!({"name": "shop"})).await;
            assert_eq!(value(&enabled.text())["success"], true);
            assert_contains(&enabled.notifications[0], LIST_CHANGED);
            assert_eq!(ann.tools().await[6..], ["shop__refund"]);
            assert_eq!(ann.call("shop__refund", json!({"postcode": 7})).await.text(), REFUNDED);
            assert_eq!(call_inner(&ann, "shop__refund").await.text(), REFUNDED);
            assert_eq!(each(&enable(&ann, "shop").await["tools"], "name"), ["shop__refund"]);
            assert_eq!(other.tools().await, META_TOOLS);
            assert_eq!(other.call("shop.refund", "{}").await.error()["code"], -32602);

            let disabled = ann.call("disable_toolset", json!({"name": "shop"})).await;
            assert_contains(&disabled.notifications[0], LIST_CHANGED);
            assert_eq!(ann.tools().await, META_TOOLS);
        }
    }
}

#[tokio::test]
async fn without_a_session_the_list_stays_and_enabling_gives_the_definitions() {
    for host in Host::both("dynamic").await {
        let (ann, bob) =
            (host.agent("ann", Era::Modern).await, host.agent("bob", Era::Modern).await);
        let enabled = ann.call("enable_toolset", json!({"name": "shop"})).await;
        assert!(enabled.notifications.is_empty());
        let tools = &value(&enabled.text())["tools"];
        assert_eq!(each(tools, "name"), ["shop__refund"]);
        assert_contains(&tools[0]["inputSchema"], "postcode");
        assert_eq!(ann.tools().await, META_TOOLS);
        assert_eq!(call_inner(&ann, "shop__refund").await.text(), REFUNDED);

        ask(&ann, "disable_toolset", json!({"name": "shop"})).await;
        assert_contains(call_inner(&ann, "shop__refund").await.failure(), "not enabled");
        assert_eq!(ann.call("shop__refund", "{}").await.error()["code"], -32602);
        assert_eq!(call_inner(&bob, "shop__refund").await.text(), REFUNDED);
        enable(&ann, "shop").await;
        assert_eq!(call_inner(&ann, "shop__refund").await.text(), REFUNDED);
    }
}

#[tokio::test]
async fn the_limit_refuses_and_never_evicts_and_rules_bind_the_inner_tool() {
    for host in Host::both("dynamic").await {
        for era in Era::BOTH {
            let ann = host.agent("ann", era).await;
            enable(&ann, "mail").await;
            enable(&ann, "notes").await;
            let refusal =
                value(&ann.call("enable_toolset", json!({"name": "shop"})).await.failure());
            assert_eq!(refusal["success"], false);
            assert_contains(&refusal["message"], "Disable one first");
            call_inner(&ann, "shop__refund").await.failure();
            let active = ["mail__purge", "mail__sendMessage", "notes__list_notebooks"];
            assert_eq!(ask(&ann, "list_tools", json!({})).await["tools"], json!(active));
            assert_contains(call_inner(&ann, "mail__purge").await.failure(), "Keep it.");

            ask(&ann, "disable_toolset", json!({"name": "notes"})).await;
            enable(&ann, "shop").await;
            assert_eq!(call_inner(&ann, "shop__refund").await.text(), REFUNDED);
        }
    }
}

#[tokio::test]
async fn nothing_reveals_an_ungranted_toolset_and_every_failure_is_marked() {
    for host in Host::both("dynamic").await {
        for era in Era::BOTH {
            let ann = host.agent("ann", era).await;
            let listing = ask(&ann, "list_toolsets", json!({})).await;
            assert_eq!(listing["toolsets"].as_array().unwrap().len(), 3);
            assert_lacks(&listing, "vault");
            for tool in ["describe_toolset", "enable_toolset", "disable_toolset"] {
                for key in ["vault", "builtin-full", "ALL"] {
                    assert_as_if_absent(&ann, tool, key).await;
                }
                assert_contains(ann.call(tool, "{}").await.failure(), "missing field `name`");
            }
            for tool in ["vault__crown_jewels", "vault.crown_jewels", "call_tool"] {
                assert_as_if_absent(&ann, "call_tool", tool).await;
            }
            let idle = ann.call("disable_toolset", json!({"name": "notes"})).await;
            assert_contains(idle.failure(), "is not enabled");
        }
    }
}

#[tokio::test]
async fn a_module_loads_when_its_toolset_is_enabled_and_a_failure_can_be_retried() {
    let load = async |attempts: Arc<AtomicUsize>| match attempts.fetch_add(1, Ordering::Relaxed) {
        0 => Err("the password is hunter2".into()),
        _ => Ok(vec![who("loaded")]),
    };
    let set = Toolset::new("Reports", "Sums").module("sql").decision_criteria("For numbers");
    let catalog = Catalog::with_context(AtomicUsize::new(0)).module("sql", load).toolset("r", set);
    let app = App::open(catalog, Options::new().mode(Mode::Dynamic)).await;
    let ann = app.agent("ann", Era::Modern).await;
    let definition = json!({
        "name": "Reports", "description": "Sums", "modules": ["sql"], "decisionCriteria": "For numbers",
    });
    let entry = |active, tools| json!({"key": "r", "active": active, "definition": definition, "tools": tools});
    let listing = ask(&ann, "list_toolsets", json!({})).await;
    assert_eq!(listing, json!({"toolsets": [entry(false, json!([]))]}));

    let failure = ann.call("enable_toolset", json!({"name": "r"})).await.failure();
    assert_contains(&failure, "could not be loaded");
    assert_lacks(&failure, "hunter2");
    enable(&ann, "r").await;
    let described = ask(&ann, "describe_toolset", json!({"name": "r"})).await;
    assert_eq!(described, entry(true, json!(["r__loaded"])));
    let tools = json!({"tools": ["r__loaded"], "toolsetToTools": {"r": ["r__loaded"]}});
    assert_eq!(ask(&ann, "list_tools", json!({})).await, tools);
}

#[tokio::test]
async fn bare_names_that_clash_cannot_be_enabled_together() {
    let policy = ExposurePolicy::new().namespace_tools_with_set_key(false);
    let options = Options::new().mode(Mode::Dynamic).exposure(policy);
    let ann = App::open(catalog_of(&["a", "b"]), options).await.agent("ann", Era::Legacy).await;
    enable(&ann, "a").await;
    let refusal = ann.call("enable_toolset", json!({"name": "b"})).await.failure();
    assert_contains(refusal, "both have a tool `who`");
    assert_eq!(ann.call(&ann.tools().await[6], "{}").await.text(), "ann");
}
