//! No tool tells anything about a key in a file, and none destroys one.

use serde_json::{Value, json};

use crate::fixture::{Fixture, SECRET, assert_fails};

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

fn private_key() -> String {
    let (frame, line) = (|word| format!("-----{word} PRIVATE KEY-----\n"), "Zm9v".repeat(16));
    format!("{}{line}\n{line}\n{}", frame("BEGIN"), frame("END"))
}

fn with_keys() -> (Fixture, String) {
    let text = format!("a = {SECRET}\r\nb = {}\r\nport = 1\r\n", token());
    (Fixture::new(&[("app.ini", &text)]), text)
}

#[tokio::test]
async fn a_read_in_pieces_gives_what_a_whole_one_does() {
    let (files, _) = with_keys();
    let mut pieces = String::new();
    for offset in (0..90).step_by(3) {
        let window =
            files.call("read_file", json!({"path": "app.ini", "offset": offset, "max_chars": 3}));
        let window: Value = serde_json::from_str(&window.await.unwrap()[0]).unwrap();
        pieces += window["content"].as_str().unwrap();
    }
    assert_eq!(pieces, "a = [masked]\r\nb = [masked]\r\nport = 1\r\n");
}

#[tokio::test]
async fn a_search_or_an_edit_cannot_tell_a_right_guess_from_a_wrong_one() {
    let text = format!("{}{SECRET}\n{}last\n", "x\n".repeat(65_533), private_key());
    let files = Fixture::new(&[("a", &text)]);
    for guess in ["hunter2", "r2-h", "Zm9v"] {
        assert_eq!(files.search(guess).await, ["No matches."]);
        assert_fails(files.edit("a", guess, "y").await, "0 matches");
    }
    assert_eq!(files.search("last").await, ["a:65539:last"]);
}

#[tokio::test]
async fn a_glob_cannot_guess_a_key_in_a_files_name() {
    let files = Fixture::new(&[(&format!("n-{}.txt", token()), "text")]);
    let list = async |glob: &str| files.call("list_files", json!({"pattern": glob})).await.unwrap();
    assert_eq!(list("n-*").await, [r#"["n-[masked].txt"]"#]);
    assert_eq!(list("n-ghp_a*").await, ["[]"]);
    let search = files.call("search_files", json!({"pattern": "text", "glob": "n-ghp_a*"}));
    assert_eq!(search.await.unwrap(), ["No matches."]);
}

#[tokio::test]
async fn writing_back_what_was_read_is_refused() {
    let (files, text) = with_keys();
    let seen = files.read("app.ini").await.unwrap().replace("port = 1", "port = 2");
    let preview = files.preview("write_file", json!({"path": "app.ini", "content": seen}));
    assert_fails(preview.await, "Use edit_file");
    assert_fails(files.write("app.ini", &seen).await, "Use edit_file");
    assert_eq!(files.text("app.ini"), text);

    assert!(files.diff("app.ini", "port = 2").await.starts_with("[This removes 2 keys or secrets"));
    assert!(files.write("notes.md", "Keys show as [masked].").await.unwrap().contains("no copy"));
    files.write("notes.md", "Keys are still shown as [masked].").await.unwrap();
}

#[tokio::test]
async fn an_edit_keeps_each_key_with_its_marker() {
    let token = token();
    for (old, new, expected) in [
        ("port = 1", "port = 2", format!("a = {SECRET}\r\nb = {token}\r\nport = 2\r\n")),
        (
            "a = [masked]",
            "key: \"[masked]\"",
            format!("key: \"{SECRET}\"\r\nb = {token}\r\nport = 1\r\n"),
        ),
        (
            "a = [masked]\nb = [masked]",
            "b = [masked]\na = [masked]",
            format!("b = {token}\r\na = {SECRET}\r\nport = 1\r\n"),
        ),
        ("a = [masked]\nb = [masked]", "b = [masked]", format!("b = {token}\r\nport = 1\r\n")),
    ] {
        let (files, _) = with_keys();
        files.edit("app.ini", old, new).await.unwrap();
        assert_eq!(files.text("app.ini"), expected);
    }
}

#[tokio::test]
async fn an_edit_that_could_mix_up_or_uncover_a_key_is_refused() {
    let (files, text) = with_keys();
    for (old, new, why) in [
        ("a = [mas", "a = ", "only part of one"),
        ("port = 1", "c = [masked]", "unclear"),
        ("a = [masked]\nb = [masked]", "c = [masked]\nd = [masked]", "unclear"),
        ("b = ", "b = x", "into view"),
    ] {
        assert_fails(files.edit("app.ini", old, new).await, why);
    }
    assert_eq!(files.text("app.ini"), text);
}
