use std::fs;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use toolcrib_engine::{Approval, Insertion, Record, Standing, State, Store, StoreError};
use toolcrib_policy::ApprovalMode;

use crate::fixture::{Fixture, assert_fails, utf16};

#[tokio::test]
async fn prompts_name_the_resolved_path() {
    let files = Fixture::new(&[("docs/a", "one")]);
    let (file, folder) = ("docs/../docs/a", "./docs/");
    for (tool, arguments, prompt) in [
        ("read_file", json!({"path": file}), "Read from docs/a"),
        ("list_files", json!({"path": folder}), "List files matching **/* in docs"),
        ("search_files", json!({"pattern": "o+"}), "Search for o+ in ."),
        ("write_file", json!({"path": file, "content": "é😀"}), "Write 2 chars to docs/a"),
        (
            "edit_file",
            json!({"path": file, "old_text": "ne", "new_text": ""}),
            "Replace 2 chars with 0 in docs/a",
        ),
    ] {
        assert_eq!(files.preview(tool, arguments).await.unwrap().description, prompt);
    }
    assert_eq!(files.text("docs/a"), "one");
    let edit = json!({"path": file, "old_text": "two", "new_text": ""});
    assert_fails(files.preview("edit_file", edit).await, "0 matches");
    assert_fails(files.preview("read_file", json!({"path": "b"})).await, "does not exist");
}

#[tokio::test]
async fn diffs_show_what_would_change() {
    let files = Fixture::new(&[("crlf", "a\r\nb\r\n"), ("binary", "\0\x01\x02")]);
    files.put("wide", utf16("\u{feff}a\n", u16::to_le_bytes));
    fs::File::create(files.root.join("large")).unwrap().set_len((16 << 20) + 1).unwrap();
    for (path, expected) in [
        ("new/file", "--- /dev/null\n+++ b/new/file\n@@ -0,0 +1 @@\n+a\n"),
        ("crlf", "--- a/crlf\n+++ b/crlf\n@@ -1,2 +1 @@\n-a\r\n-b\r\n+a\n"),
        ("wide", "[The encoding changes from UTF-16LE to UTF-8.]\n--- a/wide\n+++ b/wide\n"),
        (
            "binary",
            "[All 3 bytes of a binary or undecodable file are replaced.]\n--- a/binary\n+++ b/binary\n@@ -0,0 +1 @@\n+a\n",
        ),
        (
            "large",
            "[All of a file too large to show is replaced.]\n--- a/large\n+++ b/large\n@@ -0,0 +1 @@\n+a\n",
        ),
    ] {
        assert_eq!(files.diff(path, "a\n").await, expected);
    }
    assert!(!files.root.join("new").exists());
    let edit = json!({"path": "crlf", "old_text": "b", "new_text": "c"});
    let diff = files.preview("edit_file", edit).await.unwrap().diff.unwrap();
    assert_eq!(diff, "--- a/crlf\n+++ b/crlf\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
}

#[tokio::test]
async fn a_long_diff_says_what_it_leaves_out() {
    let files = Fixture::new(&[]);
    let cut = files.diff("a", &"é\n".repeat(20_000)).await;
    assert!(cut.len() < 66_000 && cut.ends_with("more bytes are not shown.]\n"));
    let longest = files.diff("a", &"\n".repeat(200_000)).await;
    assert!(longest.contains("+1,200000 @@"));
    let absent = files.diff("a", &"\n".repeat(200_001)).await;
    assert!(absent.ends_with("[The diff is not shown: the text has over 200000 lines.]\n"));
}

#[tokio::test]
async fn an_approved_change_runs_only_on_the_content_that_was_shown() {
    let mut files = Fixture::with_store(&[("a", "one two")], Arc::new(EagerApprover::default()));
    files.approval = ApprovalMode::Prompt;
    files.publish();
    files.write("a", "one too").await.unwrap();
    files.edit("a", "too", "two").await.unwrap();
    files.write("b", "one").await.unwrap();

    let root = files.root.clone();
    files.meddle(move || {
        fs::write(root.join("a"), "one 222").unwrap();
        fs::write(root.join("c"), "").unwrap();
    });
    let changed = "changed after its diff was approved";
    assert_fails(files.write("c", "mine").await, changed);
    assert_eq!(files.text("c"), "");
    files.put("a", "one two");
    assert_fails(files.write("a", "mine").await, changed);
    files.put("a", "one two");
    assert_fails(files.edit("a", "one", "mine").await, changed);
    assert_eq!(files.text("a"), "one 222");
}

/// Keeps one approval, which is allowed as soon as it is asked for.
#[derive(Default)]
struct EagerApprover(Mutex<Option<Approval>>);

type Stored<T> = Result<T, StoreError>;

#[async_trait]
impl Store for EagerApprover {
    async fn write_records(&self, records: Arc<[Record]>) -> Stored<Vec<i64>> {
        Ok(vec![0; records.len()])
    }

    async fn insert_approval(&self, approval: &Approval, _: usize) -> Stored<Insertion> {
        *self.0.lock() = Some(approval.moved_to(State::Allowed));
        Ok(Insertion::Stored(0))
    }

    async fn replace_approval(&self, approval: &Approval, _: &[Standing]) -> Stored<bool> {
        Ok(self.0.lock().replace(approval.clone()).is_some())
    }

    async fn approval(&self, _: &str) -> Stored<Option<Approval>> {
        Ok(self.0.lock().clone())
    }

    async fn open_approval(&self, _: &str) -> Stored<Option<Approval>> {
        Ok(None)
    }

    async fn open_approvals(&self, _: i64) -> Stored<Vec<String>> {
        Ok(Vec::new())
    }

    async fn standing_for(&self, _: &str, _: i64) -> Stored<Option<Standing>> {
        Ok(None)
    }
}
