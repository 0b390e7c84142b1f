//! What the fake answers. Knows no transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use toolcrib_json::{Json, Object};

use super::{Era, Outlet, Server};

fn notify(outlet: &Outlet, method: &str, params: &Value) {
    let _ = outlet.send(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
}

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

impl Server {
    /// Records `message`, and sends what it leads to through `outlet`.
    pub(super) fn receive(self: &Arc<Self>, message: Json, token: Option<String>, outlet: Outlet) {
        self.seen.send_modify(|seen| seen.messages.push(message.clone()));
        tokio::spawn(self.clone().answer(message, token, outlet));
    }

    pub(super) fn announce_to(&self, outlet: Outlet, params: Value) {
        self.listeners.send_modify(|listeners| listeners.push((outlet, params)));
    }

    async fn answer(self: Arc<Self>, message: Json, token: Option<String>, outlet: Outlet) {
        let (Some(id), Some(method)) = (message.get("id"), message.get("method")) else { return };
        let params = message.get("params").unwrap_or(Json::EMPTY_OBJECT);
        self.script.subscribe().wait_for(|script| !script.silent).await.unwrap();
        let (greeting, version) = (self.greeting(), self.era.version());
        let listed =
            |key: &str| self.script.borrow().lists.get(key).map(|it| json!({key: it}).into());
        let unknown = || error(-32601, "method not found");
        let refusal = self.script.borrow().errors.get(&*method.text().unwrap()).cloned();
        let outcome = match (self.era, method.text().unwrap().as_ref()) {
            _ if refusal.is_some() => Err(refusal.unwrap_or_default()),
            (Era::Legacy, "initialize") => {
                let info = json!({"name": "fake", "version": "1"});
                Ok(greeting.with("protocolVersion", version).with("serverInfo", info).into())
            }
            (Era::Modern, "server/discover") => {
                Ok(greeting.with("supportedVersions", json!([version])).into())
            }
            (Era::Modern, "subscriptions/listen") => {
                let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
                let agreed = json!({"_meta": meta, "notifications": params.get("notifications")});
                notify(&outlet, "notifications/subscriptions/acknowledged", &agreed);
                return self.announce_to(outlet, json!({"_meta": meta}));
            }
            (_, "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe") => {
                Ok(Json::EMPTY_OBJECT)
            }
            (_, "prompts/list") => listed("prompts").ok_or_else(unknown),
            (_, "resources/list") => listed("resources").ok_or_else(unknown),
            (_, "resources/templates/list") => listed("resourceTemplates").ok_or_else(unknown),
            (_, "prompts/get" | "resources/read" | "completion/complete") => {
                let mut echo = params.object().unwrap();
                echo.remove("_meta");
                Ok(Object::new().with("echo", echo).with("cacheScope", "public").into())
            }
            (_, "tools/list") => self.list(&params, token),
            (_, "tools/call") if params.get("name") == Some("job".into()) => {
                self.create_task(&params)
            }
            (_, method) if method.starts_with("tasks/") => {
                Ok(self.about_task(method, &outlet).await)
            }
            (_, "tools/call") => self.call(&params, &outlet).await,
            _ => Err(unknown()),
        };
        let response = Object::new().with("jsonrpc", "2.0").with("id", id);
        let response = match outcome {
            Ok(result) => response.with("result", result),
            Err(error) => response.with("error", error),
        };
        let _ = outlet.send(Json::from(response).to_string());
    }

    fn greeting(&self) -> Object {
        let script = self.script.borrow();
        let mut capabilities = json!({"tools": {"listChanged": true}, "logging": {}});
        if !script.lists.is_empty() {
            capabilities["prompts"] = json!({"listChanged": true});
            capabilities["resources"] = json!({"listChanged": true, "subscribe": true});
            capabilities["completions"] = json!({});
        }
        if self.era == Era::Legacy
            && script.tools.iter().any(|tool| tool.get("execution").is_some())
        {
            capabilities["tasks"] = json!({"cancel": {}, "requests": {"tools": {"call": {}}}});
        }
        Object::new()
            .with("capabilities", capabilities)
            .with("instructions", json!(script.instructions))
    }

    pub(super) async fn response_to(&self, id: &str) -> Json {
        let is_it = |it: &&Json| it.get("id") == Some(id.into()) && it.get("method").is_none();
        let mut seen = self.seen.subscribe();
        let seen = seen.wait_for(|seen| seen.messages.iter().any(|it| is_it(&it))).await.unwrap();
        seen.messages.iter().find(is_it).unwrap().clone()
    }

    pub(super) async fn ask(&self, mut question: Value, params: &Json, outlet: &Outlet) -> Json {
        static ASKED: AtomicUsize = AtomicUsize::new(0);
        let heard = match (self.era, params.get("inputResponses")) {
            (Era::Legacy, _) => {
                let id = format!("question-{}", ASKED.fetch_add(1, Ordering::Relaxed));
                (question["jsonrpc"], question["id"]) = (json!("2.0"), json!(id));
                let _ = outlet.send(question.to_string());
                let response = self.response_to(&id).await;
                response.get("result").unwrap_or(response)
            }
            (Era::Modern, Some(responses)) if params.get("requestState") == Some("a.b".into()) => {
                responses.get("q").unwrap()
            }
            (Era::Modern, _) => {
                let requests = json!({"q": question});
                return json!({"resultType": "input_required", "inputRequests": requests, "requestState": "a.b"}).into();
            }
        };
        json!({"content": [{"type": "text", "text": heard.as_str()}]}).into()
    }

    fn list(&self, params: &Json, token: Option<String>) -> Result<Json, Value> {
        let script = self.script.borrow();
        let page: usize = params.get("cursor").map_or(1, |it| it.text().unwrap().parse().unwrap());
        if script.failing_page == Some(page) {
            return Err(error(-32603, "this page is broken"));
        }
        let tools = token.and_then(|it| script.tools_by_token.get(&it)).unwrap_or(&script.tools);
        let mut pages = tools.chunks(script.page_size.unwrap_or(usize::MAX)).skip(page - 1);
        let mut result = Object::new().with("tools", Json::array(pages.next().unwrap_or_default()));
        if pages.next().is_some() {
            result.set("nextCursor", Json::string(&(page + 1).to_string()));
        } else if script.lists_in_a_circle {
            result.set("nextCursor", "1");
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
        for level in ["debug", "warning"] {
            if let Some(data) = &self.script.borrow().log {
                notify(outlet, "notifications/message", &json!({"level": level, "data": data}));
            }
        }
        let question = self.script.borrow().question.clone();
        if let Some(question) = question.filter(|_| name == "ask") {
            return Ok(self.ask(question, params, outlet).await);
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
