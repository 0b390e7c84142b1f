//! A file source behind a gate, with a folder beside its root to keep out of.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolcrib_engine::{
    ClearedCall, Gate, Location, Mask, Naming, NoStore, Preview, Request, Snapshot, Source,
    SourceError, SourceSettings, Store, Tool, ToolSpec,
};
use toolcrib_files::Settings;
use toolcrib_json::Json;
use toolcrib_policy::guard::Guards;
use toolcrib_policy::{ApprovalMode, Client, Grant, Rule};

pub(crate) struct Fixture {
    _folder: TempDir,
    pub root: PathBuf,
    pub outside: PathBuf,
    pub settings: Settings,
    pub gate: Gate,
    pub approval: ApprovalMode,
    pub specs: Vec<ToolSpec>,
    rules: Vec<Arc<Rule>>,
    snapshot: Arc<Mutex<Arc<Snapshot>>>,
}

impl Fixture {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        Self::with_store(files, Arc::new(NoStore))
    }

    pub(crate) fn with_store(files: &[(&str, &str)], store: Arc<dyn Store>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, outside) = (folder.path().join("root"), folder.path().join("root-sibling"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("secret.txt"), "secret").unwrap();
        let snapshot = Arc::<Mutex<Arc<Snapshot>>>::default();
        let current = snapshot.clone();
        let mut fixture = Self {
            _folder: folder,
            settings: Settings { root: root.clone(), ..Settings::default() },
            root,
            outside,
            gate: Gate::new(store, move || current.lock().clone()),
            snapshot,
            approval: ApprovalMode::ApproveAll,
            specs: Vec::new(),
            rules: Vec::new(),
        };
        for (path, text) in files {
            fixture.put(path, text);
        }
        fixture.reopen(|_| {});
        fixture
    }

    pub(crate) fn reopen(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.specs = toolcrib_files::open(&self.settings).unwrap();
        self.publish();
    }

    pub(crate) fn rule(&mut self, tool: &str, when: &str, then: &str) {
        let spec = json!({"tools": [format!("files.{tool}")], "when": when, "then": then});
        self.rules.push(Arc::new(Rule::compile(1, serde_json::from_value(spec).unwrap()).unwrap()));
        self.publish();
    }

    /// Has `meddle` happen after the gate has cleared a call, and before its tool runs.
    pub(crate) fn meddle(&mut self, meddle: impl Fn() + Send + Sync + Clone + 'static) {
        for spec in &mut self.specs {
            spec.source = Arc::new(Meddled(spec.source.clone(), meddle.clone()));
        }
        self.publish();
    }

    pub(crate) fn publish(&self) {
        let source = Arc::new(SourceSettings {
            guards: Guards::ALL,
            location: Location::Files,
            ..SourceSettings::new("files")
        });
        let tools = self.specs.iter().map(|spec| Arc::new(Tool::new(&source, spec.clone(), None)));
        let client = Client::new("agent", Grant::All, self.approval);
        let clients = [(client, Naming::default())];
        let snapshot =
            Snapshot::new(tools.collect(), clients, self.rules.clone(), Arc::new(mask()));
        *self.snapshot.lock() = Arc::new(snapshot);
        self.gate.snapshot_changed();
    }

    pub(crate) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn text(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    /// The result's blocks of text, or the error's message.
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<Vec<String>, String> {
        let result = self.gate.call(&request(tool, arguments)).await;
        let result: Value = result.map_err(|error| error.to_string())?.to().unwrap();
        let blocks = result["content"].as_array().unwrap();
        Ok(blocks.iter().map(|block| block["text"].as_str().unwrap().to_owned()).collect())
    }

    pub(crate) async fn read(&self, path: &str) -> Result<String, String> {
        let blocks = self.call("read_file", json!({"path": path})).await?;
        let window: Value = serde_json::from_str(&blocks[0]).unwrap();
        Ok(window["content"].as_str().unwrap().to_owned())
    }

    pub(crate) async fn write(&self, path: &str, content: &str) -> Result<String, String> {
        Ok(self.call("write_file", json!({"path": path, "content": content})).await?.concat())
    }

    pub(crate) async fn edit(&self, path: &str, old: &str, new: &str) -> Result<String, String> {
        let arguments = json!({"path": path, "old_text": old, "new_text": new});
        Ok(self.call("edit_file", arguments).await?.concat())
    }

    /// The paths, and the note if there is one.
    pub(crate) async fn list(&self, arguments: Value) -> (Vec<String>, Option<String>) {
        let blocks = self.call("list_files", arguments).await.unwrap();
        (serde_json::from_str(&blocks[0]).unwrap(), blocks.get(1).cloned())
    }

    /// Every path, from a listing that must have no note.
    pub(crate) async fn paths(&self, arguments: Value) -> Vec<String> {
        let (paths, note) = self.list(arguments).await;
        assert_eq!(note, None);
        paths
    }

    pub(crate) async fn search(&self, pattern: &str) -> Vec<String> {
        self.call("search_files", json!({"pattern": pattern})).await.unwrap()
    }

    pub(crate) fn source(&self, tool: &str) -> &dyn Source {
        &*self.specs.iter().find(|spec| spec.name == tool).unwrap().source
    }

    pub(crate) async fn preview(&self, tool: &str, arguments: Value) -> Result<Preview, String> {
        let preview = self.source(tool).preview(tool, &arguments.into(), &mask()).await;
        preview.map(Option::unwrap).map_err(|error| error.to_string())
    }

    /// The diff that a person would be shown for this write.
    pub(crate) async fn diff(&self, path: &str, content: &str) -> String {
        let preview = self.preview("write_file", json!({"path": path, "content": content})).await;
        preview.unwrap().diff.unwrap()
    }

    /// Asserts that no tool reaches `path`, and that each gives `reason`.
    pub(crate) async fn assert_unreachable(&self, path: &str, reason: &str) {
        assert_fails(self.read(path).await, reason);
        assert_fails(self.write(path, "changed").await, reason);
        assert_fails(self.edit(path, "secret", "changed").await, reason);
        assert_fails(self.call("list_files", json!({"path": path})).await, reason);
        let search = self.call("search_files", json!({"path": path, "pattern": "."}));
        assert_fails(search.await, reason);
    }
}

pub(crate) fn request(tool: &str, arguments: Value) -> Request {
    Request::new("agent", format!("files.{tool}"), arguments.into())
}

#[track_caller]
pub(crate) fn assert_fails<T: std::fmt::Debug>(result: Result<T, String>, reason: &str) {
    match result {
        Err(message) => assert!(message.contains(reason), "wanted `{reason}` in: {message}"),
        Ok(value) => panic!("wanted `{reason}`, but got {value:?}"),
    }
}

pub(crate) fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

pub(crate) const SECRET: &str = "hunter2-hunter2";

fn mask() -> Mask {
    Mask::new([SECRET]).unwrap().with_formats()
}

struct Meddled<F>(Arc<dyn Source>, F);

#[async_trait]
impl<F: Fn() + Send + Sync + 'static> Source for Meddled<F> {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        self.1();
        self.0.run(call).await
    }

    async fn resolve(&self, tool: &str, arguments: &Json) -> Result<Json, SourceError> {
        self.0.resolve(tool, arguments).await
    }

    async fn preview(
        &self,
        tool: &str,
        arguments: &Json,
        mask: &Mask,
    ) -> Result<Option<Preview>, SourceError> {
        self.0.preview(tool, arguments, mask).await
    }
}
