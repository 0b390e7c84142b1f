use serde_json::json;
use toolcrib_workflow::{Definition, FormatError};

use crate::support::*;

pub(crate) const EXISTING: &str = r#"{
  "id": "double",
  "name": "Double",
  "future": 123456789012345678901234567890,
  "nodes": [
    {
      "id": "1",
      "type": "code",
      "position": {
        "x": 1.50,
        "y": 9007199254740993
      },
      "selected": true,
      "data": {
        "title": "Twice",
        "code": "const result = { twice: n * 2 };",
        "isRunning": false,
        "spec": {
          "inputs": [
            {
              "name": "n",
              "type": "number"
            }
          ],
          "process": [],
          "outputs": []
        }
      }
    }
  ],
  "edges": [],
  "apiKeys": {}
}"#;

fn parse(text: &str) -> Result<Definition, FormatError> {
    Definition::parse(text.as_bytes())
}

#[tokio::test]
async fn an_existing_file_round_trips_and_runs() {
    let definition = parse(EXISTING).unwrap();
    assert_eq!(definition.json().as_str(), EXISTING);
    assert_eq!(output_of(&definition.compile().unwrap(), r#"{"n":21}"#).await, r#"{"twice":42}"#);
}

#[test]
fn windows_spellings_read_as_clean() {
    let windows = format!("\u{feff}{}", EXISTING.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        assert_eq!(Definition::parse(bytes).unwrap().json().as_str(), EXISTING);
    }
}

#[test]
fn what_is_not_a_definition_says_why() {
    let deep = format!(r#"{{"x":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (text, cause) in [
        ("{\n\"name\": }", "line 2"),
        ("[]", "must be a JSON object"),
        (r#"{"name":"a"}"#, "missing field `nodes`"),
        (r#"{"name":"a","nodes":[{"id":1}]}"#, "nodes[0].id"),
        (r#"{"name":"a","name":"b","nodes":[]}"#, "is repeated"),
        (r#"{"version":"1"}"#, "whole number"),
        (r#"{"version":2,"nodes":"otherwise"}"#, "version 2"),
        (&deep, "nested"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = Definition::parse(b"{\n\"name\":\"caf\xe9\"}").unwrap_err();
    assert!(error.to_string().contains("line 2 is not UTF-8"), "{error}");
}

#[test]
fn the_digest_follows_behaviour_and_the_revision_every_edit() {
    let before = parse(EXISTING).unwrap();
    for (old, new, matters) in [
        ("1.50", "7", false),
        ("\"selected\": true", "\"selected\": false", false),
        ("\"id\": \"double\"", "\"lastModified\": \"now\"", false),
        ("n * 2", "n * 3", true),
        ("\"number\"", "\"text\"", true),
        ("\"edges\"", "\"hosts\": [\"a.example\"], \"edges\"", true),
        ("\"edges\"", "\"limits\": {\"fetches\": 1}, \"edges\"", true),
    ] {
        let after = parse(&EXISTING.replace(old, new)).unwrap();
        assert_eq!(after.digest() != before.digest(), matters, "{new}");
        assert_eq!(after.compile().unwrap().code != before.compile().unwrap().code, matters);
        assert_ne!(after.revision(), before.revision());
    }
}

#[test]
fn api_keys_become_declared_secrets_and_show_nowhere() {
    let mut graph = graph(&[blank("n")], &[]);
    graph["apiKeys"] = json!({"TOKEN": "hunter2-hunter2", "UNUSED": ""});
    let mut definition = definition(&graph);
    let program = definition.compile().unwrap();
    assert!(!format!("{definition:?} {} {program:?}", definition.json()).contains("hunter2"));
    assert_eq!(Vec::from_iter(&program.declared.secrets), ["TOKEN"]);
    assert_eq!(definition.take_api_keys().0, [("TOKEN".into(), "hunter2-hunter2".into())].into());

    graph["apiKeys"] = json!("hunter2-hunter2");
    let error = parse(&graph.to_string()).unwrap_err();
    assert_eq!(error.to_string(), "`apiKeys` must map names to strings");
}
