use std::fs;
use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;
use toolcrib_workflow::{Definition, Store, StoreError};

use crate::format::EXISTING;
use crate::support::*;

struct Folder {
    home: TempDir,
    store: Store,
}

impl Folder {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        Self { store: Store::new(home.path().join("deep/tools")), home }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.home.path().join("deep/tools").join(file)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn place(&self, id: &str, text: &str) {
        fs::create_dir_all(self.path(id)).unwrap();
        fs::write(self.path(id).join("workflow.json"), text).unwrap();
    }

    fn save(&self, id: &str, text: &str) -> Result<Definition, StoreError> {
        self.store.save_tool_definition(id, with_code(text), None)
    }
}

fn with_code(text: &str) -> Definition {
    definition(&graph(&[code("n", "", "", text)], &[]))
}

#[test]
fn a_save_adds_only_id_and_time() {
    let folder = Folder::new();
    assert_eq!(folder.store.list_tool_definitions().unwrap(), []);
    assert!(folder.store.get_tool_definition("a").unwrap().is_none());
    let existing = Definition::parse(EXISTING.as_bytes()).unwrap();
    let saved = folder.store.save_tool_definition("a", existing, None).unwrap();
    let time = saved.last_modified().unwrap();
    assert_eq!(time.replace(char::is_numeric, "0"), "0000-00-00T00:00:00.000Z");
    let stamped = format!("{{}},\n  \"lastModified\": \"{time}\"\n}}\n");
    let expected = EXISTING.replace("double", "a").replace("{}\n}", &stamped);
    assert_eq!(folder.read("a/workflow.json"), expected);
    assert_eq!(folder.read("a/tool.js"), saved.compile().unwrap().code);
    let found = folder.store.get_tool_definition("a").unwrap().unwrap();
    assert_eq!(found.revision(), saved.revision());
}

#[test]
fn ids_are_made_from_names() {
    let folder = Folder::new();
    let create = |top| folder.store.create_tool_definition(definition(&top)).unwrap().id().unwrap();
    assert_eq!(create(json!({"name": " Week's Log_2! ", "nodes": []})), "week-s-log-2");
    assert_eq!(create(json!({"id": "../Up", "name": "x", "nodes": []})), "up");
    for (name, stem) in [("up", "up-"), ("日本", "tool-"), ("NUL", "nul-"), ("List", "list-")] {
        let id = create(json!({"name": name, "nodes": []}));
        assert_eq!(id.strip_prefix(stem).map(str::len), Some(6), "{id}");
    }
}

#[test]
fn ids_cannot_leave_the_folder() {
    let folder = Folder::new();
    for id in
        ["", ".", "..", "../a", "a/b", "a\\b", "/a", "c:a", ".lock", "con", "a\0", &"a".repeat(129)]
    {
        assert!(matches!(folder.save(id, ""), Err(StoreError::BadId(_))), "{id}");
        assert!(matches!(folder.store.get_tool_definition(id), Err(StoreError::BadId(_))));
        assert!(matches!(folder.store.delete_tool_definition(id), Err(StoreError::BadId(_))));
    }
    assert_eq!(fs::read_dir(&folder.home).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let (folder, outside) = (Folder::new(), TempDir::new().unwrap());
    folder.save("a", "").unwrap();
    std::os::unix::fs::symlink(&outside, folder.path("link")).unwrap();
    std::os::unix::fs::symlink(&outside, folder.path("a/.history")).unwrap();
    assert!(folder.save("link", "").is_err() && folder.save("a", "1").is_err());
    fs::remove_file(folder.path(".lock")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("lock"), folder.path(".lock")).unwrap();
    assert!(folder.save("b", "").is_err());
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
}

#[test]
fn of_concurrent_edits_one_wins() {
    let folder = Folder::new();
    let revision = folder.save("a", "").unwrap().revision();
    let edit =
        |n: u8| folder.store.save_tool_definition("a", with_code(&n.to_string()), Some(&revision));
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        [1, 2, 3, 4].map(|n| scope.spawn(move || edit(n))).map(|it| it.join().unwrap()).into()
    });
    assert_eq!(outcomes.iter().filter(|it| matches!(it, Err(StoreError::Conflict(_)))).count(), 3);
    let winner = outcomes.into_iter().find_map(Result::ok).unwrap();
    assert_eq!(folder.read("a/tool.js"), winner.compile().unwrap().code);
}

#[test]
fn a_change_waits_10_seconds_for_another() {
    let folder = Folder::new();
    folder.save("a", "").unwrap();
    let other = fs::File::open(folder.path(".lock")).unwrap();
    other.lock().unwrap();
    let began = std::time::Instant::now();
    let refusal = folder.save("b", "").unwrap_err().to_string();
    assert!(refusal.ends_with("another process has held it for too long"), "{refusal}");
    assert!((10..20).contains(&began.elapsed().as_secs()));
}

#[test]
fn a_hand_edit_is_noticed_and_compiled() {
    let folder = Folder::new();
    let revision = folder.save("a", "'old'").unwrap().revision();
    fs::write(folder.path("a/tool.js"), folder.read("a/tool.js") + "tampered()").unwrap();
    folder.store.load("a").unwrap();
    assert!(!folder.read("a/tool.js").contains("tampered"));
    let stamp = folder.store.stamps().unwrap();
    folder.store.load("a").unwrap();
    assert_eq!(folder.store.stamps().unwrap(), stamp);

    folder.place("a", &folder.read("a/workflow.json").replace("'old'", "'newer'"));
    assert_ne!(folder.store.stamps().unwrap(), stamp);
    let program = folder.store.load("a").unwrap().unwrap().program.unwrap();
    assert!(program.code.contains("'newer'"));
    assert_eq!(folder.read("a/tool.js"), program.code);
    let late = folder.store.save_tool_definition("a", with_code(""), Some(&revision));
    assert!(matches!(late, Err(StoreError::Conflict(_))));
}

#[test]
fn a_draft_is_saved_without_an_executable() {
    let folder = Folder::new();
    folder.save("a", "").unwrap();
    folder.save("a", "let = ;").unwrap();
    assert!(!folder.path("a/tool.js").exists());
    assert_eq!(folder.store.load("a").unwrap().unwrap().program.unwrap_err().len(), 1);
}

#[test]
fn an_unreadable_file_costs_only_itself_and_is_not_overwritten() {
    let folder = Folder::new();
    folder.place("broken", "{");
    folder.place("copy", EXISTING);
    folder.place("newer", r#"{"version": 2}"#);
    folder.place("with space", EXISTING);
    fs::write(folder.path("README"), "").unwrap();
    let listed = folder.store.list_tool_definitions().unwrap();
    let listed: Vec<_> = listed.iter().map(|it| (it.id.as_str(), it.error.is_some())).collect();
    assert_eq!(listed, [("broken", true), ("copy", false), ("newer", true), ("with space", true)]);
    for id in ["broken", "newer"] {
        assert!(matches!(folder.save(id, ""), Err(StoreError::Format { .. })));
    }
    assert_eq!(folder.read("newer/workflow.json"), r#"{"version": 2}"#);
    assert!(folder.store.delete_tool_definition("newer").unwrap());
    assert_eq!(folder.read("newer/workflow.json.deleted"), r#"{"version": 2}"#);
}

#[test]
fn twenty_versions_are_kept_and_can_be_restored() {
    let folder = Folder::new();
    for n in 1..=25 {
        folder.save("a", &n.to_string()).unwrap();
    }
    folder.save("a", "25").unwrap();
    let versions =
        || folder.store.history("a").unwrap().iter().map(|it| it.version).collect::<Vec<_>>();
    assert_eq!(versions(), (5..=24).rev().collect::<Vec<_>>());
    assert_eq!(fs::read_dir(folder.path("a/.history")).unwrap().count(), 20);
    assert_eq!(folder.store.restore("a", 5, None).unwrap().digest(), with_code("5").digest());
    assert_eq!(folder.store.history("a").unwrap()[0].digest, with_code("25").digest());
    assert!(matches!(folder.store.restore("a", 1, None), Err(StoreError::NotFound(_))));

    assert!(folder.store.delete_tool_definition("a").unwrap());
    assert!(!folder.path("a/tool.js").exists());
    assert!(!folder.store.delete_tool_definition("a").unwrap());
    assert_eq!(folder.store.restore("a", 26, None).unwrap().digest(), with_code("5").digest());
}

#[test]
fn api_keys_are_neither_written_nor_lost() {
    let folder = Folder::new();
    let text = EXISTING.replace("\"apiKeys\": {}", r#""apiKeys": {"KEY": "hunter2"}"#);
    let untaken = folder.store.create_tool_definition(Definition::parse(text.as_bytes()).unwrap());
    assert!(matches!(untaken, Err(StoreError::ApiKeys(_))));

    folder.place("a", &text);
    let before = folder.store.load("a").unwrap().unwrap().definition;
    assert!(before.has_api_keys() && matches!(folder.save("a", ""), Err(StoreError::ApiKeys(_))));
    assert!(folder.store.move_api_keys("a", |_| Err("no room")).unwrap().is_err());
    assert_eq!(folder.read("a/workflow.json"), text);

    let mut kept = None;
    let keep = |keys| {
        kept = Some(keys);
        Ok::<_, StoreError>(())
    };
    folder.store.move_api_keys("a", keep).unwrap().unwrap();
    assert_eq!(kept.unwrap().0["KEY"], "hunter2");
    let moved = folder.read("a/workflow.json") + &folder.read("a/tool.js");
    folder.store.save_tool_definition("a", with_code(""), Some(&before.revision())).unwrap();
    assert!(!(moved + &folder.read("a/.history/1.json")).contains("hunter2"));
}
