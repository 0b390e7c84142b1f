use std::fs::File;

use futures_util::future::try_join_all;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn line_ends_match_loosely_and_are_kept() {
    let files = Fixture::new(&[]);
    for (before, old, new, after) in [
        ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\r\nc\r\n", "b\r\n", "x\r\ny\n", "a\r\nx\r\ny\r\nc\r\n"),
        ("a\r\nb\r\nc", "\nb", "", "a\r\nc"),
        ("a\r\nb\r\nc", "c", "c\nd", "a\r\nb\r\nc\r\nd"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\rb\rc\r", "a\nb", "x\ny", "x\ry\rc\r"),
        ("a\nb\r\nc\nd\r\n", "b", "x\ny", "a\nx\r\ny\r\nc\nd\r\n"),
        ("a\nb\r\nc\nd\r\n", "c", "x\ny", "a\nb\r\nx\ny\nd\r\n"),
        ("1%\r2%\né\r\n", "é", "$1\\0", "1%\r2%\n$1\\0\r\n"),
        ("one line", " ", "\r\n", "one\r\nline"),
    ] {
        files.put("a", before);
        files.edit("a", old, new).await.unwrap();
        assert_eq!(files.text("a"), after, "{old:?} in {before:?}");
    }
    assert_eq!(files.edit("a", "one", "é").await.unwrap(), "Replaced 3 characters with 1 in a");
}

#[tokio::test]
async fn anything_but_one_match_changes_nothing() {
    let text = format!("ééé a\nb a\r\nb {}", "x".repeat(200));
    let files = Fixture::new(&[("a", &text)]);
    assert_fails(files.edit("a", "A", "y").await, "0 matches");
    assert_fails(files.edit("a", "é", "y").await, "3 matches");
    assert_fails(files.edit("a", "éé", "y").await, "2 matches");
    assert_fails(files.edit("a", "a\nb", "y").await, "2 matches");
    assert_fails(files.edit("a", "x", "y").await, "over 100 matches");
    assert_fails(files.edit("a", "", "y").await, "`old_text` is empty");
    assert_fails(files.edit("a", "ééé", "ééé").await, "is the same as");
    assert_fails(files.edit("b", "x", "y").await, "does not exist");
    assert_eq!(files.text("a"), text);
}

#[tokio::test]
async fn a_file_too_large_to_hold_is_refused() {
    let files = Fixture::new(&[]);
    std::fs::write(files.root.join("a"), "x\n".to_owned() + &"a".repeat((16 << 20) - 2)).unwrap();
    files.edit("a", "x", "y").await.unwrap();
    File::create(files.root.join("a")).unwrap().set_len((16 << 20) + 1).unwrap();
    assert_fails(files.edit("a", "x", "y").await, "the limit is 16 MiB");
}

#[tokio::test]
async fn concurrent_edits_lose_nothing() {
    let lines = |word| (0..32).map(|number| format!("{word} {number}\n")).collect::<Vec<_>>();
    let (old, new) = (lines("old"), lines("new"));
    let files = Fixture::new(&[("a", &old.concat())]);
    try_join_all(old.iter().zip(&new).map(|(old, new)| files.edit("a", old, new))).await.unwrap();
    assert_eq!(files.text("a"), new.concat());
}
