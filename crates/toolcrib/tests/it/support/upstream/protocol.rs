//! What the fake answers. Knows no transport.

use std::sync::Arc;

use serde_json::{Value, json};
use toolcrib_json::{Json, Object};

use super::{Era, Outlet, Server};

pub(super) fn notify(outlet: &Outlet, method: &str, params: &Value) {
    let _ = outlet.send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
}

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

impl Server {
    /// Records `message`, and sends what it leads to through `outlet`.
    pub(super) fn receive(self: &Arc<Self>, message: Json, outlet: Outlet) {
        self.seen.send_modify(|seen| seen.messages.push(message.clone()));
        tokio::spawn(self.clone().answer(message, outlet));
    }

    pub(super) fn announce_to(&self, outlet: Outlet, params: Value) {
        self.listeners.send_modify(|listeners| listeners.push((outlet, params)));
    }

    async fn answer(self: Arc<Self>, message: Json, outlet: Outlet) {
        let (Some(id), Some(method)) = (message.get("id"), message.get("method")) else { return };
        let params = message.get("params").unwrap_or(Json::EMPTY_OBJECT);
        self.script.subscribe().wait_for(|script| !script.silent).await.unwrap();
        let capabilities = json!({"tools": {"listChanged": true}});
        let version = self.era.version();
        let outcome = match (self.era, method.text().unwrap().as_ref()) {
            (Era::Legacy, "initialize") => {
                let info = json!({"name": "fake", "version": "1"});
                Ok(json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}).into())
            }
            (Era::Modern, "server/discover") => {
                Ok(json!({"supportedVersions": [version], "capabilities": capabilities}).into())
            }
            (Era::Modern, "subscriptions/listen") => {
                let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
                let agreed = json!({"_meta": meta, "notifications": {"toolsListChanged": true}});
                notify(&outlet, "notifications/subscriptions/acknowledged", &agreed);
                return self.announce_to(outlet, json!({"_meta": meta}));
            }
            (_, "ping") => Ok(Json::EMPTY_OBJECT),
            (_, "tools/list") => self.list(&params),
            (_, "tools/call") => self.call(&params, &outlet).await,
            _ => Err(error(-32601, "method not found")),
        };
        let response = Object::new().with("jsonrpc", "2.0").with("id", id);
        let response = match outcome {
            Ok(result) => response.with("result", result),
            Err(error) => response.with("error", error),
        };
        let _ = outlet.send(Json::from(response).to_string());
    }

    fn list(&self, params: &Json) -> Result<Json, Value> {
        let script = self.script.borrow();
        let page: usize = params.get("cursor").map_or(1, |it| it.text().unwrap().parse().unwrap());
        if script.failing_page == Some(page) {
            return Err(error(-32603, "this page is broken"));
        }
        let mut pages = script.tools.chunks(script.page_size.unwrap_or(usize::MAX)).skip(page - 1);
        let mut result = Object::new().with("tools", Json::array(pages.next().unwrap_or_default()));
        if pages.next().is_some() {
            result.set("nextCursor", Json::string(&(page + 1).to_string()));
        }
        Ok(result.into())
    }

    async fn call(&self, params: &Json, outlet: &Outlet) -> Result<Json, Value> {
        let name: String = params.get("name").unwrap().to().unwrap();
        let token = params.get("_meta").and_then(|meta| meta.get("progressToken"));
        if let Some((token, message)) = token.zip(self.script.borrow().progress.as_ref()) {
            let progress = json!({"progressToken": token, "progress": 1, "message": message});
            notify(outlet, "notifications/progress", &progress);
        }
        let mut script = self.script.subscribe();
        let script = script.wait_for(|script| !script.held.contains(&name)).await.unwrap();
        if let Some(error) = script.errors.get(&name) {
            return Err(error.clone());
        }
        Ok(script.results.get(&name).cloned().unwrap_or_else(|| {
            let text = format!("{name} {}", params.get("arguments").unwrap_or(Json::NULL));
            json!({"content": [{"type": "text", "text": text}]}).into()
        }))
    }
}
