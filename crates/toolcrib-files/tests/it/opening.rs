use serde_json::{Value, json};
use toolcrib_files::{Settings, open};
use toolcrib_policy::DEFAULT_DENY;
use toolcrib_policy::Effect::{Read, Write};

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn five_tools_are_offered_with_their_effects_tags_and_required_arguments() {
    let expected = [
        ("read_file", Read, "read-docs", json!(["path"])),
        ("list_files", Read, "read-docs", Value::Null),
        ("search_files", Read, "code-analysis", json!(["pattern"])),
        ("write_file", Write, "write-files", json!(["path", "content"])),
        ("edit_file", Write, "write-files", json!(["path", "old_text", "new_text"])),
    ];
    let specs = Fixture::new(&[]).specs;
    assert_eq!(specs.len(), expected.len());
    for (spec, (name, effect, tag, required)) in specs.iter().zip(expected) {
        assert_eq!(spec.name, name);
        assert_eq!(spec.effect, Some(effect));
        assert_eq!(spec.tags, [tag]);
        let schema: Value = spec.definition.get("inputSchema").unwrap().to().unwrap();
        assert_eq!(schema["required"], required);
        assert_eq!(schema["additionalProperties"], false);
        let properties = schema["properties"].as_object().unwrap();
        assert!(properties.values().all(|property| property["description"].is_string()));
    }
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_by_cause() {
    let files = Fixture::new(&[("file", ""), ("home/toolsets/a", "")]);
    let try_open = |settings| open(&settings).map(drop).map_err(|error| error.to_string());
    let rooted = |path| Settings {
        root: files.root.join(path),
        hidden: vec![files.root.join("home")],
        ..files.settings.clone()
    };
    assert_fails(try_open(rooted("nowhere")), "nowhere does not exist");
    assert_fails(try_open(rooted("file")), "file is not a folder");
    assert_fails(try_open(rooted("home")), "which tools may never reach");
    assert_fails(try_open(rooted("home/toolsets")), "which tools may never reach");

    let absolute = format!("{}/secrets", files.root.display());
    for (glob, cause) in [
        ("[abc", "unclosed character class"),
        ("{a,b", "unclosed alternate group"),
        ("", "it is empty"),
        ("~/.ssh", "write it relative to the root"),
        ("../x", "write it relative to the root"),
        (&absolute, "write it relative to the root"),
    ] {
        let settings = Settings { deny: vec![glob.to_owned()], ..files.settings.clone() };
        assert_fails(try_open(settings), &format!("`{glob}` is not valid: {cause}"));
    }
}

#[tokio::test]
async fn wrong_arguments_are_named() {
    let files = Fixture::new(&[("a", "")]);
    let read = |arguments| files.call("read_file", arguments);
    assert_fails(read(json!({})).await, "missing field `path`");
    assert_fails(read(json!({"path": "a", "limit": 5})).await, "unknown field `limit`");
    assert_fails(read(json!({"path": "a", "offset": -1})).await, "offset: invalid value");
}

#[test]
fn the_manual_names_every_default_deny_glob() {
    let manual = include_str!("../../../../docs/reference/files.md");
    for glob in DEFAULT_DENY {
        assert!(manual.contains(&format!("`{glob}`")), "{glob}");
    }
}
