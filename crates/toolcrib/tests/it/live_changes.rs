//! Changes while agents are connected.

use serde_json::json;

use crate::support::{Era, Gateway, Upstream, assert_contains, entries, eventually, reading};

const CHANGED: &str = "notifications/tools/list_changed";

fn launches(upstream: &Upstream) -> usize {
    upstream.seen(|seen| seen.launches.len())
}

#[tokio::test]
async fn a_change_applies_to_the_next_call_and_only_those_affected_hear_of_it() {
    for era in Era::BOTH {
        let upstream = Upstream::new(era, ["a", "b"].map(reading));
        let gateway = Gateway::with(format!(
            "clients.ann.toolsets = ['Set']\nclients.bob.toolsets = ['Set', 'Minimal']\n[sources.up]\n{}",
            upstream.over_http()
        ))
        .await;
        let id = gateway.create_toolset("Set", &["up.*"]).await;
        let [ann, bob] = [gateway.agent("ann", era).await, gateway.agent("bob", era).await];
        let [mut to_ann, mut to_bob] = [ann.listen().await, bob.listen().await];
        ann.call("up__b", "{}").await.text();

        gateway
            .rpc("toolset.update", json!({"id": id, "patch": {"tools": entries(&["up.a"])}}))
            .await;
        assert_eq!(ann.call("up__b", "{}").await.error()["message"], "Unknown tool: up__b");
        assert_eq!(to_ann.next_method().await.unwrap(), CHANGED);
        assert_eq!(ann.tools().await, ["up__a"]);

        // A new token ends the stream, which shows that nothing was on its way.
        gateway.rpc("client.rotate", json!({"name": "bob"})).await;
        assert_eq!(to_bob.next_method().await, None);
    }
}

#[tokio::test]
async fn hand_edits_of_the_config_and_the_store_apply_by_themselves() {
    let gateway =
        Gateway::with("sources.files.root = '~/project'\nclients.ann.toolsets = ['Set']").await;
    let (sandbox, ann) = (&gateway.sandbox, gateway.agent("ann", Era::Modern).await);
    let mut changes = ann.listen().await;

    let set = json!({"id": "s", "name": "Set", "tools": entries(&["files.read_file"])});
    sandbox.write(
        ".toolcrib/toolsets/toolsets.json",
        json!({"version": 1, "toolsets": [set]}).to_string(),
    );
    assert_eq!(changes.next_method().await.unwrap(), CHANGED);
    assert_eq!(ann.tools().await, ["files__read_file"]);

    sandbox.configure(sandbox.config().replace("['Set']", "[]"));
    assert_eq!(changes.next_method().await.unwrap(), CHANGED);
    assert_eq!(ann.tools().await, [""; 0]);
}

#[tokio::test]
async fn a_replacement_of_the_same_size_and_time_is_noticed() {
    let gateway = Gateway::with("").await;
    let sandbox = &gateway.sandbox;
    let (link, next) = (sandbox.path(".toolcrib/toolcrib.toml"), sandbox.path("next"));
    for name in ["ann", "bob"] {
        sandbox.write(name, format!("[clients.{name}]"));
        let file = std::fs::File::open(sandbox.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        std::os::unix::fs::symlink(sandbox.path(name), &next).unwrap();
        std::fs::rename(&next, &link).unwrap();
        eventually(name, async || {
            gateway.rpc("client.list", json!({})).await["clients"][0]["name"] == name
        })
        .await;
    }
}

#[tokio::test]
async fn a_broken_hand_edit_leaves_the_last_good_state_and_is_reported() {
    let good = "sources.files.root = '~/project'\nclients.ann.toolsets = 'ALL'\n";
    let gateway = Gateway::with(good).await;
    let (sandbox, ann) = (&gateway.sandbox, gateway.agent("ann", Era::Legacy).await);
    sandbox.configure(good.replace("toolsets", "toolset"));
    let problem = gateway.problem("unknown key `toolset`").await;
    assert_eq!(
        (&problem["line"], &problem["hint"]),
        (&json!(2), &json!("did you mean `toolsets`?"))
    );
    eventually("the log", async || gateway.stderr().contains("toolcrib.toml:2: unknown key")).await;
    assert_eq!(ann.tools().await.len(), 5);
    assert_contains(
        sandbox.run("client list").await.success().stderr,
        "toolcrib.toml:2: unknown key",
    );

    std::fs::remove_file(sandbox.path(".toolcrib/toolcrib.toml")).unwrap();
    gateway.problem("there is no config").await;
    assert_eq!(ann.tools().await.len(), 5);

    sandbox.configure(good.replace("'ALL'", "[]"));
    eventually("the mended file", async || ann.tools().await.is_empty()).await;
}

#[tokio::test]
async fn only_a_source_whose_launch_changed_is_restarted() {
    let [keyed, other] = [(); 2].map(|()| Upstream::new(Era::Modern, [reading("look")]));
    let gateway = Gateway::with(format!(
        "[sources.keyed]\n{}\nenv.KEY = '${{secret:key}}'\n[sources.other]\n{}\n[clients.ann]\ntoolsets = 'ALL'",
        keyed.over_stdio(),
        other.over_stdio()
    ))
    .await;
    let ann = gateway.agent("ann", Era::Modern).await;
    for (count, value) in [(1, "first-value"), (2, "second-value")] {
        gateway.rpc("secret.set", json!({"name": "key", "value": value})).await;
        ann.call("keyed.look", "{}").await.text();
        assert_eq!(launches(&keyed), count);
        assert_eq!(keyed.seen(|seen| seen.launches[count - 1]["env"]["KEY"].clone()), value);
    }
    let patch = json!({"timeout_seconds": 9, "tags": {"mine": ["*"]}});
    gateway.rpc("source.update", json!({"name": "other", "patch": patch})).await;
    gateway.create_toolset("Set", &["mine"]).await;
    gateway.settle().await;
    assert_eq!([launches(&keyed), launches(&other)], [2, 1]);

    gateway.sandbox.run("source restart other").await.success();
    assert_eq!([launches(&keyed), launches(&other)], [2, 2]);
}

#[tokio::test]
async fn a_call_in_flight_finishes_whatever_changes() {
    for (method, params) in [
        ("source.update", json!({"name": "up", "patch": {"env": {"A": "1"}}})),
        ("source.restart", json!({"name": "up"})),
        ("source.remove", json!({"name": "up"})),
        ("client.update", json!({"name": "ann", "patch": {"toolsets": []}})),
    ] {
        let upstream = Upstream::new(Era::Legacy, [reading("slow")]);
        upstream.hold("slow");
        let gateway = Gateway::serving(&upstream.over_stdio()).await;
        let ann = gateway.agent("ann", Era::Legacy).await;
        let (answer, ()) = tokio::join!(ann.call("up__slow", "{}"), async {
            upstream.received("tools/call", 1).await;
            gateway.rpc(method, params).await;
            gateway.settle().await;
            upstream.release("slow");
        });
        assert_eq!(answer.text(), "slow {}", "{method}");
        assert_eq!(upstream.calls().len(), 1);
    }
}
