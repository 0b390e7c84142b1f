use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn matches_come_with_their_path_from_the_root_and_their_line() {
    let files = Fixture::new(&[
        ("a.md", "Été\nfn one"),
        ("src/b.rs", "\nfn two\n"),
        ("src/deep/c.rs", "fn three\n"),
        (".gitignore", "target"),
        ("target/d.rs", "fn ignored"),
        (".git/e", "fn ignored"),
    ]);
    for (arguments, expected) in [
        (
            json!({"pattern": r"^fn \w+$"}),
            "a.md:2:fn one\nsrc/b.rs:2:fn two\nsrc/deep/c.rs:1:fn three",
        ),
        (json!({"pattern": "fn", "glob": "*.rs"}), "src/b.rs:2:fn two\nsrc/deep/c.rs:1:fn three"),
        (json!({"pattern": "fn", "glob": "src/*.rs"}), "src/b.rs:2:fn two"),
        (json!({"pattern": "fn", "path": "src/deep"}), "src/deep/c.rs:1:fn three"),
        (json!({"pattern": "fn", "path": "./a.md"}), "a.md:2:fn one"),
        (json!({"pattern": "éTÉ", "ignore_case": true}), "a.md:1:Été"),
        (json!({"pattern": "éTÉ", "path": "a.md"}), "No matches."),
    ] {
        assert_eq!(files.call("search_files", arguments).await.unwrap(), [expected]);
    }
}

#[tokio::test]
async fn lines_are_the_same_under_any_line_end() {
    let files = Fixture::new(&[]);
    for end in ["\n", "\r\n", "\r"] {
        files.put("a", ["one", "", "two", ""].join(end));
        assert_eq!(files.search("^two$").await, ["a:3:two"], "{end:?}");
        assert_eq!(files.search("^$").await, ["a:2:"], "{end:?}");
    }
}

#[tokio::test]
async fn a_long_line_is_cut_around_its_match() {
    let files = Fixture::new(&[("a", &format!("{0}needle{0}", "é".repeat(5000)))]);
    let expected = format!("a:1:…{}needle{}…", "é".repeat(50), "é".repeat(244));
    assert_eq!(files.search("needle").await, [expected]);
}

#[tokio::test]
async fn many_matches_are_cut_and_said_to_be() {
    let files = Fixture::new(&[("a", &"x\n".repeat(200))]);
    let all = files.search("x").await.concat();
    assert_eq!((all.lines().count(), all.lines().last()), (200, Some("a:200:x")));
    files.put("b", "x");
    let note = "The result was cut at 200 matches. Narrow it with `path`, `glob` or `pattern`.";
    assert_eq!(files.search("x").await, [&all, note]);
}

#[tokio::test]
async fn files_that_were_not_searched_are_named() {
    let files = Fixture::new(&[("good", "needle"), ("wide", &"needle".repeat(400_000))]);
    files.put("legacy", [b"needle\n", "\n".repeat(100_000).as_bytes(), b"caf\xe9 "].concat());
    for number in 1..=4 {
        files.put(&format!("{number}.bin"), "needle\0\0\x01");
    }
    let note = "Skipped files that are not valid UTF-8 or UTF-16: 1 (`legacy`).\n\
                Skipped files with a line too long to search (use read_file): 1 (`wide`).\n\
                Skipped binary files: 4 (`1.bin`, `2.bin`, `3.bin`, …).";
    assert_eq!(files.search("needle").await, ["good:1:needle", note]);
}

#[tokio::test]
async fn a_search_that_cannot_work_says_why() {
    let files = Fixture::new(&[]);
    for (arguments, reason) in [
        (json!({"pattern": "f("}), "unclosed group"),
        (json!({"pattern": "a)(b"}), "unopened group"),
        (json!({"pattern": r"a\nb"}), "lines are searched one by one"),
        (json!({"pattern": "(a{1000}){1000}"}), "size limit of 4194304"),
        (json!({"pattern": "a", "glob": "["}), "`glob` is not a valid glob"),
        (json!({"pattern": "a", "path": "b"}), "`b` does not exist"),
    ] {
        assert_fails(files.call("search_files", arguments).await, reason);
    }
}
