//! The fake's one task, in the form of its era.

use serde_json::{Value, json};
use toolcrib_json::Json;

use super::{Era, Outlet, Server};
use crate::support::value;

fn task(status: &str) -> Value {
    json!({"taskId": "theirs", "status": status, "statusMessage": "Digging", "pollInterval": 50, "pollIntervalMs": 50})
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

impl Server {
    pub(super) fn create_task(&self, params: &Json) -> Result<Json, Value> {
        let params = value(params.as_str());
        let needed = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
        let declared = &params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"];
        match self.era {
            Era::Legacy if params["task"].is_object() => {
                Ok(json!({"task": task("working")}).into())
            }
            Era::Legacy => Err(json!({"code": -32601, "message": "it runs only as a task"})),
            Era::Modern if declared["io.modelcontextprotocol/tasks"].is_object() => {
                let mut created = task("working");
                created["resultType"] = json!("task");
                Ok(created.into())
            }
            Era::Modern => Err(
                json!({"code": -32021, "message": "no", "data": {"requiredCapabilities": needed}}),
            ),
        }
    }

    /// The task asks the script's question, if there is one, and then ends with the answer.
    pub(super) async fn about_task(&self, method: &str, outlet: &Outlet) -> Json {
        let question = self.script.borrow().question.clone();
        let answer = self.seen.borrow().params("tasks/update").pop();
        let answer = answer.map(|update| value(update.as_str())["inputResponses"]["q"].to_string());
        let is_held = self.script.borrow().held.contains("job");
        match (method, question) {
            ("tasks/get", _) if is_held => task("working").into(),
            ("tasks/get", Some(question)) if answer.is_none() => {
                let mut asking = task("input_required");
                asking["inputRequests"] = json!({"q": question});
                asking.into()
            }
            ("tasks/get", _) => {
                let mut completed = task("completed");
                completed["result"] = text(answer.as_deref().unwrap_or("done"));
                completed.into()
            }
            ("tasks/result", Some(question)) => {
                self.ask(question, &Json::EMPTY_OBJECT, outlet).await
            }
            ("tasks/result", None) => {
                let mut result = text("done");
                result["_meta"] =
                    json!({"io.modelcontextprotocol/related-task": {"taskId": "theirs"}});
                result.into()
            }
            _ => Json::EMPTY_OBJECT,
        }
    }
}
