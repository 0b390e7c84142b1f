//! Sorts a POST by its era and session, and opens sessions.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use toolcrib_json::{Json, Object};

use super::answer::Answer;
use super::context::Context;
use super::response::{self, Rejection, Response};
use super::session::SessionId;
use super::{Endpoint, ParamHeaders, Service, Session, parse};
use crate::message::{self, Invalid, Message};
use crate::{Capabilities, Era, RpcError, Version, method};

impl<S: Service> Endpoint<S> {
    pub(super) async fn post(
        &self,
        caller: S::Caller,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, Rejection> {
        let body = parse::json(body)?;
        if let Some(items) = body.items() {
            let stated = parse::header_version(headers)?;
            return Box::pin(self.context(caller, headers, stated)?.batch(&items)).await;
        }
        let message = Message::read(&body)?;
        let Message::Request { id, method, params } = &message else {
            let stated = parse::header_version(headers)?;
            self.context(caller, headers, stated)?.handle_one_way(&message);
            return Ok(response::empty(StatusCode::ACCEPTED));
        };
        let stated = parse::request_version(headers, method, params)
            .map_err(|error| Invalid { id: id.clone(), error })?;
        let answering = |rejection: Rejection| rejection.answering(id);
        match (stated.map_or(Era::Legacy, Version::era), method.as_str()) {
            (Era::Legacy, method::INITIALIZE) => {
                self.0.service.await_description(&caller).await;
                self.initialize(&caller, id, params).map_err(answering)
            }
            (Era::Modern, method::LISTEN) => {
                let context = self.context(caller, headers, stated).map_err(answering)?;
                Box::pin(context.listen(id, params)).await.map_err(answering)
            }
            _ => {
                let context = self.context(caller, headers, stated).map_err(answering)?;
                self.0.in_flight.await_room().await.map_err(answering)?;
                Ok(context.respond(|context| async move { context.answer(message).await }).await)
            }
        }
    }

    fn context(
        &self,
        caller: S::Caller,
        headers: &HeaderMap,
        stated: Option<Version>,
    ) -> Result<Context<S>, Rejection> {
        let session = match stated.map(Version::era) {
            Some(Era::Modern) => None,
            Some(Era::Legacy) | None => self.session(&caller, headers)?,
        };
        // Later revisions send a version header.
        let unstated = Version::V2025_03_26;
        let version = session.as_deref().map(Session::version).or(stated).unwrap_or(unstated);
        Ok(Context {
            endpoint: self.clone(),
            relay: self.relay(&caller, headers)?,
            caller,
            accepts_events: parse::accepts_events(headers),
            param_headers: ParamHeaders::of(headers, version.era()),
            version,
            session,
            outbox: Arc::new(self.0.in_flight.outbox()),
        })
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
        let version = wanted
            .parse::<Version>()
            .ok()
            .map_or(Version::LATEST_LEGACY, |wanted| wanted.min(Version::LATEST_LEGACY));
        let capabilities = params.get("capabilities").map(Capabilities::declared_by);

        let service = &self.0.service;
        let principal = service.principal(caller);
        let session_id = SessionId::new(principal, version, capabilities.unwrap_or_default())
            .map_err(|cause| {
                Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
            })?;
        self.0.registry.lock().open(principal, session_id)?;

        let result = service
            .describe(caller, Era::Legacy)
            .into_result()
            .with("protocolVersion", version.as_str());
        let result = result.with("serverInfo", self.server_info(caller));
        let mut response = Answer::ok(message::success(id, &result.into())).into_response();
        response.session = HeaderValue::try_from(session_id.to_string()).ok();
        Ok(response)
    }
}
