use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

fn empty_files(paths: &[&str]) -> Fixture {
    Fixture::new(&paths.iter().map(|&path| (path, "")).collect::<Vec<_>>())
}

#[tokio::test]
async fn paths_are_sorted_and_relative_to_the_folder() {
    let sorted = [".hidden", "B", "a-b", "a.rs", "a/b.rs", "a/c/d.rs", "a/c/e.md", "a0", "é"];
    let files = empty_files(&sorted);
    files.put(".git/HEAD", "");
    assert_eq!(files.paths(json!({})).await, sorted);
    assert_eq!(files.paths(json!({"path": "a/"})).await, ["b.rs", "c/d.rs", "c/e.md"]);
    for (pattern, expected) in [
        ("*.rs", &["a.rs"][..]),
        ("**/*.rs", &["a.rs", "a/b.rs", "a/c/d.rs"]),
        ("./a/*", &["a/b.rs"]),
        ("a/**", &["a/b.rs", "a/c/d.rs", "a/c/e.md"]),
        ("*/c/*.{md,txt}", &["a/c/e.md"]),
        ("{B,a/c/d.rs}", &["B", "a/c/d.rs"]),
        ("*.py", &[]),
    ] {
        assert_eq!(files.paths(json!({"pattern": pattern})).await, expected, "{pattern}");
    }
}

#[tokio::test]
async fn a_listing_that_cannot_work_says_why() {
    let files = empty_files(&["a"]);
    assert_fails(files.call("list_files", json!({"path": "a"})).await, "is not a folder");
    assert_fails(files.call("list_files", json!({"path": "b"})).await, "does not exist");
    let nested = format!("{}a{}", "{a,".repeat(1000), "}".repeat(1000));
    for pattern in ["[", "", "../*", "/etc/*", "docs/", &nested] {
        let listing = files.call("list_files", json!({"pattern": pattern})).await;
        assert_fails(listing, "`pattern` is not a valid glob");
    }
}

#[tokio::test]
async fn gitignore_files_apply_from_the_root_down() {
    let files = empty_files(&[
        "a.log",
        "build/out",
        "top",
        "src/top",
        "src/build",
        "src/a.log",
        "src/app/a.log",
        "src/app/keep.log",
        "src/app/made.rs",
        "src/app/sub/made.rs",
        "z/made.rs",
    ]);
    files.put(".gitignore", "\u{feff}*.log\r\n# note\r\nbuild/\r\n/top\r\n.gitignore\r\n");
    files.put("src/.gitignore", b"# caf\xe9\n{broken\napp/made.rs\n!keep.log");
    assert_eq!(
        files.paths(json!({})).await,
        ["src/app/keep.log", "src/app/sub/made.rs", "src/build", "src/top", "z/made.rs"]
    );
    assert_eq!(files.paths(json!({"path": "src/app"})).await, ["keep.log", "sub/made.rs"]);
    assert_eq!(files.paths(json!({"path": "build"})).await, ["out"]);
    let (paths, note) = files.list(json!({"pattern": "build/*"})).await;
    assert!(paths.is_empty() && note.unwrap().starts_with("What .gitignore names was left out"));
}

#[tokio::test]
async fn a_long_listing_gives_its_first_paths_and_says_that_it_was_cut() {
    let paths: Vec<_> = (0..1000).map(|number| format!("{}/{number:03}", number / 100)).collect();
    let files = empty_files(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    assert_eq!(files.paths(json!({})).await, paths);
    files.put("last", "");
    let note = "The result was cut at 1000 files. Narrow it with `path` or `pattern`.";
    assert_eq!(files.list(json!({})).await, (paths, Some(note.to_owned())));
}

#[tokio::test]
async fn a_folder_nested_too_deeply_is_said_to_be_skipped() {
    let files = empty_files(&["a", &format!("{}x", "d/".repeat(65))]);
    let (paths, note) = files.list(json!({})).await;
    assert_eq!(paths, ["a"]);
    assert!(note.unwrap().contains("lie too deep: 1"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_not_unicode_is_said_to_be_skipped() {
    use std::os::unix::ffi::OsStrExt;
    let files = empty_files(&["a"]);
    std::fs::write(files.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    let note = "Skipped names that are not Unicode: 1 (`caf\u{fffd}`).";
    assert_eq!(files.list(json!({})).await, (vec!["a".to_owned()], Some(note.to_owned())));
}
