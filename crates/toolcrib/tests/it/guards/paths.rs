//! The guards `home` and `private_files`.

use std::os::unix::fs::symlink;

use super::*;

#[tokio::test]
async fn no_path_leads_into_the_home_whatever_the_rules_allow() {
    let it = Guarded::with(&format!("env = {{ DATA = '~/data' }}\n{ALLOW_ALL}")).await;
    let sandbox = &it.gateway.sandbox;
    let (home, user) = (sandbox.path(".toolcrib"), sandbox.path(""));
    sandbox.write("data/deep/a", "");
    symlink(&home, sandbox.path("project/near")).unwrap();
    symlink(&home, sandbox.path("data/far")).unwrap();
    symlink(sandbox.path("data/deep"), sandbox.path("project/jump")).unwrap();
    std::fs::hard_link(home.join("admin.token"), sandbox.path("project/twin")).unwrap();
    let (home, user) = (home.display(), user.display());
    for arguments in [
        json!({"path": format!("{home}/secrets.toml")}),
        json!({"deep": [{"any": format!("{home}/tools/new/workflow.json")}]}),
        json!({"files": {format!("{home}/toolcrib.toml"): "text"}}),
        json!({"uri": format!("file://{user}/%2Etoolcrib/state.db")}),
        json!({"path": "~/.Toolcrib"}),
        json!({"path": "../.toolcrib/admin.token"}),
        json!({"path": "near"}),
        json!({"path": "far/state.db"}),
        json!({"path": "jump/../../.toolcrib"}),
        json!({"path": "jump/../near"}),
        json!({"path": "twin"}),
        json!({"repo_path": user.to_string(), "revision": "HEAD:.toolcrib/gone"}),
        json!({"path": "/mounted/elsewhere/.toolcrib/admin.token"}),
        json!({"url": format!("http://{}/rpc", it.gateway.address)}),
        json!({"url": format!("http://{}/", it.gateway.address.replace("127.0.0.1", "localhost"))}),
    ] {
        assert_eq!(it.verdict("parse", &arguments).await, "block: the home", "{arguments}");
    }
    for path in [&user.to_string(), &format!("{home}-notes/a"), "README.md", "jump/a", "src/../a"] {
        assert_eq!(it.verdict("parse", json!({"path": path})).await, "runs", "{path}");
    }
}

#[tokio::test]
async fn every_folder_that_a_call_names_is_a_start_for_its_paths() {
    let it = Guarded::with("").await;
    let sandbox = &it.gateway.sandbox;
    sandbox.write("repo/a", "");
    symlink(sandbox.path(".toolcrib"), sandbox.path("repo/link")).unwrap();
    let others: Vec<_> = (0..1000).map(|number| sandbox.path(&format!("other/{number}"))).collect();
    for folder in &others {
        std::fs::create_dir_all(folder).unwrap();
    }
    let repo = sandbox.path("repo");
    let call = |n: usize, file: &str| json!({"repo_path": repo, "file": file, "dirs": others[..n]});
    assert_eq!(it.verdict("parse", call(999, "a")).await, "runs");
    assert_eq!(it.verdict("parse", call(999, "link/state.db")).await, "block: the home");
    assert_contains(it.ann.call("up.parse", call(1000, "a")).await.failure(), "too many paths");
}

#[tokio::test]
async fn a_call_with_more_paths_than_can_be_followed_is_blocked() {
    let it = Guarded::with("").await;
    let paths: Vec<_> = (0..=100_000).map(|number| format!("/{number}")).collect();
    assert_contains(
        it.ann.call("up.read", json!({"all": paths})).await.failure(),
        "too many paths",
    );
    // Each way through it takes 200 looks.
    it.gateway.sandbox.write("project/d/a", "");
    symlink("d/../".repeat(199), it.gateway.sandbox.path("project/detour")).unwrap();
    let detours = "detour/".repeat(40);
    let paths: Vec<_> = (0..125).map(|number| format!("{detours}{number}")).collect();
    it.ann.call("up.read", json!({"all": paths[..2]})).await.text();
    assert_contains(
        it.ann.call("up.read", json!({"all": paths})).await.failure(),
        "too many paths",
    );
    symlink("loop", it.gateway.sandbox.path("project/loop")).unwrap();
    assert_contains(it.ann.call("up.read", json!({"path": "loop"})).await.failure(), "or links");
}

#[tokio::test]
async fn a_path_is_followed_from_each_folder_beside_it() {
    let it = Guarded::with("").await;
    let folders: Vec<_> = (1..=9).map(|number| format!("~/{number}")).collect();
    for number in [8, 9] {
        (1..=9).for_each(|number| it.gateway.sandbox.write(&format!("{number}/.env"), ""));
        symlink(".env", it.gateway.sandbox.path(&format!("{number}/link{number}"))).unwrap();
        let arguments = json!({"folders": folders, "file": format!("link{number}")});
        assert_eq!(it.verdict("read", arguments).await, "ask: the private_files");
    }
}

#[tokio::test]
async fn a_private_file_asks_whatever_the_rules_allow() {
    let it = Guarded::with(ALLOW_ALL).await;
    let sandbox = &it.gateway.sandbox;
    sandbox.write("project/.env", "");
    symlink(".env", sandbox.path("project/notes.txt")).unwrap();
    for (tool, arguments, verdict) in [
        ("read", json!({"path": ".env"}), "ask: the private_files"),
        ("read", json!({"path": "notes.txt"}), "ask: the private_files"),
        ("read", json!({"revision": "HEAD~3:.env"}), "ask: the private_files"),
        ("read", json!({"path": ".git/objects/ab/cdef"}), "ask: the private_files"),
        ("write", json!({"path": ".git/hooks/pre-commit"}), "ask: the private_files"),
        ("read", json!({"path": ".git/HEAD"}), "runs"),
        ("read", json!({"path": ".env.example"}), "runs"),
        ("write", json!({"path": ".gitignore", "content": ".env"}), "runs"),
    ] {
        assert_eq!(it.verdict(tool, &arguments).await, verdict, "{tool} {arguments}");
    }
    let id = ask(&it.ann, "up.read", json!({"path": "notes.txt"})).await;
    let shown = sandbox.run(&format!("approvals show {id}")).await.success();
    assert_contains(shown, "project/.env`, a kind of file that holds keys or passwords");
}

#[tokio::test]
async fn an_answer_does_not_cover_the_private_file_that_its_path_comes_to_link_to() {
    let it = Guarded::with("read_approval = true").await;
    let id = ask(&it.ann, "up.read", json!({"path": "notes.txt"})).await;
    it.resolve(json!({"id": id, "decision": "allow-always"})).await;
    it.ann.call("up.read", json!({"path": "notes.txt"})).await.text();
    symlink(".env", it.gateway.sandbox.path("project/notes.txt")).unwrap();
    ask(&it.ann, "up.read", json!({"path": "notes.txt"})).await;
}

#[tokio::test]
async fn a_diff_loses_the_private_files_that_nobody_was_asked_about() {
    let it = Guarded::with("").await;
    let section = |name, line| format!("--- a/{name}\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n");
    let diff = [
        section(".env", "PRIVATE"),
        section(".toolcrib/toolcrib.toml", "OWN"),
        section("a.txt", "PLAIN"),
    ]
    .concat();
    let nested = json!({"diff": diff});
    let result = json!({"content": [{"type": "text", "text": nested.to_string()}], "structuredContent": nested});
    it.upstream.script(|script| drop(script.results.insert("read".into(), raw(result))));
    let counts = |answer: Answer| {
        ["PRIVATE", "OWN", "PLAIN"].map(|it| answer.result().to_string().matches(it).count())
    };
    assert_eq!(counts(it.ann.call("up.read", "{}").await), [0, 0, 2]);

    let id = ask(&it.ann, "up.read", json!({"path": ".env"})).await;
    it.resolve(json!({"id": id, "decision": "allow-once"})).await;
    assert_eq!(counts(it.ann.call("up.read", json!({"path": ".env"})).await), [2, 0, 2]);
}

#[tokio::test]
async fn a_diff_is_judged_below_each_of_up_to_7_folders() {
    let upstream = Upstream::new(Era::Modern, [reading("git_diff")]);
    let diff = "--- a/config.json\n+++ b/config.json\n@@ -0,0 +1 @@\n+CONTENT\n";
    let result = json!({"content": [{"type": "text", "text": diff}]});
    upstream.script(|script| drop(script.results.insert("git_diff".into(), raw(result))));
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let against = async |refs: &[&str]| ann.call("up.git_diff", json!({"refs": refs})).await.text();
    for refs in [&["HEAD:src"; 7][..], &["v1:src..v2:src"], &["v1...v2"]] {
        assert_eq!(against(refs).await, diff, "{refs:?}");
    }
    assert_lacks(against(&["HEAD:src"; 8]).await, "CONTENT");
    for revision in ["v1:.docker", "v1:.docker..v2:src", "v1...v2:.docker", "v1:./", "v1:../"] {
        assert_lacks(against(&[revision]).await, "CONTENT");
    }
}
