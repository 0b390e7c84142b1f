//! Answers the messages of a POST: the protocol's own here, the rest through the service.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use http::StatusCode;
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::Sink;
use toolcrib_shares::{inherit, paced, step_aside};

use super::answer::Answer;
use super::conversation::{Conversation, Round};
use super::endpoint::Shared;
use super::exchange::{self, Work};
use super::outbox::Outbox;
use super::parking::{Parking, RequestKey, RunningRequest};
use super::response::{self, Rejection, Response, Text};
use super::session_sink::SessionSink;
use super::{Endpoint, ParamHeaders, Reply, Request, Service, Session, bridge, parse};
use crate::message::{self, Invalid, Message};
use crate::{Backchannel, Capabilities, Era, LogLevel, Relay, RpcError, Version, method};

const MAX_BATCH: usize = 64;
/// A larger batch is a heavy job.
const MAX_LIGHT_BATCH: usize = 4;

/// What the messages of one POST share.
pub(super) struct Context<S: Service> {
    pub(super) endpoint: Endpoint<S>,
    pub(super) caller: S::Caller,
    pub(super) accepts_events: bool,
    pub(super) param_headers: ParamHeaders,
    pub(super) version: Version,
    pub(super) session: Option<Arc<Session>>,
    pub(super) relay: Option<Arc<Relay>>,
    pub(super) outbox: Arc<Outbox>,
}

impl<S: Service> Context<S> {
    pub(super) fn respond<F>(self, work: impl FnOnce(Self) -> F) -> impl Future<Output = Response>
    where
        F: Future<Output = Option<Answer>> + Send + 'static,
    {
        let may_stream = self.accepts_events;
        let outbox = Arc::clone(&self.outbox);
        // Only in the modern era does hanging up cancel a request.
        let detach_permits = (self.version.era() == Era::Legacy)
            .then(|| Arc::clone(&self.endpoint.0.detach_permits));
        exchange::respond(Work::new(inherit(work(self)), detach_permits), outbox, may_stream)
    }

    pub(super) async fn batch(self, items: &[Json]) -> Result<Response, Rejection> {
        let refuse = |why| Err(RpcError::invalid_request(why).into());
        if !self.version.has_batches() {
            return refuse(format!("MCP {} has no batches", self.version));
        }
        if !(1..=MAX_BATCH).contains(&items.len()) {
            return refuse(format!("a batch must hold between 1 and {MAX_BATCH} messages"));
        }
        if items.len() > MAX_LIGHT_BATCH {
            step_aside().await;
        }
        let messages: Vec<_> = items.iter().map(Message::read).collect();
        let is_one_way = |message: &Message| !matches!(message, Message::Request { .. });
        if messages.iter().all(|message| message.as_ref().is_ok_and(is_one_way)) {
            messages.iter().flatten().for_each(|message| self.handle_one_way(message));
            return Ok(response::empty(StatusCode::ACCEPTED));
        }
        self.endpoint.0.in_flight.await_room().await?;
        Ok(self.respond(|context| context.answer_all(messages)).await)
    }

    async fn answer_all(self, messages: Vec<Result<Message, Invalid>>) -> Option<Answer> {
        let answers = messages.into_iter().map(|message| async {
            match message {
                Ok(message) => Some(self.answer(message).await?.text),
                Err(Invalid { id, error }) => Some(message::failure(&id, &error).into()),
            }
        });
        let answers = join_all(answers).await.into_iter().flatten();
        answers.reduce(Text::and).map(|answers| Answer::ok(answers.in_brackets()))
    }

    /// `None` for a message that takes no answer, and for a request that was cancelled.
    pub(super) async fn answer(&self, message: Message) -> Option<Answer> {
        let Message::Request { id, method, params } = message else {
            self.handle_one_way(&message);
            return None;
        };
        // Pinned in place, or this future would reserve space for it several times.
        let answer = pin!(async {
            let mut answer = self.written(&id, self.dispatch(&id, method, params).await);
            match self.endpoint.0.in_flight.charge_response(&mut answer.text) {
                Ok(()) => answer,
                Err(error) => self.written(&id, Err(error)),
            }
        });
        let answer = pin!(paced(answer));
        match &self.session {
            Some(session) => session
                .run(&id, answer)
                .await
                .unwrap_or_else(|refusal| Some(self.written(&id, Err(refusal)))),
            None => Some(answer.await),
        }
    }

    fn written(&self, id: &Json, outcome: Result<Reply, RpcError>) -> Answer {
        match self.version.era() {
            Era::Legacy => Answer::legacy(id, outcome),
            Era::Modern => Answer::modern(id, outcome, &self.endpoint.server_info(&self.caller)),
        }
    }

    async fn dispatch(&self, id: &Json, method: String, params: Object) -> Result<Reply, RpcError> {
        let service = &self.endpoint.0.service;
        let era = self.version.era();
        let done = |()| Reply::Result(Json::EMPTY_OBJECT);
        match (era, method.as_str()) {
            (Era::Legacy, method::PING) => Ok(done(())),
            (Era::Legacy, method::INITIALIZE) => {
                Err(RpcError::invalid_request("`initialize` cannot be part of a batch"))
            }
            (Era::Legacy, method::SET_LOG_LEVEL) => {
                let level = LogLevel::read(params.get("level"))?;
                *self.session()?.log_level.lock() = Some(level);
                Ok(done(()))
            }
            (Era::Legacy, method::SUBSCRIBE) => {
                let request = self.request(method, params, self.session_sink(id));
                Box::pin(self.subscribe(self.session()?, &request)).await.map(done)
            }
            (Era::Legacy, method::UNSUBSCRIBE) => self.session()?.unsubscribe(&params).map(done),
            (Era::Modern, method::DISCOVER) => {
                service.await_description(&self.caller).await;
                let result = service
                    .describe(&self.caller, era)
                    .into_result()
                    .with("supportedVersions", parse::supported_versions())
                    .with("ttlMs", Json::of(&0))
                    .with("cacheScope", "private");
                Ok(Reply::Result(result.into()))
            }
            (_, method::INITIALIZE | method::PING | method::DISCOVER | method::LISTEN) => {
                Err(RpcError::method_not_found(&method))
            }
            (_, method::READ_RESOURCE) => match Box::pin(self.serve(id, method, params)).await? {
                Reply::Result(result) => bridge::privately_cached(&result, era).map(Reply::Result),
                list @ Reply::List { .. } => Ok(list),
            },
            _ => self.serve(id, method, params).await,
        }
    }

    fn session(&self) -> Result<&Session, RpcError> {
        let why = "this request needs a session: send `initialize` first";
        self.session.as_deref().ok_or_else(|| RpcError::invalid_request(why))
    }

    /// Hands a request to the service, with the backchannel of its era.
    async fn serve(&self, id: &Json, method: String, params: Object) -> Result<Reply, RpcError> {
        let Shared { service, parking, .. } = &*self.endpoint.0;
        let sink: Arc<dyn Sink> = if self.version.era() == Era::Legacy {
            self.session_sink(id)
        } else {
            let round = Round::new(self.outbox.clone(), &params)?;
            let key = || RequestKey {
                principal: service.principal(&self.caller).to_owned(),
                method: method.clone(),
                params: params.clone(),
            };
            if let Some(state) = Parking::state_in(&params) {
                return Box::pin(parking.resume(&state, &key(), round)).await;
            }
            let conversation = Conversation::new(round);
            let can_answer = !Capabilities::EXTENSIONS.contains(conversation.capabilities());
            if method::may_ask(&method) && can_answer {
                let key = key();
                let endpoint = self.endpoint.clone();
                let caller = self.caller.clone();
                let request = self.request(method, params, conversation.clone());
                let work = async move { endpoint.0.service.handle(&caller, request).await };
                return parking.run(RunningRequest::new(key, conversation, inherit(work))).await;
            }
            conversation
        };
        service.handle(&self.caller, self.request(method, params, sink)).await
    }

    fn session_sink(&self, id: &Json) -> Arc<SessionSink> {
        let session = self.session.clone().filter(|_| self.accepts_events);
        Arc::new(SessionSink { outbox: self.outbox.clone(), session, request_id: id.clone() })
    }

    pub(super) fn request(&self, method: String, params: Object, sink: Arc<dyn Sink>) -> Request {
        Request {
            method,
            params,
            version: self.version,
            session: self.session.clone(),
            relay: self.relay.clone(),
            backchannel: Backchannel(sink),
            param_headers: self.param_headers.clone(),
        }
    }

    pub(super) fn handle_one_way(&self, message: &Message) {
        let Some(session) = &self.session else { return };
        match message {
            Message::Response { id, outcome } => session.input_requests.answer(id, outcome.clone()),
            Message::Notification { method, params } if method == method::CANCELLED => {
                if let Some(id) = params.get("requestId") {
                    session.cancel(id);
                }
            }
            Message::Notification { method, .. } if method == method::ROOTS_CHANGED => {
                session.roots_changes.fetch_add(1, Ordering::Relaxed);
            }
            _ => {}
        }
    }
}
