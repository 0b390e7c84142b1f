//! What only the binary has: a policy in its config.

use serde_json::json;

use super::Host;
use crate::support::{Era, Gateway, Upstream, eventually};

async fn start(mode: &str) -> (Box<Gateway>, Vec<Upstream>) {
    let Host::Binary(gateway, upstreams) = Host::binary(mode).await else { unreachable!() };
    (gateway, upstreams)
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
