use std::fs;

use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn a_write_makes_its_folders_and_leaves_nothing_else() {
    let files = Fixture::new(&[]);
    assert_eq!(
        files.write("a/b/c.md", "é😀\r\n").await.unwrap(),
        "Written 4 characters to a/b/c.md"
    );
    assert_eq!(files.text("a/b/c.md"), "é😀\r\n");
    assert_eq!(files.write("a/b/c.md", "").await.unwrap(), "Written 0 characters to a/b/c.md");
    assert_eq!(files.text("a/b/c.md"), "");
    assert_eq!(files.paths(json!({})).await, ["a/b/c.md"]);
}

#[tokio::test]
async fn a_write_needs_a_place_for_a_file() {
    let files = Fixture::new(&[("docs/a", "kept")]);
    assert_fails(files.write("docs", "x").await, "is a folder");
    assert_fails(files.write("", "x").await, "is a folder");
    assert_fails(files.write("new/", "x").await, "cannot end in a slash");
    assert_fails(files.write("docs/a/b", "x").await, "treats the file `docs/a` as a folder");
    assert_fails(files.write(&format!("{}x", "d/".repeat(65)), "x").await, "nested too deeply");
    assert_eq!(fs::read_dir(&files.root).unwrap().count(), 1);
    assert_eq!(files.text("docs/a"), "kept");
    files.write(&format!("{}x", "d/".repeat(64)), "x").await.unwrap();
}

#[tokio::test]
async fn a_read_only_source_refuses_even_what_the_gate_lets_through() {
    let mut files = Fixture::new(&[("a", "kept")]);
    files.reopen(|settings| settings.read_only = true);
    assert_fails(files.write("b", "x").await, "this source is read-only");
    assert_fails(files.edit("a", "kept", "x").await, "this source is read-only");
    assert_eq!(files.search("").await, ["a:1:kept"]);
}

#[cfg(unix)]
#[tokio::test]
async fn modes_are_kept_and_a_read_only_file_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let files = Fixture::new(&[("a", "")]);
    let path = files.root.join("a");
    for mode in [0o755, 0o600, 0o666] {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        files.write("a", "one").await.unwrap();
        files.edit("a", "one", "two").await.unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    assert_fails(files.write("a", "x").await, "read-only file");
    assert_fails(files.edit("a", "two", "x").await, "read-only file");
    assert_eq!(files.text("a"), "two");
}

#[cfg(unix)]
#[tokio::test]
async fn a_reader_of_the_old_file_never_sees_the_write() {
    let files = Fixture::new(&[("a", "old")]);
    let reader = fs::File::open(files.root.join("a")).unwrap();
    files.write("a", "new").await.unwrap();
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(files.text("a"), "new");
}
