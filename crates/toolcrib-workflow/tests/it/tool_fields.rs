//! The fields of tool nodes, and how they stand to their tools' own.

use serde_json::{Value, json};
use toolcrib_json::Json;

use crate::support::*;

fn catalog(_: &str) -> Json {
    let input = json!({"properties": {"path": {"type": "string"}}, "required": ["path"]});
    let output = json!({"properties": {"path": {"type": "string"}, "size": {"type": "integer"}}});
    json!({"inputSchema": input, "outputSchema": output}).into()
}

async fn outcome(node: Value, arguments: &str) -> Result<String, String> {
    let outcome = run(&program(&graph(&[node], &[])), arguments).await;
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

#[tokio::test]
async fn a_field_may_have_another_name_than_in_its_code() {
    let text = "console.log(a); const all = input; const r = { out: all.a + a }; return r";
    let mut node = code("n", "console absent?", "twice", text);
    node["data"]["spec"]["inputs"][0]["codeName"] = json!("a");
    node["data"]["spec"]["outputs"][0]["codeName"] = json!("out");
    assert_eq!(program(&graph(&[node.clone()], &[])).warnings, []);
    assert_eq!(outcome(node.clone(), r#"{"console":"x"}"#).await.unwrap(), r#"{"twice":"xx"}"#);

    node["data"]["spec"]["inputs"][1]["name"] = json!("a");
    let faults = all_faults(&graph(&[node], &[]), |_| None);
    assert_eq!(faults[0].message, r#"another input goes by "a" too"#);
}

#[test]
fn an_argument_has_the_shape_of_the_parameter_that_it_is_always_sent_as() {
    let row =
        json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    let (reference, definitions) = (json!({"$ref": "#/$defs/Row"}), json!({"Row": row}));
    let rows = json!({"type": "array", "items": reference});
    let properties = json!({"rows": {"anyOf": [rows, {"type": "null"}]}, "row": reference});
    let stated = json!({"inputSchema": {"properties": properties, "$defs": definitions}});
    let schema = |edges: &[Value]| -> Value {
        let nodes =
            [code("a", "", "n", ""), tool("b", "rows:list row:record", "", "t.t", &json!({}))];
        program(&graph(&nodes, edges))
            .detailed_input_schema(|_| Some(stated.clone().into()))
            .to()
            .unwrap()
    };
    let always = schema(&[]);
    assert_eq!(always["properties"], json!({"rows": rows, "row": row}));
    assert_eq!(always["$defs"], definitions);
    let guarded = schema(&[edge_if("a", "b", "n")]);
    assert_eq!(guarded["properties"]["row"], json!({"type": "object"}));
}
