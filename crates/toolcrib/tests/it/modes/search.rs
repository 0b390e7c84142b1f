//! `search_tools`, and `call_tool` after it.

use serde_json::json;
use toolcrib::{ApprovalRequest, Mode, Options, Rule, Verdict};

use super::{Host, ask, assert_as_if_absent, call_inner};
use crate::library::{App, catalog_of};
use crate::support::{Agent, Era, assert_contains, each};

async fn found(agent: &Agent, query: &str) -> Vec<String> {
    each(&ask(agent, "search_tools", json!({"query": query})).await["tools"], "name")
}

#[tokio::test]
async fn tools_are_found_by_name_description_and_parameter_in_any_case_or_form() {
    for host in Host::both("search").await {
        let ann = host.agent("ann", Era::Modern).await;
        for (query, best) in [
            ("sending messages", "mail__sendMessage"),
            ("send_message", "mail__sendMessage"),
            ("listNotebook", "notes__list_notebooks"),
            ("paying orders", "shop__refund"),
            ("posting chats", "mail__sendMessage"),
            ("mail__purge", "mail__purge"),
        ] {
            assert_eq!(found(&ann, query).await[0], best, "{query}");
        }
        assert_eq!(found(&ann, "parcels").await.len(), 4);
        let one = ask(&ann, "search_tools", json!({"query": "postcode", "limit": 1})).await;
        assert_eq!(one["tools"].as_array().unwrap().len(), 1);
        assert_contains(&one["tools"][0]["inputSchema"], "Where the parcel goes.");
        assert_contains(ann.call("search_tools", "{}").await.failure(), "missing field `query`");
    }
}

#[tokio::test]
async fn only_granted_tools_are_found_or_run_and_rules_bind_them() {
    for host in Host::both("search").await {
        for era in Era::BOTH {
            let ann = host.agent("ann", era).await;
            assert_eq!(ann.tools().await, ["search_tools", "call_tool"]);
            assert_eq!(found(&ann, "deliver").await, ["mail__sendMessage"]);
            let search = |query| ask(&ann, "search_tools", json!({"query": query}));
            for query in ["vault__crown_jewels", "treasure", ""] {
                assert_eq!(search(query).await, search("xylophone").await);
            }
            assert_as_if_absent(&ann, "call_tool", "vault__crown_jewels").await;
            assert_eq!(call_inner(&ann, "shop__refund").await.text(), r#"refund {"postcode":7}"#);
            assert_contains(call_inner(&ann, "mail__purge").await.failure(), "Keep it.");

            for (arguments, cause) in [
                (r#"{"name":"shop__refund","postcode":7}"#, "unknown field `postcode`"),
                (r#"{"name":"shop__refund","name":"mail__purge"}"#, "duplicate field"),
                (r#"{"name":"shop__refund","arguments":"{}"}"#, "must be an object"),
                (r#"{"name":"shop__refund","arguments":{"a":1,"a":2}}"#, "is repeated"),
            ] {
                assert_contains(ann.call("call_tool", arguments).await.failure(), cause);
            }
        }
    }
}

#[tokio::test]
async fn an_applications_approver_is_asked_about_the_inner_tool() {
    for mode in [Mode::Dynamic, Mode::Search] {
        let approver = async |call: ApprovalRequest| Verdict::Deny(call.tool + &call.arguments);
        let options = Options::new().mode(mode).rule(Rule::ask(["a.who"])).approver(approver);
        let ann = App::open(catalog_of(&["a"]), options).await.agent("ann", Era::Modern).await;
        assert_contains(call_inner(&ann, "a__who").await.failure(), r#"a.who{"postcode":7}"#);
    }
}
