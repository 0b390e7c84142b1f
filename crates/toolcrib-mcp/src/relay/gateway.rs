//! Sends one of the client's messages to the gateway, with the headers that its era requires.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolcrib_http::Delivery;
use toolcrib_json::{Json, Object};

use super::Output;
use super::route::{Route, WhenDown};
use crate::headers::HeaderList;
use crate::message::{self, Message, same_id};
use crate::mirror::Mirror;
use crate::protocol::{meta, meta_of};
use crate::wire::{ErrorResponse, MessageStream, SendError};
use crate::{RpcError, headers, method};

/// The most tools whose `x-mcp-header` annotations are remembered.
const MAX_MIRRORS: usize = 10_000;
/// How long ending the session may delay the exit.
const END_SESSION_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Request {
    pub(super) id: Json,
    pub(super) method: String,
    pub(super) params: Object,
    pub(super) line: Bytes,
}

pub(super) struct Gateway {
    route: Route,
    /// The session and version headers of a legacy client.
    session: Mutex<HeaderList>,
    mirrors: Mutex<HashMap<String, Mirror>>,
    /// A legacy client's subscriptions by URI, and under `None` its log level. The gateway holds
    /// them in memory, and bounds them.
    replayed: Mutex<HashMap<Option<String>, Bytes>>,
    /// The ids of the gateway's input requests that the client has yet to answer, until its input
    /// ends.
    input_requests: Mutex<Option<Vec<Json>>>,
    /// Signalled when the gateway has taken a request.
    pub(super) reached: Notify,
    has_been_reached: AtomicBool,
}

impl Gateway {
    pub(super) fn new(route: Route) -> Self {
        Self {
            route,
            session: Mutex::default(),
            mirrors: Mutex::default(),
            replayed: Mutex::default(),
            input_requests: Mutex::new(Some(Vec::new())),
            reached: Notify::new(),
            has_been_reached: AtomicBool::new(false),
        }
    }

    pub(super) fn has_session(&self) -> bool {
        self.session.lock().has(&headers::SESSION)
    }

    /// Passes on all that the gateway sends about `request`, up to its answer.
    pub(super) async fn relay(&self, request: &Request, output: &Output) -> Result<(), RpcError> {
        let mut replies = match self.post(WhenDown::Wait, request).await {
            // A stdio client may call a tool that it has not listed through this relay.
            Err(error) if error.code == RpcError::HEADER_MISMATCH => {
                self.fetch_mirrors(request).await?;
                self.post(WhenDown::Wait, request).await?
            }
            response => response?,
        };
        self.has_been_reached.store(true, Ordering::Relaxed);
        self.reached.notify_waiters();
        while let Some(text) = replies.next().await.map_err(interrupted)? {
            let Some(messages) = Message::read_all(text.clone()) else { continue };
            let outcome = messages.iter().find_map(|message| match message {
                Message::Response { outcome, .. } => Some(outcome),
                _ => None,
            });
            match (request.method.as_str(), outcome) {
                (method::INITIALIZE, Some(Ok(result))) => {
                    self.record_session(&replies.head.headers, result);
                }
                (method::LIST_TOOLS, Some(Ok(result))) => self.record_mirrors(result),
                (method::SUBSCRIBE | method::UNSUBSCRIBE | method::SET_LOG_LEVEL, Some(Ok(_))) => {
                    self.record_for_replay(request);
                }
                _ => {}
            }
            if let [Message::Request { id, .. }] = messages.as_slice() {
                let is_awaited =
                    self.input_requests.lock().as_mut().map(|open| open.push(id.clone()));
                if is_awaited.is_none() {
                    self.decline(id).await;
                }
            }
            let _ = output.send(text).await;
            if outcome.is_some() {
                replies.release();
                return Ok(());
            }
        }
        Err(interrupted("the reply ended without an answer"))
    }

    pub(super) async fn post(
        &self,
        when_down: WhenDown,
        request: &Request,
    ) -> Result<MessageStream, RpcError> {
        let line = request.line.clone();
        let version =
            meta_of(&request.params).text(meta::VERSION).and_then(|name| headers::encode(&name));
        let headers = match version {
            Some(version) => self.modern_headers(request, version),
            None if request.method == method::INITIALIZE => HeaderList::default(),
            None => return self.send_in_session(when_down, Method::POST, line).await,
        };
        self.send(when_down, Method::POST, &headers, line).await
    }

    fn modern_headers(&self, request: &Request, version: HeaderValue) -> HeaderList {
        let Request { method, params, .. } = request;
        let mut headers = HeaderList::default();
        if method == method::CALL_TOOL
            && let Some((name, arguments)) = params.text("name").zip(params.get("arguments"))
            && let Some(mirror) = self.mirrors.lock().get(&*name)
        {
            headers = mirror.headers(arguments);
        }
        headers::add_routing(&mut headers, method, params);
        headers.add(headers::VERSION, Some(version));
        headers
    }

    async fn send(
        &self,
        when_down: WhenDown,
        method: Method,
        headers: &HeaderList,
        body: Bytes,
    ) -> Result<MessageStream, RpcError> {
        let sent = self.route.send(when_down, method, headers, body).await;
        sent.map_err(unreachable)?.map_err(refused)
    }

    pub(super) async fn send_in_session(
        &self,
        when_down: WhenDown,
        method: Method,
        body: Bytes,
    ) -> Result<MessageStream, RpcError> {
        let mut headers = self.session.lock().clone();
        let sent = self.route.send(when_down, method.clone(), &headers, body.clone()).await;
        match sent.map_err(unreachable)? {
            // A stdio client cannot be asked to initialize again, and the gateway also serves
            // without a session.
            Err(rejected) if rejected.is_about_session() && headers.has(&headers::SESSION) => {
                headers.remove(&headers::SESSION);
                self.session.lock().remove(&headers::SESSION);
                self.send(when_down, method, &headers, body).await
            }
            response => response.map_err(refused),
        }
    }

    pub(super) fn answered(&self, id: &Json) {
        if let Some(open) = &mut *self.input_requests.lock() {
            open.retain(|asked| !same_id(asked, id));
        }
    }

    /// Fails the open input requests once the client's input has ended, so that its calls do not
    /// wait for answers.
    pub(super) async fn decline_input_requests(&self) {
        let open = self.input_requests.lock().take();
        for id in open.unwrap_or_default() {
            self.decline(&id).await;
        }
    }

    async fn decline(&self, id: &Json) {
        let failure = message::failure(id, &RpcError::internal("the client has gone"));
        let _ = self.send_in_session(WhenDown::Fail, Method::POST, failure).await;
    }

    pub(super) async fn end_session(&self) {
        if self.has_been_reached.load(Ordering::Relaxed) {
            let ending = self.send_in_session(WhenDown::Fail, Method::DELETE, Bytes::new());
            let _ = tokio::time::timeout(END_SESSION_TIMEOUT, ending).await;
        }
    }

    fn record_session(&self, head: &HeaderMap, result: &Json) {
        let version =
            result.get("protocolVersion").and_then(|version| headers::encode(&version.text()?));
        let mut session = self.session.lock();
        *session = HeaderList::default();
        self.replayed.lock().clear();
        session.add(headers::VERSION, version);
        session.add(headers::SESSION, head.get(headers::SESSION).cloned());
    }

    fn record_for_replay(&self, Request { method, params, line, .. }: &Request) {
        let mut replayed = self.replayed.lock();
        let uri = params.text("uri").map(Into::into);
        if method == method::UNSUBSCRIBE {
            replayed.remove(&uri);
        } else {
            replayed.insert(uri, line.clone());
        }
    }

    /// Sends the session's subscriptions and log level again, since the gateway may have restarted.
    pub(super) async fn replay(&self) {
        let replayed: Vec<Bytes> = self.replayed.lock().values().cloned().collect();
        let repeat = |line| self.send_in_session(WhenDown::Fail, Method::POST, line);
        futures_util::future::join_all(replayed.into_iter().map(repeat)).await;
    }

    fn record_mirrors(&self, page: &Json) {
        let mut mirrors = self.mirrors.lock();
        for tool in page.get("tools").and_then(|tools| tools.items()).into_iter().flatten() {
            let Some(name) = tool.get("name").and_then(|name| name.to().ok()) else { continue };
            mirrors.remove(&name);
            let mirror = Mirror::of(&tool).unwrap_or_default();
            if !mirror.is_empty() && mirrors.len() < MAX_MIRRORS {
                mirrors.insert(name, mirror);
            }
        }
    }

    /// Lists the tools as the sender of `call` would.
    async fn fetch_mirrors(&self, call: &Request) -> Result<(), RpcError> {
        let params = Object::new().with("_meta", meta_of(&call.params));
        let line = message::request(0, method::LIST_TOOLS, &params);
        let list = Request { id: Json::of(&0), method: method::LIST_TOOLS.into(), params, line };
        let mut replies = self.post(WhenDown::Wait, &list).await?;
        while let Some(text) = replies.next().await.map_err(interrupted)? {
            if let Some([Message::Response { outcome: Ok(page), .. }]) =
                Message::read_all(text).as_deref()
            {
                self.record_mirrors(page);
            }
        }
        Ok(())
    }
}

fn unreachable(SendError { cause, delivery, is_untrusted }: SendError) -> RpcError {
    if delivery == Delivery::PossiblyRan {
        return interrupted(cause);
    }
    let hint = if is_untrusted {
        "use a name that is on its certificate, and give a private authority's in SSL_CERT_FILE"
    } else {
        "start it with `toolcrib serve`"
    };
    RpcError::internal(format!("the toolcrib gateway is not reachable ({cause}); {hint}"))
}

pub(super) fn interrupted(cause: impl std::fmt::Display) -> RpcError {
    RpcError::internal(format!(
        "the toolcrib gateway did not answer ({cause}); the request may have run. \
         If the gateway has stopped, start it with `toolcrib serve`"
    ))
}

fn refused(rejected: ErrorResponse) -> RpcError {
    if rejected.status == StatusCode::UNAUTHORIZED {
        return RpcError::internal(
            "the toolcrib gateway refused the token (HTTP 401); check TOOLCRIB_TOKEN",
        );
    }
    match rejected.error {
        Some((_, error)) => error,
        None => RpcError::internal(format!("the toolcrib gateway answered {rejected}")),
    }
}
