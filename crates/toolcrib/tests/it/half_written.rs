//! A file that another program is still writing lifts no restriction, and is never written back.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{
    Agent, Era, Gateway, Sandbox, assert_contains, assert_lacks, entries, eventually,
};

const CONFIG: &str = ".toolcrib/toolcrib.toml";
const FIRST_HALF: &str = "[sources.files]\nroot = '~/project'\n[clients.ann]\ntoolsets = 'ALL'\n";
const BLOCK: &str = "[[rules]]\ntools = ['files.read_file']\nthen = 'block'\n";
const KEY: &str = "a-key-0123456789";
/// Long enough for the gateway to have looked several times.
const PAUSE: Duration = Duration::from_secs(1);

async fn gateway_with(config: &str) -> (Gateway, Agent) {
    let gateway = Gateway::with(config).await;
    gateway.sandbox.write("project/a.txt", KEY);
    let ann = gateway.agent("ann", Era::Modern).await;
    (gateway, ann)
}

async fn reads_key(ann: &Agent) -> bool {
    ann.call("files.read_file", json!({"path": "a.txt"})).await.message.as_str().contains(KEY)
}

/// Leaves `text` in the file, and the file open.
fn begin(sandbox: &Sandbox, path: &str, text: &str) -> File {
    let mut file = File::create(sandbox.path(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// Makes the change, and asks until it counts. A busy machine can only make that later.
async fn assert_counts_late(change: impl FnOnce(), counts: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    change();
    eventually("the edit to count", counts).await;
    assert!(began.elapsed() > Duration::from_millis(2400), "after {:?}", began.elapsed());
}

#[tokio::test]
async fn a_rule_that_is_gone_counts_until_the_file_has_settled() {
    let (gateway, ann) = gateway_with(&format!("{FIRST_HALF}{BLOCK}")).await;
    let change = || drop(begin(&gateway.sandbox, CONFIG, FIRST_HALF));
    assert_counts_late(change, async || reads_key(&ann).await).await;
}

#[tokio::test]
async fn a_secret_that_is_gone_is_masked_until_the_file_has_settled() {
    let (gateway, ann) = gateway_with(FIRST_HALF).await;
    let path = gateway.sandbox.path(".toolcrib/secrets.toml");
    for is_removed in [false, true] {
        gateway.rpc("secret.set", json!({"name": "key", "value": KEY})).await;
        let change =
            || if is_removed { fs::remove_file(&path) } else { fs::write(&path, "") }.unwrap();
        assert_counts_late(change, async || reads_key(&ann).await).await;
    }
}

#[tokio::test]
async fn a_wider_toolset_and_an_emptied_config_wait_too() {
    let (gateway, ann) = gateway_with(&FIRST_HALF.replace("'ALL'", "['Set']")).await;
    let id = gateway.create_toolset("Set", &[]).await;
    let set = json!({"id": id, "name": "Set", "tools": entries(&["files.*"])});
    let store = json!({"version": 1, "toolsets": [set]}).to_string();
    let change = || drop(begin(&gateway.sandbox, ".toolcrib/toolsets/toolsets.json", &store));
    assert_counts_late(change, async || reads_key(&ann).await).await;

    let is_empty = async || gateway.rpc("client.list", json!({})).await["clients"] == json!([]);
    assert_counts_late(|| drop(begin(&gateway.sandbox, CONFIG, "")), is_empty).await;
}

#[tokio::test]
async fn a_new_restriction_counts_while_the_file_keeps_changing() {
    let (gateway, ann) = gateway_with(FIRST_HALF).await;
    assert!(reads_key(&ann).await);
    eventually("the block", async || {
        drop(begin(&gateway.sandbox, CONFIG, &format!("{FIRST_HALF}{BLOCK}")));
        tokio::time::sleep(PAUSE).await;
        !reads_key(&ann).await
    })
    .await;
    // The config before it is also its first half.
    let change = || drop(begin(&gateway.sandbox, CONFIG, FIRST_HALF));
    assert_counts_late(change, async || reads_key(&ann).await).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_that_is_still_open_is_not_taken_and_an_admin_edit_waits_for_it() {
    let (gateway, ann) = gateway_with(&format!("{FIRST_HALF}{BLOCK}")).await;
    let mut file = begin(&gateway.sandbox, CONFIG, FIRST_HALF);
    gateway.problem("open for writing").await;
    assert!(!reads_key(&ann).await);
    tokio::join!(gateway.rpc("client.add", json!({"name": "bob"})), async {
        tokio::time::sleep(PAUSE).await;
        file.write_all(BLOCK.as_bytes()).unwrap();
        drop(file);
    });
    assert_contains(gateway.sandbox.config(), BLOCK);
    assert_contains(gateway.sandbox.config(), "[clients.bob]");
    assert!(!reads_key(&ann).await);
    assert_lacks(gateway.rpc("gateway.status", json!({})).await, "open for writing");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_that_stays_open_refuses_its_own_changes_and_no_others() {
    let (gateway, _) = gateway_with(FIRST_HALF).await;
    let _file = begin(&gateway.sandbox, ".toolcrib/secrets.toml", "a = 'b'\n");
    let (refusal, _) = tokio::join!(
        gateway.rpc_error("secret.set", json!({"name": "key", "value": KEY})),
        gateway.rpc("client.rotate", json!({"name": "ann"}))
    );
    assert_contains(refusal, "secrets.toml: another program has this file open for writing");
    assert_eq!(gateway.sandbox.read(".toolcrib/secrets.toml"), "a = 'b'\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_first_start_and_an_offline_edit_wait_for_the_writer() {
    for is_start in [true, false] {
        let sandbox = Sandbox::new("");
        let mut file = begin(&sandbox, CONFIG, FIRST_HALF);
        let run = async {
            if is_start {
                return sandbox.serve().await.rpc("rule.list", json!({})).await;
            }
            sandbox.run("client add bob").await.success();
            sandbox.json("rule list").await
        };
        let (rules, ()) = tokio::join!(run, async {
            tokio::time::sleep(PAUSE).await;
            file.write_all(BLOCK.as_bytes()).unwrap();
            drop(file);
        });
        assert_contains(rules, "files.read_file");
    }
}

#[tokio::test]
async fn a_command_waits_before_it_builds_on_a_hand_edit_or_replaces_a_missing_config() {
    let sandbox = Sandbox::new(format!("{FIRST_HALF}{BLOCK}"));
    sandbox.run("client list").await.success();
    let adds = async |name: &str| sandbox.run(&format!("client add {name}")).await.code == Some(0);
    let cut = || drop(begin(&sandbox, CONFIG, FIRST_HALF));
    assert_counts_late(cut, async || adds("bob").await).await;
    let remove = || fs::remove_file(sandbox.path(CONFIG)).unwrap();
    assert_counts_late(remove, async || adds("cy").await).await;
}
