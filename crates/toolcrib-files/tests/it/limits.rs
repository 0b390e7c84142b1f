//! The limits that no other topic reaches, each at its value and just above.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn a_path_or_a_pattern_may_have_4096_bytes() {
    let files = Fixture::new(&[("a", "text")]);
    let path = |size: usize| format!(".{:/>1$}", "a", size - 1);
    assert_eq!(files.read(&path(4096)).await.unwrap(), "text");
    assert_fails(files.read(&path(4097)).await, "too long");
    for (tool, refusal) in [("list_files", "1 to 4096 bytes"), ("search_files", "over 4096 bytes")]
    {
        files.call(tool, json!({"pattern": "x".repeat(4096)})).await.unwrap();
        assert_fails(files.call(tool, json!({"pattern": "x".repeat(4097)})).await, refusal);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_path_may_go_through_40_links() {
    let files = Fixture::new(&[("0", "text")]);
    for number in 1..=41 {
        files.link(&number.to_string(), (number - 1).to_string());
    }
    assert_eq!(files.read("40").await.unwrap(), "text");
    assert_fails(files.read("41").await, "too many links");
}

#[tokio::test]
async fn a_file_may_lie_64_folders_deep() {
    let [deepest, deeper] = [64, 65].map(|depth| "d/".repeat(depth) + "a");
    let files = Fixture::new(&[(deepest.as_str(), "text"), (deeper.as_str(), "text")]);
    assert_eq!(files.read(&deepest).await.unwrap(), "text");
    assert_fails(files.read(&deeper).await, "nested too deeply");
}

#[tokio::test]
async fn a_read_gives_20000_characters_unless_it_asks_for_more() {
    let files = Fixture::new(&[("a", &"x".repeat(20_001))]);
    assert_eq!(files.read("a").await.unwrap().len(), 20_000);
}

#[tokio::test]
async fn a_diff_leaves_out_an_old_file_of_over_16_mib() {
    let files = Fixture::new(&[]);
    for (size, is_left_out) in [(16 << 20, false), ((16 << 20) + 1, true)] {
        fs::File::create(files.root.join("a")).unwrap().set_len(size).unwrap();
        assert_eq!(files.diff("a", "x").await.contains("too large to show"), is_left_out);
    }
}

#[tokio::test]
async fn a_search_shows_300_characters_of_a_line() {
    let line = "é".repeat(300);
    let files = Fixture::new(&[("a", &format!("{line}\n{line}!"))]);
    assert_eq!(files.search("é").await, [format!("a:1:{line}\na:2:{line}…")]);
}

#[tokio::test]
async fn a_searched_line_may_have_2_mib_with_its_end() {
    let line = |size: usize| format!("needle{}\n", "x".repeat(size - "needle\n".len()));
    let files = Fixture::new(&[("longest", &line(2 << 20)), ("longer", &line((2 << 20) + 1))]);
    let found = files.search("needle").await;
    assert!(found[0].starts_with("longest:1:needle"), "{found:?}");
    assert_eq!(
        found[1],
        "Skipped files with a line too long to search (use read_file): 1 (`longer`)."
    );
}

#[tokio::test]
async fn a_gitignore_may_have_256_kib() {
    let files = Fixture::new(&[("a.log", "")]);
    let rules = |size: usize| format!("*.log\n{}", "#".repeat(size - "*.log\n".len()));
    files.put(".gitignore", rules(256 << 10));
    assert_eq!(files.paths(json!({})).await, [".gitignore"]);
    files.put(".gitignore", rules((256 << 10) + 1));
    let (paths, note) = files.list(json!({})).await;
    assert_eq!(paths, [".gitignore", "a.log"]);
    assert!(note.unwrap().starts_with("Skipped the rules of .gitignore files"));
}

#[tokio::test]
async fn a_diff_shows_64_kib() {
    let files = Fixture::new(&[]);
    for (size, ending) in [(64 << 10, "x\n"), ((64 << 10) + 1, "1 more bytes are not shown.]\n")] {
        let content = "x".repeat(size - "@@ -0,0 +1 @@\n+\n".len()) + "\n";
        assert!(files.diff("a", &content).await.ends_with(ending), "{size}");
    }
}

#[tokio::test]
async fn hard_links_are_known_for_10000_entries_of_a_hidden_folder() {
    let mut files = Fixture::new(&[("home/deep/token", "secret"), ("home/1", "")]);
    files.reopen(|settings| settings.hidden = vec![settings.root.join("home")]);
    let link =
        |from: &str, to: &str| fs::hard_link(files.root.join(from), files.root.join(to)).unwrap();
    link("home/deep/token", "alias");
    (2..=9998).for_each(|name| link("home/1", &format!("home/{name}")));
    assert_fails(files.read("alias").await, "is denied");
    link("home/1", "home/9999");
    assert_eq!(files.read("alias").await.unwrap(), "secret");
}

#[test]
fn a_source_works_on_4_calls_of_a_caller_and_16_in_all() {
    assert_eq!([1, 2, 20].map(calls_at_work), [4, 8, 16]);
}

/// Each call at work has a thread, and none of these gets past its start until all are counted.
fn calls_at_work(callers: usize) -> usize {
    let (threads, released) = (Arc::<AtomicUsize>::default(), Arc::<OnceLock<()>>::default());
    let (counted, awaited) = (threads.clone(), released.clone());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .on_thread_start(move || {
            counted.fetch_add(1, Ordering::SeqCst);
            awaited.wait();
        })
        .build()
        .unwrap();
    runtime.block_on(async {
        let files = Fixture::new(&[("a", "")]);
        let (files, scheduler) = (Arc::new(files), toolcrib_shares::Scheduler::default());
        for caller in 0..callers {
            for _ in 0..9 {
                let files = files.clone();
                let read = async move { files.preview("read_file", json!({"path": "a"})).await };
                assert!(
                    scheduler.job(caller.to_string().into()).run(read).now_or_never().is_none()
                );
            }
        }
    });
    released.set(()).unwrap();
    drop(runtime);
    threads.load(Ordering::SeqCst)
}
