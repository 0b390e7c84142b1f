//! What must hold for an app's config, whatever it says. No file is read or written here.

#![expect(clippy::expect_used, reason = "a fuzz target reports a bug by panicking")]

use std::path::Path;

use serde_json::{Value, json};
use toolcrib_gateway::import::{App, Baseline, ConfigFile, Disposition, OWN_ENTRY, Plan, Server};
use toolcrib_state::config::{Config, Editor, Secrets, SourceSpec, Variables};
use toolcrib_state::home::disk::Text;

use super::edit::{Change, Draft, Slot};

/// Imports, connects and disconnects a config, and says whether it had a server to carry over.
/// The first line of `input` names the app, and the rest is the file.
pub(crate) fn import(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (name, bytes) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let app = App::all().find(|app| app.id().as_bytes() == name);
    let project = Path::new("/nowhere/project");
    let path =
        app.and_then(|app| app.project_config(project)).unwrap_or(project.join("config.json"));
    let Ok(text) = Text::decode(bytes, &path) else { return false };
    if let Ok(pasted) = ConfigFile::pasted(&text.clean, app) {
        plan(&pasted, &pasted.servers().unwrap_or_default());
    }
    let strict = serde_json::from_str::<Value>(&text.clean).ok().filter(Value::is_object);
    let file = ConfigFile::parse(&text.clean, &path, app);
    // A file of no known app can be a part of a config, which is then filled out.
    if strict.is_some() && app.is_some_and(|app| app != App::Codex) {
        let root = file.as_ref().ok().map(|file| &file.root);
        assert_eq!(root, strict.as_ref(), "plain JSON is misread");
    }
    let Ok(file) = file else { return false };
    let Ok(servers) = file.servers() else { return false };
    if matches!(app, Some(App::ClaudeDesktop | App::Codex | App::Zed)) {
        for server in &servers {
            check_literal(&file, server);
        }
    }
    if let (Some(app), Ok(text)) = (app, str::from_utf8(bytes)) {
        connect_and_undo(text, &path, app, &servers);
    }
    plan(&file, &servers)
}

/// These apps know no variables, so a program gets its arguments as they are written.
fn check_literal(file: &ConfigFile, server: &Server) {
    let (Ok(entry), Some(written)) = (&server.entry, find(&file.root, server)) else { return };
    let written = written.get("args").and_then(Value::as_array).into_iter().flatten();
    let secrets = Secrets::default();
    for (written, carried) in written.rev().zip(entry.spec.args.iter().rev()) {
        let expanded = Variables::new(&secrets).expand(carried, false);
        assert!(written.as_str().is_none_or(|written| expanded.as_deref() == Ok(written)));
    }
}

/// What is planned can be written, so that no entry stops an import halfway.
fn plan(file: &ConfigFile, servers: &[Server]) -> bool {
    let baseline = Baseline::none(Path::new("toolcrib.toml")).expect("an empty home");
    let mut plan = Plan::new(baseline);
    for server in servers {
        plan.include(file, server);
    }
    assert_eq!(plan.servers.len(), servers.len(), "a server has no verdict");
    let added = plan.servers.iter().filter(|server| server.fate == Disposition::Added);
    assert!(added.map(|server| server.source.as_ref()).eq(plan.sources.keys().map(Some)));

    let mut editor = Editor::new("").expect("an empty config");
    plan.rules().iter().for_each(|rule| editor.push("rules", rule));
    for (name, spec) in &plan.sources {
        editor.set_entry("sources", name, &SourceSpec::default(), spec);
    }
    let config = Config::parse(&editor.text(), Path::new("toolcrib.toml")).expect("a valid config");
    assert_eq!(config.spec.sources, plan.sources);
    assert_eq!(config.spec.rules, plan.rules());
    !plan.sources.is_empty()
}

/// An edit may be refused. One that is made changes nothing else, and can be taken back.
fn connect_and_undo(original: &str, path: &Path, app: App, servers: &[Server]) {
    let slot = || Slot { section: vec![app.section().to_owned()], name: OWN_ENTRY };
    let open =
        |text: &str| Draft::new(text, path, app, slot()).expect("a config that was read before");
    let mut draft = open(original);
    let before = draft.file.root.clone();
    let entry =
        json!({"command": "C:\\it's \"here\"\\toolcrib", "args": ["stdio"], "env": {"A": "é"}});
    if draft.own_entry().is_some() || draft.set_own_entry(&entry).is_err() {
        return;
    }
    let mut active = servers.iter().filter(|server| server.is_on);
    if active.try_for_each(|server| draft.switch_off(server)).is_err() {
        return;
    }
    let receipt = serde_json::to_string(&draft.changes).expect("a receipt");
    let changes: Vec<Change> = serde_json::from_str(&receipt).expect("a receipt");

    let mut draft = open(&draft.text());
    assert_eq!(draft.own_entry(), Some(&entry));
    let left = draft.file.servers().expect("servers that were read before");
    assert!(!left.iter().any(|server| server.is_on));
    let rest = |root: &Value| without(root.clone(), app, servers);
    assert_eq!(rest(&draft.file.root), rest(&before), "something else has changed");

    for change in changes.iter().rev() {
        draft.undo(change).expect("a change can be undone");
    }
    if app == App::Codex {
        assert_eq!(without(draft.file.root.clone(), app, &[]), without(before, app, &[]));
    }
    assert!(is_restored(original, &draft.text(), app), "undoing gave {:?}", draft.text());
}

/// JSON must match byte for byte, except that a detached comma moves next to its value. TOML must
/// lose nothing, but inline tables can be respaced and an implicit table can gain a header.
fn is_restored(original: &str, undone: &str, app: App) -> bool {
    let stands_apart = |before: &str| before.ends_with(|c: char| c == '/' || c.is_whitespace());
    if app == App::Codex {
        let mut undone = undone.chars();
        let mut kept = original.chars().filter(|c| !matches!(c, ' ' | '\t'));
        kept.all(|character| undone.any(|c| c == character))
    } else if original.split(',').rev().skip(1).any(stands_apart) {
        original.replace(',', "") == undone.replace(',', "")
    } else {
        original == undone
    }
}

fn find<'a>(root: &'a Value, server: &Server) -> Option<&'a Value> {
    server.section.iter().chain([&server.name]).try_fold(root, |value, key| value.get(key))
}

/// The config without the entries that connecting may change.
fn without(mut root: Value, app: App, servers: &[Server]) -> Value {
    let own = [app.section().to_owned()];
    let places = servers.iter().map(|server| (server.section.as_slice(), server.name.as_str()));
    for (section, name) in places.chain([(own.as_slice(), OWN_ENTRY)]) {
        let entries = section.iter().try_fold(&mut root, |value, key| value.get_mut(key));
        entries.and_then(Value::as_object_mut).map(|entries| entries.shift_remove(name));
    }
    if let Some(fields) = root.as_object_mut() {
        fields.entry(app.section()).or_insert(json!({}));
    }
    root
}
