//! The fields of tool nodes, and how they stand to their tools' own.

use serde_json::{Value, json};
use toolcrib_json::Json;
use toolcrib_workflow::Call;

use crate::support::*;

fn catalog(_: &str) -> Json {
    let input = json!({"properties": {"path": {"type": "string"}}, "required": ["path"]});
    let output = json!({"properties": {"path": {"type": "string"}, "size": {"type": "integer"}}});
    json!({"inputSchema": input, "outputSchema": output}).into()
}

async fn outcome(node: Value, arguments: &str) -> Result<String, String> {
    let (program, tools) = (program(&graph(&[node], &[])), Tools::default());
    let outcome = sandbox().run(&program, Call::new(raw(arguments)), &tools).await;
    outcome.map(|output| output.to_string()).map_err(|error| error.message)
}

#[tokio::test]
async fn a_field_may_have_another_name_than_in_its_tool() {
    let mut node = tool("n", "file", "echoed", "t.echo", &json!({}));
    for side in ["inputs", "outputs"] {
        node["data"]["spec"][side][0]["toolField"] = json!("path");
    }
    assert_eq!(all_faults(&graph(&[node.clone()], &[]), |id| Some(catalog(id))), []);
    assert_eq!(outcome(node, r#"{"file":"a"}"#).await.unwrap(), r#"{"echoed":"a"}"#);
}

#[tokio::test]
async fn a_cut_result_fails_only_a_node_that_says_so() {
    let mut node = tool("n", "truncated", "truncated", "t.echo", &json!({}));
    assert!(outcome(node.clone(), r#"{"truncated":true}"#).await.is_ok());
    node["data"]["failIfTruncated"] = json!(true);
    assert!(outcome(node.clone(), r#"{"truncated":false}"#).await.is_ok());
    assert!(outcome(node, r#"{"truncated":true}"#).await.unwrap_err().contains("cut short"));
}

#[test]
fn an_output_that_the_tools_schema_lacks_is_a_warning() {
    let graph =
        graph(&[tool("n", "path", "text data path size:text gone", "t.t", &json!({}))], &[]);
    let found = definition(&graph).warnings(&program(&graph), |id| Some(catalog(id)));
    let messages: Vec<_> = found.iter().map(|warning| warning.message.as_str()).collect();
    assert_eq!(messages, ["t.t gives number here, not text", r#"t.t has no output "gone""#]);
}
