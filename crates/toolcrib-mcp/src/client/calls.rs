//! Makes a request for a client, and forwards the upstream's input requests to that client.

use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{TryFutureExt, TryStreamExt};
use toolcrib_json::{Json, Kind, Object};

use super::connection::Call;
use super::request::Recipient;
use super::{Input, RequestError, Upstream};
use crate::mirror::Mirror;
use crate::protocol::{INPUT_REQUIRED, meta};
use crate::{Backchannel, Capabilities, Era, ListKind, RpcError, method};

/// How often a modern upstream may answer one request with `input_required`.
const MAX_ROUNDS: usize = 100;
/// The pause after a round that asked nothing.
const ROUND_INTERVAL: Duration = Duration::from_millis(100);

/// The client that a request is made for. By default there is none, so nobody is notified or asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requester<'a> {
    /// The `_meta` of its request. All but the protocol's own keys is passed on.
    pub meta: Option<&'a Json>,
    /// Receives logs and input requests, and progress under the token in `meta`.
    pub backchannel: Option<&'a Backchannel>,
    /// Set for a modern client, which receives a modern upstream's `input_required` and repeats the
    /// request itself. So nothing waits in this process meanwhile.
    pub input: Option<&'a Input>,
}

#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    /// The upstream's own name for the tool.
    pub name: &'a str,
    /// An object, sent as it is.
    pub arguments: &'a Json,
    /// The tool as it was listed, which says what arguments are repeated in headers.
    pub definition: &'a Json,
    pub requester: Requester<'a>,
}

impl Upstream {
    /// The tool's result, as the upstream wrote it. Dropping the future cancels the call.
    pub async fn call_tool(&self, tool: ToolCall<'_>) -> Result<Json, RequestError> {
        let mut params =
            Object::new().with("name", tool.name).with("arguments", tool.arguments.clone());
        let takes_task = self.runs_as_task(tool.definition, tool.requester.capabilities());
        if takes_task && self.version().era() == Era::Legacy {
            params.set("task", Json::EMPTY_OBJECT);
        }
        let headers = self.mirror(tool.definition).unwrap_or_default().headers(tool.arguments);
        let call = Call { headers, takes_task, ..Call::new(method::CALL_TOOL, params) };
        self.run_rounds(call, tool.requester).await.map_err(|error| match error {
            RequestError::Rpc(error) if error.code == RpcError::HEADER_MISMATCH => {
                // The definition is out of date. The caller's own headers are not at fault.
                self.connection.inbound.observer.list_changed(ListKind::Tools);
                RpcError::internal(format!("the server refused the call: {error}")).into()
            }
            error => error,
        })
    }

    /// Like [`call_tool`](Self::call_tool), for a prompt, a resource or a completion.
    pub async fn request(
        &self,
        method: &'static str,
        params: Object,
        requester: Requester<'_>,
    ) -> Result<Json, RequestError> {
        self.run_rounds(Call::new(method, params), requester).await
    }

    pub(super) fn mirror(&self, tool: &Json) -> Result<Mirror, String> {
        if self.connection.mirrors(self.version()) {
            Mirror::of(tool)
        } else {
            Ok(Mirror::default())
        }
    }

    async fn run_rounds(&self, call: Call, requester: Requester<'_>) -> Result<Json, RequestError> {
        let mut call = requester.attach_to(call);
        match (self.version().era(), requester.backchannel.and_then(Backchannel::log_level)) {
            (Era::Modern, _) => {
                requester.input.cloned().unwrap_or_default().put_into(&mut call.params);
            }
            (Era::Legacy, Some(level)) if self.offers("logging") => {
                Box::pin(self.connection.lower_log_level(level)).await;
            }
            (Era::Legacy, _) => {}
        }
        if self.connection.declared.contains(Capabilities::ROOTS) {
            Box::pin(self.connection.await_roots()).await;
        }
        for round in 0..MAX_ROUNDS {
            let result = match self.exchange(&call).await {
                Err(RequestError::Transport { cause, .. }) if round > 0 => {
                    return Err(RequestError::possibly_ran(cause));
                }
                // It was refused unread.
                Err(RequestError::Rpc(error))
                    if Capabilities::required_by(&error).contains(Capabilities::TASKS)
                        && !call.takes_task =>
                {
                    call.takes_task = true;
                    continue;
                }
                Err(RequestError::Rpc(error)) => return Ok(requester.url_elicitations(error)?),
                outcome => outcome?,
            };
            if result.kind() != Kind::Object {
                return Err(RequestError::possibly_ran("the result is not an object"));
            }
            let result_type = result.get("resultType");
            let task = match result_type.as_ref().and_then(Json::text).as_deref() {
                Some("task") => Some(result),
                Some(INPUT_REQUIRED) => {
                    match Box::pin(requester.answer(&result)).await? {
                        Some(input) => input.put_into(&mut call.params),
                        None => return Ok(result),
                    }
                    None
                }
                _ => match call.takes_task.then(|| result.get("task")).flatten() {
                    None => return Ok(result),
                    task => task,
                },
            };
            if let Some(task) = task {
                return Box::pin(self.await_task(task, call.recipient.as_ref())).await;
            }
        }
        Err(RequestError::possibly_ran(format!("the call is unfinished after {MAX_ROUNDS} rounds")))
    }
}

impl Requester<'_> {
    fn attach_to(self, mut call: Call) -> Call {
        let mut meta = self.meta.and_then(Json::object).unwrap_or_default();
        let progress_token =
            meta.remove(meta::PROGRESS_TOKEN).filter(|token| token.kind() != Kind::Null);
        meta.remove_prefixed(meta::ENVELOPE_PREFIX);
        crate::headers::add_trace(&mut call.headers, &meta);
        let recipient = self
            .backchannel
            .map(|client| Recipient { backchannel: client.clone(), progress_token });
        Call { meta, recipient, ..call }
    }

    fn capabilities(self) -> Capabilities {
        self.backchannel.map_or(Capabilities::empty(), Backchannel::capabilities)
    }

    /// The input for the round after `result`. `None` if the client sends it in a request of its
    /// own.
    pub(super) async fn answer(self, result: &Json) -> Result<Option<Input>, RpcError> {
        let state = result.get("requestState").filter(|state| state.kind() != Kind::Null);
        let requests =
            result.get("inputRequests").and_then(|requests| requests.object()).unwrap_or_default();
        let mut to_ask = Vec::new();
        for (key, request) in requests.iter() {
            let method: String =
                request.get("method").and_then(|name| name.to().ok()).unwrap_or_default();
            let params = request.get("params").unwrap_or(Json::EMPTY_OBJECT);
            if Capabilities::needed_for(&method, &params).is_none() {
                return Err(RpcError::internal(format!("the server asked for `{method:.100}`")));
            }
            self.capabilities().admit(&method, &params)?;
            to_ask.push((key, method, params));
        }
        let Some(backchannel) = self.backchannel.filter(|_| !to_ask.is_empty()) else {
            let state = state
                .ok_or_else(|| RpcError::internal("the server wants input, and names none"))?;
            tokio::time::sleep(ROUND_INTERVAL).await;
            return Ok(Some(Input { state: Some(state), responses: None }));
        };
        if self.input.is_some() {
            return Ok(None);
        }
        // Unordered, so that a failure does not wait for earlier answers.
        let mut asked = FuturesUnordered::new();
        for (key, method, params) in &to_ask {
            asked.push(backchannel.ask(method, params.clone()).map_ok(move |answer| (key, answer)));
        }
        let unanswered = |error: RpcError| {
            RpcError::internal(format!("the server's question went unanswered: {}", error.message))
        };
        let mut responses = Object::new();
        while let Some((key, answer)) = asked.try_next().await.map_err(unanswered)? {
            responses.set(key.to_string(), answer);
        }
        Ok(Some(Input { state, responses: Some(responses.into()) }))
    }

    /// Turns a legacy server's "URL elicitation required" error into `input_required`.
    fn url_elicitations(self, error: RpcError) -> Result<Json, RpcError> {
        let can_elicit = self.input.is_some_and(|input| !input.has_refusal())
            && self.capabilities().contains(Capabilities::URL)
            && error.code == RpcError::URL_ELICITATION_REQUIRED;
        let data = error.data.as_ref().filter(|_| can_elicit);
        let links = data.and_then(|data| data.get("elicitations")?.items());
        let mut requests = Object::new();
        for (number, link) in (1..).zip(links.filter(|links| !links.is_empty()).ok_or(error)?) {
            let mut params = link.object().unwrap_or_default().with("mode", "url");
            params.remove("elicitationId");
            let request = Object::new().with("method", method::ELICIT).with("params", params);
            requests.set(format!("link-{number}"), request);
        }
        Ok(Object::new().with("resultType", INPUT_REQUIRED).with("inputRequests", requests).into())
    }
}
