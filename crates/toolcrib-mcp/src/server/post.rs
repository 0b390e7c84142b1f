//! Routes the messages of a POST: the protocol's own are answered here, the rest by the service.

use std::sync::Arc;

use futures_util::future::join_all;
use http::{HeaderMap, HeaderValue, StatusCode};
use toolcrib_json::{Json, Object};

use super::answer::Answer;
use super::exchange::{self, Outbox, Work};
use super::listener::{Audience, Changes};
use super::response::{self, Rejection, Response};
use super::session::SessionId;
use super::{ClientCapabilities, Description, Endpoint, ParamHeaders, Reply, Request};
use super::{Service, Session, admission};
use crate::message::{self, Invalid, Message};
use crate::protocol::method;
use crate::{Era, ListKind, Notifier, RpcError, Version, headers};

/// The most messages in a batch.
const MAX_BATCH: usize = 64;

/// What the messages of one POST share.
struct Context<S: Service> {
    endpoint: Endpoint<S>,
    caller: S::Caller,
    headers: HeaderMap,
    version: Version,
    session: Option<Arc<Session>>,
    outbox: Arc<Outbox>,
}

impl<S: Service> Endpoint<S> {
    pub(super) async fn post(
        &self,
        caller: S::Caller,
        headers: HeaderMap,
        body: Json,
    ) -> Result<Response, Rejection> {
        if let Some(items) = body.items() {
            let stated = admission::header_version(&headers)?;
            return self.context(caller, headers, stated)?.batch(&items).await;
        }
        let message = Message::read(&body)?;
        let Message::Request { id, method, params } = &message else {
            let stated = admission::header_version(&headers)?;
            self.context(caller, headers, stated)?.take_note(&message);
            return Ok(response::empty(StatusCode::ACCEPTED));
        };
        let stated = admission::request_version(&headers, method, params)
            .map_err(|error| Invalid { id: id.clone(), error })?;
        let answering = |rejection: Rejection| rejection.answering(id);
        match (stated.map_or(Era::Legacy, Version::era), method.as_str()) {
            (Era::Legacy, method::INITIALIZE) => {
                self.initialize(&caller, id, params).map_err(answering)
            }
            (Era::Modern, method::LISTEN) => self.subscribe(&caller, id, params).map_err(answering),
            _ => {
                let context = self.context(caller, headers, stated).map_err(answering)?;
                Ok(context.respond(|context| async move { context.answer(message).await }).await)
            }
        }
    }

    fn context(
        &self,
        caller: S::Caller,
        headers: HeaderMap,
        stated: Option<Version>,
    ) -> Result<Context<S>, Rejection> {
        let session = match stated.map(Version::era) {
            Some(Era::Modern) => None,
            Some(Era::Legacy) | None => self.session(&caller, &headers)?,
        };
        // The version header came with the revision after this one.
        let unstated = Version::V2025_03_26;
        let version = session.as_deref().map(Session::version).or(stated).unwrap_or(unstated);
        let endpoint = self.clone();
        Ok(Context { endpoint, caller, headers, version, session, outbox: Arc::default() })
    }

    fn initialize(
        &self,
        caller: &S::Caller,
        id: &Json,
        params: &Object,
    ) -> Result<Response, Rejection> {
        let wanted = params
            .text("protocolVersion")
            .ok_or_else(|| RpcError::invalid_params("`protocolVersion` must be a string"))?;
        let version = Version::parse(&wanted)
            .map_or(Version::LATEST_LEGACY, |wanted| wanted.min(Version::LATEST_LEGACY));
        let capabilities = params.get("capabilities").map(ClientCapabilities::declared_by);

        let principal = self.0.service.principal(caller);
        let session_id = SessionId::new(principal, version, capabilities.unwrap_or_default())
            .map_err(|cause| {
                Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
            })?;
        self.0.registry.lock().open(principal, session_id)?;

        let result = introduction(self.0.service.describe(caller))
            .with("protocolVersion", version.as_str())
            .with("serverInfo", self.server_info(caller));
        let mut response = Answer::ok(message::success(id, &result.into())).into_response();
        let header = HeaderValue::try_from(session_id.to_string());
        response.headers_mut().extend(header.map(|value| (headers::SESSION, value)));
        Ok(response)
    }

    fn subscribe(
        &self,
        caller: &S::Caller,
        id: &Json,
        params: &Object,
    ) -> Result<Response, Rejection> {
        let announced = self.announced(caller);
        let mut kinds = ListKind::subscribed_by(params);
        kinds.retain(|kind| announced.contains(kind));
        let principal = self.0.service.principal(caller);
        let audience = Audience::Subscription(Changes::default());
        let listener = self.0.registry.lock().listen(principal, audience)?;
        Ok(listener.into_subscription(kinds, id, &self.server_info(caller)))
    }
}

impl<S: Service> Context<S> {
    async fn respond<F>(self, work: impl FnOnce(Self) -> F) -> Response
    where
        F: Future<Output = Option<Answer>> + Send + 'static,
    {
        let may_stream = admission::accepts_events(&self.headers);
        let outbox = Arc::clone(&self.outbox);
        // Only in the modern era does hanging up cancel a request.
        let orphanage =
            (self.version.era() == Era::Legacy).then(|| Arc::clone(&self.endpoint.0.orphanage));
        exchange::respond(Work::new(work(self), orphanage), outbox, may_stream).await
    }

    async fn batch(self, items: &[Json]) -> Result<Response, Rejection> {
        let refuse = |why| Err(RpcError::invalid_request(why).into());
        if !self.version.has_batches() {
            return refuse(format!("MCP {} has no batches", self.version));
        }
        if !(1..=MAX_BATCH).contains(&items.len()) {
            return refuse(format!("a batch must hold between 1 and {MAX_BATCH} messages"));
        }
        let messages: Vec<_> = items.iter().map(Message::read).collect();
        if messages
            .iter()
            .all(|it| it.as_ref().is_ok_and(|it| !matches!(it, Message::Request { .. })))
        {
            messages.iter().flatten().for_each(|message| self.take_note(message));
            return Ok(response::empty(StatusCode::ACCEPTED));
        }
        Ok(self.respond(|context| context.answer_all(messages)).await)
    }

    async fn answer_all(self, messages: Vec<Result<Message, Invalid>>) -> Option<Answer> {
        let answers = messages.into_iter().map(|message| async {
            match message {
                Ok(message) => Some(self.answer(message).await?.text.joined()),
                Err(Invalid { id, error }) => Some(message::failure(&id, &error)),
            }
        });
        let answers: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
        (!answers.is_empty()).then(|| Answer::ok(message::batch(&answers)))
    }

    /// `None` for a message that takes no answer, and for a request that was cancelled.
    async fn answer(&self, message: Message) -> Option<Answer> {
        let Message::Request { id, method, params } = message else {
            self.take_note(&message);
            return None;
        };
        let outcome = self.dispatch(method, params);
        let outcome = match &self.session {
            Some(session) => session.run(&id, outcome).await?,
            None => outcome.await,
        };
        Some(match self.version.era() {
            Era::Legacy => Answer::legacy(&id, outcome),
            Era::Modern => Answer::modern(&id, outcome, &self.endpoint.server_info(&self.caller)),
        })
    }

    async fn dispatch(&self, method: String, params: Object) -> Result<Reply, RpcError> {
        let service = &self.endpoint.0.service;
        match (self.version.era(), method.as_str()) {
            (Era::Legacy, method::PING) => Ok(Reply::Result(Json::EMPTY_OBJECT)),
            (Era::Legacy, method::INITIALIZE) => {
                Err(RpcError::invalid_request("`initialize` cannot be part of a batch"))
            }
            (Era::Modern, method::DISCOVER) => {
                let result = introduction(service.describe(&self.caller))
                    .with("supportedVersions", admission::supported_versions())
                    .with("ttlMs", Json::of(&0))
                    .with("cacheScope", "private");
                Ok(Reply::Result(result.into()))
            }
            (_, method::INITIALIZE | method::PING | method::DISCOVER | method::LISTEN) => {
                Err(RpcError::method_not_found(&method))
            }
            (era, _) => {
                let request = Request {
                    method,
                    params,
                    version: self.version,
                    session: self.session.clone(),
                    notifier: Notifier(self.outbox.clone()),
                    param_headers: ParamHeaders::of(&self.headers, era),
                };
                service.handle(&self.caller, request).await
            }
        }
    }

    fn take_note(&self, message: &Message) {
        if let Message::Notification { method, params } = message
            && method == method::CANCELLED
            && let Some((session, id)) = self.session.as_ref().zip(params.get("requestId"))
        {
            session.cancel(id);
        }
    }
}

/// What the answers to `initialize` and `server/discover` have in common.
fn introduction(description: Description) -> Object {
    let mut result = Object::new().with("capabilities", description.capabilities);
    if let Some(instructions) = description.instructions {
        result.set("instructions", instructions.as_str());
    }
    result
}
