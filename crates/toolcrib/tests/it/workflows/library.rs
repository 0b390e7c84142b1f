//! `toolcrib::workflows`, beside a running gateway.

use toolcrib::workflows::{ErrorKind, Store, ToolDefinition};

use super::*;

fn definition(json: &Value) -> ToolDefinition {
    ToolDefinition::parse(json.to_string()).unwrap()
}

#[tokio::test]
async fn what_the_library_saves_the_gateway_offers() {
    let (gateway, agent) = alone().await;
    let mut socket = gateway.socket().await;
    let store = Store::new(gateway.sandbox.path(".toolcrib/tools"));
    assert!(store.get_tool_definition("w").unwrap().is_none());
    let saved =
        store.save_tool_definition("w", definition(&script("return { a: 1 }")), None).unwrap();
    assert_eq!(store.get_tool_definition("w").unwrap().unwrap().to_json(), saved.to_json());
    let listed = store.list_tool_definitions().unwrap().remove(0);
    assert_eq!(
        (Some(listed.id), listed.last_modified.unwrap()),
        (saved.id(), saved.last_modified().unwrap())
    );
    socket.event("workflow.changed").await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"a":1}"#);
}

#[test]
fn it_compiles_a_hand_edit_and_refuses_what_would_lose_something() {
    let sandbox = Sandbox::empty();
    let store = Store::new(sandbox.path(".toolcrib/tools"));
    sandbox.write(&file("w"), script("'by hand'").to_string());
    store.save_tool_executable("w").unwrap();
    assert_contains(sandbox.read(".toolcrib/tools/w/tool.js"), "'by hand'");

    let mut keyed = definition(&script_with("", json!({"apiKeys": {"API": "value"}})));
    let refusal = |id, definition, revision| {
        store.save_tool_definition(id, definition, revision).unwrap_err().kind()
    };
    assert_eq!(refusal("w", keyed.clone(), None), ErrorKind::ApiKeys);
    assert_eq!(keyed.take_api_keys()["API"], "value");
    assert_eq!(refusal("w", keyed.clone(), Some("old")), ErrorKind::Conflict);
    assert_eq!(refusal("../w", keyed, None), ErrorKind::InvalidId);
}
