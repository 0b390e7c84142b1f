use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn links_that_stay_inside_are_followed_and_written_through() {
    let files = Fixture::new(&[("docs/deep/a", "old"), ("docs/b", "b")]);
    files.link("relative", "docs/deep/a");
    files.link("docs/absolute", files.root.join("relative"));
    files.link("folder", "docs/deep");
    files.link("dangling", "docs/new");
    for path in ["relative", "docs/absolute", "folder/a"] {
        files.write(path, path).await.unwrap();
        assert_eq!(files.text("docs/deep/a"), path);
        assert_eq!(files.read(path).await.unwrap(), path);
    }
    assert_eq!(files.read("folder/../b").await.unwrap(), "b");
    files.write("dangling", "new").await.unwrap();
    assert_eq!(files.text("docs/new"), "new");
    assert!(files.root.join("relative").is_symlink() && files.root.join("dangling").is_symlink());
}

#[tokio::test]
async fn links_that_lead_out_or_loop_are_refused() {
    let files = Fixture::new(&[]);
    files.link("absolute", files.outside.join("secret.txt"));
    files.link("relative", "../root-sibling");
    files.link("dangling", files.outside.join("new.txt"));
    files.link("here", ".");
    files.link("loop", "loop");
    for path in ["absolute", "relative/secret.txt", "dangling", "here/.."] {
        files.assert_unreachable(path, "outside the root").await;
    }
    files.assert_unreachable("loop", "too many links").await;
    assert_eq!(fs::read_dir(&files.outside).unwrap().count(), 1);
}

#[tokio::test]
async fn a_link_is_denied_for_its_own_name_or_for_its_target() {
    let files = Fixture::new(&[(".env", "secret"), (".git/config", ""), ("plain/config.toml", "")]);
    files.link("innocent", ".env");
    files.link(".ssh", "plain");
    files.link(".codex", "plain");
    files.link("repository", ".git");
    for path in ["innocent", ".ssh", ".ssh/config.toml", ".codex/config.toml"] {
        files.assert_unreachable(path, "is denied").await;
    }
    assert_fails(files.write("repository/config", "x").await, "nothing in `.git`");
    assert_eq!(files.list(json!({})).await.0, ["plain/config.toml"]);
    assert_eq!(files.search("secret").await[0], "No matches.");
}

#[tokio::test]
async fn walks_follow_only_links_to_files_inside() {
    let files = Fixture::new(&[("docs/a", "no secret")]);
    files.link("alias", "docs/a");
    files.link("docs/up", "..");
    files.link("out", &files.outside);
    files.link("out.txt", files.outside.join("secret.txt"));
    let (paths, note) = files.list(json!({})).await;
    assert_eq!(paths, ["alias", "docs/a"]);
    assert!(note.unwrap().ends_with(": 3 (`docs/up`, `out`, `out.txt`)."));
    assert_eq!(files.search("secret").await[0], "alias:1:no secret\ndocs/a:1:no secret");
}

#[tokio::test]
async fn the_root_goes_by_both_spellings_and_is_held_when_replaced() {
    let mut files = Fixture::new(&[("a", "inside")]);
    let (configured, real) = (files.outside.join("project"), files.root.canonicalize().unwrap());
    files.link("../root-sibling/project", &real);
    files.reopen(|settings| settings.root.clone_from(&configured));
    fs::rename(&real, files.outside.join("moved")).unwrap();
    files.put("a", "impostor");
    for root in [configured, real] {
        assert_eq!(files.read(root.join("a").to_str().unwrap()).await.unwrap(), "inside");
    }
}

#[tokio::test]
async fn swapping_links_in_during_calls_reaches_nothing() {
    let mut files = Fixture::new(&[
        ("folder/secret.txt", "fine"),
        ("file", "fine"),
        ("home/secret.txt", "secret"),
        (".env", "secret"),
    ]);
    files.reopen(|settings| settings.hidden = vec![settings.root.join("home")]);
    files.link("folder-out", &files.outside);
    files.link("file-out", files.outside.join("secret.txt"));
    files.link("file-denied", ".env");
    let (root, is_done) = (files.root.clone(), Arc::new(AtomicBool::new(false)));
    let swapping = std::thread::spawn({
        let is_done = is_done.clone();
        move || {
            let rename = |from: &str, to: &str| fs::rename(root.join(from), root.join(to));
            let turns = ["folder", "folder-out", "home", "file", "file-out", "file-denied"];
            // Bounded, in case the test fails before it says that it is done.
            let turns = turns.iter().cycle().take(5_000_000);
            for name in turns.take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let at = if name.starts_with("file") { "leaf" } else { "middle" };
                // A write that finds the place empty fills it, and is cleared away.
                if rename(name, at).is_err() {
                    let _ = fs::remove_dir_all(root.join(at));
                } else {
                    std::thread::yield_now();
                    rename(at, name).unwrap();
                }
            }
        }
    });
    for _ in 0..300 {
        for path in ["middle/secret.txt", "leaf"] {
            assert_ne!(files.read(path).await.as_deref(), Ok("secret"));
        }
        let _ = files.write("middle/secret.txt", "fine").await;
        assert_eq!(files.search("secret").await[0], "No matches.");
    }
    is_done.store(true, Ordering::Relaxed);
    swapping.join().unwrap();
    for path in ["../root-sibling/secret.txt", "home/secret.txt", ".env"] {
        assert_eq!(files.text(path), "secret");
    }
}
