use std::fs;

use futures_util::future::join_all;
use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

fn count(files: &Fixture) -> usize {
    fs::read_dir(&files.root).unwrap().count()
}

#[tokio::test]
async fn every_tool_points_out_a_lookalike_anywhere_in_a_path() {
    for (on_disk, typed, shown) in [
        (DECOMPOSED, COMPOSED, r"cafe\u0301"),
        (COMPOSED, DECOMPOSED, r"caf\u00e9"),
        ("9.15\u{202f}AM", "9.15 AM", r"9.15\u202fAM"),
        ("a b", "a\u{a0}b", "a b"),
        ("a\u{200b}b", "ab", r"a\u200bb"),
        ("\u{1112}\u{1161}\u{11ab}😀", "한😀", r"\u1112\u1161\u11ab\ud83d\ude00"),
    ] {
        let files =
            Fixture::new(&[(on_disk, "secret"), (&format!("docs/{on_disk}/file"), "secret")]);
        files.assert_unreachable(typed, &format!("escapes: \"{shown}\".")).await;
        for below in ["file", "new/file"] {
            let path = format!("docs/{typed}/{below}");
            files.assert_unreachable(&path, &format!("escapes: \"docs/{shown}\".")).await;
        }
        assert_eq!(count(&files), 2);
        assert_eq!(fs::read_dir(files.root.join("docs")).unwrap().count(), 1);

        let spelled: String = serde_json::from_str(&format!("\"{shown}\"")).unwrap();
        files.write(&spelled, "new").await.unwrap();
        assert_eq!(files.text(on_disk), "new");
    }
}

#[tokio::test]
async fn names_that_can_be_told_apart_and_twins_that_exist_are_left_alone() {
    let files = Fixture::new(&[(COMPOSED, "one"), (DECOMPOSED, "two"), ("x²", ""), ("a b", "")]);
    for name in ["cafe", "Caf\u{e9}", "x2", "ab", "a  b"] {
        files.write(name, "").await.unwrap();
    }
    files.edit(DECOMPOSED, "two", "three").await.unwrap();
    assert_eq!([files.text(COMPOSED), files.text(DECOMPOSED)], ["one", "three"]);
}

#[tokio::test]
async fn an_error_names_5_lookalikes() {
    let files = Fixture::new(&[]);
    for space in '\u{2001}'..='\u{2006}' {
        files.put(&format!("a{space}b"), "");
    }
    let named = r#"escapes: "a\u2001b", "a\u2002b", "a\u2003b", "a\u2004b", "a\u2005b"."#;
    assert_fails(files.read("a b").await, named);
}

#[tokio::test]
async fn a_denied_or_hidden_lookalike_is_not_named_and_gets_no_twin() {
    let mut files =
        Fixture::new(&[("a\u{a0}b", "secret"), ("my\u{a0}home/key", "secret"), (".env", "secret")]);
    files.link("c\u{a0}d", ".env");
    let home = files.root.join("my\u{a0}home");
    files.reopen(|settings| {
        settings.deny = vec!["a\u{a0}b".to_owned()];
        settings.hidden = vec![home];
    });
    for path in ["a b", "my home/key", "c d", ".e\u{200b}nv"] {
        let missing = format!("`{path}` does not exist.");
        assert_fails(files.read(path).await, &missing);
        assert_fails(files.edit(path, "secret", "").await, &missing);
        assert_fails(files.write(path, "").await, "is denied");
        assert!(files.paths(json!({"pattern": path})).await.is_empty());
    }
    assert_eq!(count(&files), 4);
}

#[tokio::test]
async fn a_call_that_a_rule_blocks_learns_of_no_lookalike() {
    let mut files = Fixture::new(&[("private/a\u{a0}b", "")]);
    files.rule("*", "args.path.startsWith('private/')", "block");
    assert!(!files.read("private/a b").await.unwrap_err().contains("u00a0"));
}

#[tokio::test]
async fn nobody_is_asked_about_a_twin_and_a_cleared_write_makes_none() {
    let mut files = Fixture::new(&[(DECOMPOSED, "old")]);
    let write = json!({"path": COMPOSED, "content": "new"});
    assert_fails(files.preview("write_file", write).await, r"cafe\u0301");

    let root = files.root.clone();
    files.meddle(move || fs::write(root.join("a\u{a0}b"), "theirs").unwrap());
    assert_fails(files.write("a b", "mine").await, r"a\u00a0b");
    assert_eq!(count(&files), 2);
}

#[tokio::test]
async fn calls_at_the_same_time_make_no_twins() {
    let files = Fixture::new(&[]);
    let paths: Vec<_> = ('\u{2002}'..='\u{2009}')
        .enumerate()
        .flat_map(|(index, space)| [format!("a{space}file"), format!("a{space}folder/{index}")])
        .collect();
    let written = join_all(paths.iter().map(|path| files.write(path, ""))).await;
    assert_eq!((written.iter().flatten().count(), count(&files)), (2, 2));
}

#[tokio::test]
async fn a_glob_that_misses_a_lookalike_says_so() {
    let files = Fixture::new(&[(&format!("{DECOMPOSED}/a\u{202f}b.txt"), "text")]);
    let note = "but for their Unicode form or an unusual space";
    let glob = format!("{COMPOSED}/a b.*");
    let (paths, listed) = files.list(json!({"pattern": glob})).await;
    assert!(paths.is_empty() && listed.unwrap().contains(note));
    let searched = files.call("search_files", json!({"pattern": "text", "glob": glob})).await;
    assert!(searched.unwrap()[1].contains(note));
    assert_eq!(files.paths(json!({"pattern": "caf*/a*b.*"})).await.len(), 1);
}
