//! What only the binary has: stored approvals, the log, and settings that change while it runs.

use serde_json::{Value, json};

use super::{Host, ask, call_inner, enable};
use crate::library::LIST_CHANGED;
use crate::support::{Era, Gateway, Upstream, assert_contains, each, eventually};

async fn start(mode: &str) -> (Box<Gateway>, Vec<Upstream>) {
    let Host::Binary(gateway, upstreams) = Host::binary(mode).await else { unreachable!() };
    (gateway, upstreams)
}

async fn pending(gateway: &Gateway) -> Value {
    let first = async || gateway.rpc("approval.list", json!({})).await["approvals"][0].clone();
    eventually("an approval", async || first().await.is_object()).await;
    first().await
}

#[tokio::test]
async fn approvals_and_the_log_are_about_the_inner_tool() {
    for mode in ["dynamic", "search"] {
        let (gateway, upstreams) = start(mode).await;
        gateway.rpc("rule.add", json!({"rule": {"tools": ["shop.refund"], "then": "ask"}})).await;
        for era in Era::BOTH {
            let ann = gateway.agent("ann", era).await;
            if mode == "dynamic" {
                enable(&ann, "shop").await;
            }
            let approving = async {
                let approval = pending(&gateway).await;
                assert_eq!(approval["tool"], "shop.refund");
                gateway
                    .rpc(
                        "approval.resolve",
                        json!({"id": approval["id"], "decision": "allow-once"}),
                    )
                    .await
            };
            let call = r#"{"name":"shop__refund","arguments":{"z":1.10,"a":90071992547409931}}"#;
            let (answer, _) = tokio::join!(ann.call("call_tool", call), approving);
            assert_eq!(answer.text(), r#"refund {"z":1.10,"a":90071992547409931}"#);
            call_inner(&ann, "vault__crown_jewels").await.failure();
        }
        let log = gateway.rpc("audit.list", json!({"client": "ann"})).await;
        let mut log: Vec<_> = each(&log["records"], "tool")
            .iter()
            .zip(each(&log["records"], "status"))
            .map(|(tool, status)| format!("{tool} {status}"))
            .collect();
        log.sort();
        let (ran, refused) = ("shop.refund ok", "vault.crown_jewels refused");
        assert_eq!(log, [ran, ran, refused, refused]);
        assert_eq!([upstreams[2].calls().len(), upstreams[3].calls().len()], [2, 0]);
    }
}

#[tokio::test]
async fn disabling_a_toolset_stops_a_call_that_awaits_approval() {
    let (gateway, upstreams) = start("dynamic").await;
    gateway.rpc("rule.add", json!({"rule": {"tools": ["shop.refund"], "then": "ask"}})).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    enable(&ann, "shop").await;
    let meanwhile = async {
        let resolution = json!({"id": pending(&gateway).await["id"], "decision": "allow-once"});
        ask(&ann, "disable_toolset", json!({"name": "shop"})).await;
        gateway.rpc_as(&gateway.admin_token(), "approval.resolve", resolution).await
    };
    tokio::join!(call_inner(&ann, "shop__refund"), meanwhile).0.failure();
    assert!(upstreams[2].calls().is_empty());
}

#[tokio::test]
async fn a_narrower_policy_reaches_what_is_already_enabled() {
    let (gateway, _upstreams) = start("dynamic").await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    enable(&ann, "notes").await;
    enable(&ann, "shop").await;
    let mut events = ann.listen().await;

    gateway.sandbox.run("client update ann --max-active-toolsets 1").await.success();
    assert_eq!(events.next_method().await.unwrap(), LIST_CHANGED);
    assert_eq!(ann.tools().await[6..], ["notes__list_notebooks"]);
    assert_contains(call_inner(&ann, "shop__refund").await.failure(), "not enabled");

    gateway.sandbox.run("client update ann --denylist notes").await.success();
    assert_eq!(events.next_method().await.unwrap(), LIST_CHANGED);
    assert_contains(call_inner(&ann, "notes__list_notebooks").await.failure(), "Unknown tool");
}

#[tokio::test]
async fn the_policy_narrows_a_static_list_and_a_denylist_has_no_back_door() {
    let (gateway, _upstreams) = start("static").await;
    let (notes, shop) = ("notes__list_notebooks", "shop__refund");
    for (name, options, tools) in [
        ("a", "--toolset ALL --allowlist shop --allowlist notes", &[notes, shop][..]),
        ("b", "--toolset shop --allowlist vault", &[]),
        ("c", "--toolset ALL --denylist vault --denylist mail", &[notes, shop]),
        ("d", "--toolset shop --toolset notes --max-active-toolsets 1", &[shop]),
    ] {
        gateway.sandbox.run(&format!("client add {name} {options}")).await.success();
        assert_eq!(gateway.agent(name, Era::Modern).await.tools().await, tools, "{options}");
    }

    let misspelt = "\n[clients.e]\ntoolsets = 'ALL'\ndenylist = ['valut']\n";
    gateway.sandbox.configure(gateway.sandbox.config() + misspelt);
    eventually("the problem", async || {
        gateway
            .rpc("gateway.status", json!({}))
            .await
            .to_string()
            .contains("unknown toolset `valut`")
    })
    .await;
    assert!(gateway.agent("e", Era::Modern).await.tools().await.is_empty());
}
