//! Short ways to write graphs and to run them.

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use toolcrib_json::Json;
use toolcrib_workflow::{Call, Definition, Fault, Host, Program, RunError, Sandbox};

pub(crate) const WORKER: &str = env!("CARGO_BIN_EXE_toolcrib-workflow-worker");

pub(crate) fn sandbox() -> Sandbox {
    Sandbox::new(WORKER, Vec::new())
}

pub(crate) fn raw(text: &str) -> Json {
    Json::parse(text.to_owned()).unwrap()
}

/// Fields from `name:type name:list:item optional?:type`.
fn fields(list: &str) -> Vec<Value> {
    let field = |written: &str| {
        let mut parts = written.split(':');
        let name = parts.next().unwrap();
        json!({"name": name.trim_end_matches('?'), "optional": name.ends_with('?'),
            "type": parts.next(), "itemType": parts.next()})
    };
    list.split_whitespace().map(field).collect()
}

pub(crate) fn code(id: &str, inputs: &str, outputs: &str, code: &str) -> Value {
    let spec = json!({"inputs": fields(inputs), "outputs": fields(outputs)});
    json!({"id": id, "type": "code", "data": {"code": code, "spec": spec}})
}

pub(crate) fn blank(id: &str) -> Value {
    code(id, "", "", "")
}

pub(crate) fn tool(id: &str, inputs: &str, outputs: &str, tool: &str, fixed: &Value) -> Value {
    let spec = json!({"inputs": fields(inputs), "outputs": fields(outputs)});
    json!({"id": id, "type": "tool", "data": {"tool": tool, "arguments": fixed, "spec": spec}})
}

pub(crate) fn edge(source: &str, target: &str) -> Value {
    edge_with(source, target, &json!({}))
}

pub(crate) fn edge_with(source: &str, target: &str, data: &Value) -> Value {
    json!({"id": format!("{source}-{target}"), "source": source, "target": target, "data": data})
}

pub(crate) fn edge_if(source: &str, target: &str, condition: &str) -> Value {
    edge_with(source, target, &json!({"condition": condition}))
}

pub(crate) fn graph(nodes: &[Value], edges: &[Value]) -> Value {
    json!({"name": "Test", "nodes": nodes, "edges": edges})
}

pub(crate) fn definition(graph: &Value) -> Definition {
    Definition::parse(graph.to_string().as_bytes()).unwrap()
}

pub(crate) fn all_faults(graph: &Value, catalog: impl Fn(&str) -> Option<Json>) -> Vec<Fault> {
    let definition = definition(graph);
    definition.check(definition.compile().err().unwrap_or_default(), catalog, |_| false)
}

pub(crate) fn program(graph: &Value) -> Program {
    definition(graph).compile().unwrap()
}

/// One node `n` without fields, in a workflow with the top-level keys of `more`.
pub(crate) fn script(text: &str, more: &Value) -> Program {
    let mut graph = graph(&[code("n", "", "", text)], &[]);
    graph.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    program(&graph)
}

pub(crate) fn plain_script(text: &str) -> Program {
    script(text, &json!({}))
}

pub(crate) fn no_arguments() -> Call {
    Call::new(Json::EMPTY_OBJECT)
}

pub(crate) async fn run(program: &Program, arguments: &str) -> Result<Json, RunError> {
    sandbox().run(program, Call::new(raw(arguments)), &Tools::default()).await
}

pub(crate) async fn output_of(program: &Program, arguments: &str) -> String {
    run(program, arguments).await.unwrap().to_string()
}

pub(crate) async fn error_of(program: &Program, arguments: &str) -> RunError {
    run(program, arguments).await.unwrap_err()
}

/// Records calls. Answers with the result given for the tool, or else echoes the arguments.
#[derive(Default)]
pub(crate) struct Tools {
    pub results: Vec<(&'static str, Json)>,
    pub calls: Mutex<Vec<String>>,
}

impl Tools {
    pub(crate) fn giving(tool: &'static str, result: Json) -> Self {
        Self { results: vec![(tool, result)], ..Self::default() }
    }
}

impl Host for Tools {
    async fn call(&self, tool: &str, arguments: Json) -> Result<Json, String> {
        self.calls.lock().push(format!("{tool} {arguments}"));
        match self.results.iter().find(|(id, _)| *id == tool) {
            Some((_, result)) => Ok(result.clone()),
            None if tool == "t.blocked" => Err("a rule blocks it".into()),
            None => Ok(raw(&format!(r#"{{"content":[],"structuredContent":{arguments}}}"#))),
        }
    }
}

pub(crate) fn text_result(text: &str) -> Json {
    json!({"content": [{"type": "text", "text": text}]}).into()
}

/// Counts its calls, and answers none.
#[derive(Default)]
pub(crate) struct Stalled(pub watch::Sender<usize>);

impl Stalled {
    pub(crate) async fn called(&self, times: usize) {
        self.0.subscribe().wait_for(|calls| *calls == times).await.unwrap();
    }
}

impl Host for Stalled {
    async fn call(&self, _: &str, _: Json) -> Result<Json, String> {
        self.0.send_modify(|calls| *calls += 1);
        std::future::pending().await
    }
}
