//! How the file tools are wired in. What they do is tested in their own crate.

use serde_json::json;

use crate::support::{Era, Gateway, Upstream, assert_contains, each, reading, value, writing};

const TRUSTED: &str = "[clients.ann]\ntoolsets = 'ALL'\napproval = 'approve_all'\n";

#[tokio::test]
async fn an_edit_keeps_a_files_line_ends() {
    let gateway = Gateway::with(format!("{TRUSTED}[sources.files]\nroot = '~/project'")).await;
    gateway.sandbox.write("project/a.txt", "a\r\nb\r\nc\r\n");
    let edit = json!({"path": "a.txt", "old_text": "a\nb", "new_text": "x\ny"});
    gateway.agent("ann", Era::Legacy).await.call("files__edit_file", edit).await.text();
    assert_eq!(gateway.sandbox.read("project/a.txt"), "x\r\ny\r\nc\r\n");
}

#[tokio::test]
async fn toolcribs_own_files_are_out_of_reach_under_a_root() {
    let gateway = Gateway::with(format!(
        "[server]\ntoolsets_path = '~/project/sets.json'\n{TRUSTED}[sources.files]\nroot = '~'\ndeny = []"
    ))
    .await;
    let sandbox = &gateway.sandbox;
    for name in ["One", "Two"] {
        gateway.create_toolset(name, &[]).await;
    }
    sandbox.write("project/plain.txt", "One tco_");
    std::os::unix::fs::symlink(sandbox.path(".toolcrib"), sandbox.path("project/link")).unwrap();
    let ann = gateway.agent("ann", Era::Modern).await;
    for path in [
        ".toolcrib/admin.token",
        ".toolcrib/toolcrib.toml",
        sandbox.path(".toolcrib/admin.token").to_str().unwrap(),
        "project/link/admin.token",
        "project/sets.json",
        "project/sets.json.bak",
    ] {
        let before = sandbox.read(path);
        assert_contains(
            ann.call("files__read_file", json!({"path": path})).await.failure(),
            "denied",
        );
        let write = ann.call("files__write_file", json!({"path": path, "content": ""})).await;
        assert_contains(write.failure(), "denied");
        assert_eq!(sandbox.read(path), before);
    }
    for (tool, arguments) in
        [("list_files", json!({})), ("search_files", json!({"pattern": "One|tco_"}))]
    {
        let found = ann.call(&format!("files__{tool}"), arguments).await.text();
        assert_contains(&found, "plain.txt");
        assert!(!found.contains("admin.token") && !found.contains("sets.json"), "{found}");
    }
}

#[tokio::test]
async fn a_store_that_does_not_exist_yet_cannot_be_planted() {
    let gateway = Gateway::with(format!(
        "[server]\ntoolsets_path = '~/project/new/sets.json'\n{TRUSTED}[sources.files]\nroot = '~/project'"
    ))
    .await;
    let write = json!({"path": "new/sets.json", "content": "{}"});
    let ann = gateway.agent("ann", Era::Modern).await;
    assert_contains(ann.call("files__write_file", write).await.failure(), "denied");
    assert!(!gateway.sandbox.path("project/new/sets.json").exists());
}

#[tokio::test]
async fn deny_has_a_default_that_the_config_adds_to_and_takes_from() {
    let gateway = Gateway::with(format!(
        "{TRUSTED}[sources.usual]\nroot = '~/project'\n[sources.own]\nroot = '~/project'\ndeny = ['*.txt', '!.npmrc']"
    ))
    .await;
    let ann = gateway.agent("ann", Era::Modern).await;
    for (path, open, closed) in [(".npmrc", "own", "usual"), ("a.txt", "usual", "own")] {
        gateway.sandbox.write(&format!("project/{path}"), "text");
        let read =
            async |source| ann.call(&format!("{source}.read_file"), json!({"path": path})).await;
        assert_eq!(value(&read(open).await.text())["content"], "text");
        assert_contains(read(closed).await.failure(), "denied");
    }
    assert_contains(ann.call("own.read_file", json!({"path": ".env"})).await.failure(), "denied");
}

#[tokio::test]
async fn a_read_only_source_writes_by_no_route() {
    let upstream = Upstream::new(Era::Modern, [reading("get"), writing("write_file")]);
    let gateway = Gateway::with(format!(
        "{TRUSTED}[sources.files]\nroot = '~/project'\nread_only = true\nwrite_approval = false\n\
         [sources.up]\n{}\nread_only = true\n[[rules]]\ntools = ['*']\nthen = 'allow'",
        upstream.over_http()
    ))
    .await;
    let arguments = json!({"path": "a.txt", "content": "x"});
    for tool in ["files__write_file", "files.write_file", "up__write_file", "up.write_file"] {
        for era in Era::BOTH {
            let answer = gateway.agent("ann", era).await.call(tool, &arguments).await;
            assert_contains(answer.failure(), "read-only");
        }
        let refused = gateway.sandbox.run(&format!("call {tool} --as ann {arguments}")).await;
        assert_contains(refused.failure().stderr, "read-only");
    }
    assert!(!gateway.sandbox.path("project/a.txt").exists());
    assert_eq!(upstream.calls(), []);
    let listed = gateway.rpc("tool.list", json!({"client": "ann"})).await;
    let reads = ["files.list_files", "files.read_file", "files.search_files", "up.get"];
    assert_eq!(each(&listed["tools"], "id"), reads);
}
