use serde_json::{Value, json};

use crate::fixture::{Fixture, assert_fails, request};

async fn window(files: &Fixture, arguments: Value) -> Value {
    let result = files.gate.call(&request("read_file", arguments)).await.unwrap();
    result.get("structuredContent").unwrap().to().unwrap()
}

#[tokio::test]
async fn windows_are_counted_in_code_points() {
    let files = Fixture::new(&[("a", "aé日😀\r\nz")]);
    for (offset, max_chars, content, truncated) in [
        (0, 7, "aé日😀\r\nz", false),
        (1, 3, "é日😀", true),
        (6, 5, "z", false),
        (0, 0, "", true),
        (7, 1, "", false),
        (u64::MAX, u64::MAX, "", false),
    ] {
        assert_eq!(
            window(&files, json!({"path": "a", "offset": offset, "max_chars": max_chars})).await,
            json!({"content": content, "truncated": truncated, "total_chars": 7, "offset": offset, "chars_read": content.chars().count()})
        );
    }
}

#[tokio::test]
async fn pages_of_a_long_file_add_up_to_it() {
    let text = "é日😀 line\n".repeat(20_000);
    let files = Fixture::new(&[("a", &text)]);
    let mut pages = String::new();
    for page in 0..9 {
        let window = window(&files, json!({"path": "a", "offset": page * 20_000})).await;
        assert_eq!(window["total_chars"], 180_000);
        assert_eq!(window["truncated"], page < 8);
        pages.push_str(window["content"].as_str().unwrap());
    }
    assert!(pages == text);
}

#[tokio::test]
async fn a_huge_window_is_capped_and_says_so() {
    let files = Fixture::new(&[("a", &"x".repeat(1_000_001))]);
    let window = window(&files, json!({"path": "a", "max_chars": 5_000_000})).await;
    assert_eq!((&window["chars_read"], &window["truncated"]), (&json!(1_000_000), &json!(true)));
}

#[tokio::test]
async fn what_is_not_a_file_is_said_to_be() {
    let files = Fixture::new(&[("docs/a", "")]);
    assert_eq!(files.read("docs/a").await.unwrap(), "");
    assert_eq!(files.read("b").await.unwrap_err(), "`b` does not exist.");
    assert_fails(files.read("docs").await, "is a folder");
    assert_fails(files.read("docs/a/b").await, "treats the file `docs/a` as a folder");
    assert_fails(files.read("a\0b").await, "NUL");
    assert_fails(files.read(&"a/".repeat(3000)).await, "too long");
}

#[cfg(unix)]
#[tokio::test]
async fn fifos_and_sockets_are_refused_without_waiting() {
    let files = Fixture::new(&[("a", "text")]);
    let mut mkfifo = std::process::Command::new("mkfifo");
    mkfifo.args(["fifo", ".gitignore"]).current_dir(&files.root);
    assert!(mkfifo.status().unwrap().success());
    let _socket = std::os::unix::net::UnixListener::bind(files.root.join("socket")).unwrap();
    for path in ["fifo", "socket"] {
        assert_fails(files.read(path).await, "not a regular file");
        assert_fails(files.write(path, "x").await, "not a regular file");
        assert_fails(files.edit(path, "x", "y").await, "not a regular file");
    }
    assert_eq!(
        files.search("text").await,
        [
            "a:1:text",
            "Skipped FIFOs, sockets or devices: 3 (`.gitignore`, `fifo`, `socket`).\n\
             Skipped the rules of .gitignore files that could not be read: 1 (`.gitignore`)."
        ]
    );
}
