//! The endpoint's public API, and the GET and DELETE of legacy sessions and of relays.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use http_body::Body;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcrib_json::Json;
use toolcrib_shares::{Caller, Rotation, Scheduler, weigh};

use super::in_flight::InFlight;
use super::listener::ChangeFeed;
use super::parking::Parking;
use super::registry::{Registry, unknown_session};
use super::relays::{Attachment, Relays};
use super::response::{self, Rejection, Response};
use super::session::SessionId;
use super::{ResponseBody, Service, Session, parse};
use crate::{Era, ListKind, Relay, headers};

/// The most legacy requests that keep running after their client has disconnected. Further ones are
/// cancelled.
const MAX_DETACHED: usize = 4096;

/// Serves a [`Service`] over Streamable HTTP. Cheap to clone.
pub struct Endpoint<S>(pub(super) Arc<Shared<S>>);

pub(super) struct Shared<S> {
    pub(super) service: S,
    pub(super) registry: Mutex<Registry>,
    pub(super) detach_permits: Arc<Semaphore>,
    pub(super) parking: Parking,
    pub(super) in_flight: InFlight,
    /// For sending large responses.
    rotation: Rotation,
    scheduler: Scheduler,
    relays: Relays,
    server_info: OnceLock<Json>,
}

impl<S> Clone for Endpoint<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: Service> Endpoint<S> {
    pub fn new(service: S) -> Self {
        Self(Arc::new(Shared {
            service,
            registry: Mutex::new(Registry::new()),
            detach_permits: Arc::new(Semaphore::new(MAX_DETACHED)),
            parking: Parking::default(),
            in_flight: InFlight::new(),
            rotation: Rotation::default(),
            scheduler: Scheduler::default(),
            relays: Relays::default(),
            server_info: OnceLock::new(),
        }))
    }

    /// Answers an HTTP request from `caller`.
    ///
    /// Drop the future or the response's body when the client hangs up, as hyper does. That cancels
    /// a modern request, and leaves a legacy one to finish.
    pub fn handle<B: Body<Data = Bytes, Error: Display>>(
        &self,
        caller: S::Caller,
        request: http::Request<B>,
    ) -> impl Future<Output = http::Response<ResponseBody>> {
        // Outside the future, to keep the future small.
        let (Parts { method, headers, .. }, body) = request.into_parts();
        async move {
            let outcome = match method {
                Method::POST => {
                    let principal = Caller::from(self.0.service.principal(&caller));
                    let body = async {
                        parse::check_content_type(&headers)?;
                        let permit = self.0.in_flight.begin_post(&principal)?;
                        Ok((permit, self.0.in_flight.read(&headers, body, &principal).await?))
                    };
                    match body.await {
                        Ok((_permit, body)) => {
                            let work = self.clone().answer_post(caller, headers, body);
                            return self.0.scheduler.job(principal).run(work).await;
                        }
                        Err(rejection) => Err(rejection),
                    }
                }
                Method::GET => self.get(&caller, &headers),
                Method::DELETE => self.delete(&caller, &headers),
                _ => Err(post_only()),
            };
            outcome
                .unwrap_or_else(Rejection::into_response)
                .into_http(headers, self.0.rotation.clone())
        }
    }

    async fn answer_post(
        self,
        caller: S::Caller,
        headers: HeaderMap,
        body: Bytes,
    ) -> http::Response<ResponseBody> {
        weigh(body.len()).await;
        let outcome = self.post(caller, &headers, body).await;
        let response = outcome.unwrap_or_else(Rejection::into_response);
        if response.is_large() {
            let _ = self.0.rotation.turn().await;
        }
        response.into_http(headers, self.0.rotation.clone())
    }

    /// Tells the clients of `principal` that a list has changed. A legacy session without an open
    /// stream hears of it when it opens one.
    pub fn list_changed(&self, principal: &str, kind: ListKind) {
        self.0.registry.lock().list_changed(principal, kind);
    }

    /// The principals that have a session or a stream here.
    pub fn principals(&self) -> Vec<String> {
        self.0.registry.lock().principals()
    }

    /// Ends the long-lived streams of `principal` and forgets its sessions' state. Requests that
    /// are running finish, unless they await its input.
    pub fn disconnect(&self, principal: &str) {
        self.0.registry.lock().disconnect(principal);
        self.0.parking.abandon(|owner| owner == principal);
    }

    /// Ends all long-lived streams, now and from now on. Requests that are running finish, unless
    /// they are parked.
    pub fn shutdown(&self) {
        self.0.registry.lock().shutdown();
        self.0.parking.abandon(|_| true);
    }

    fn get(&self, caller: &S::Caller, headers: &HeaderMap) -> Result<Response, Rejection> {
        let relay = self.relay(caller, headers)?;
        let (feed, kinds) = match self.session(caller, headers)? {
            Some(session) => (ChangeFeed::Session(session), self.announced(caller, Era::Legacy)),
            None if relay.is_some() => (ChangeFeed::Subscription(Arc::default()), Vec::new()),
            None => return Err(post_only()),
        };
        let listener = self.0.registry.lock().listen(self.0.service.principal(caller), feed)?;
        Ok(listener.into_get_stream(kinds, relay.map(Attachment::new)))
    }

    fn delete(&self, caller: &S::Caller, headers: &HeaderMap) -> Result<Response, Rejection> {
        let relay = self.relay(caller, headers)?.inspect(|relay| relay.ended.cancel());
        match self.session(caller, headers)? {
            Some(session) => {
                self.0.registry.lock().delete(self.0.service.principal(caller), &session);
            }
            None if relay.is_some() => {}
            None => return Err(post_only()),
        }
        Ok(response::empty(StatusCode::OK))
    }

    pub(super) fn relay(
        &self,
        caller: &S::Caller,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<Relay>>, Rejection> {
        Ok(self.0.relays.sender(self.0.service.principal(caller), headers)?)
    }

    /// The session that a request names, if it names one.
    pub(super) fn session(
        &self,
        caller: &S::Caller,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<Session>>, Rejection> {
        let Some(header) = headers.get(headers::SESSION) else { return Ok(None) };
        let principal = self.0.service.principal(caller);
        let id = SessionId::read(principal, header).ok_or_else(unknown_session)?;
        self.0.registry.lock().resume(principal, id).map(Some)
    }

    pub(super) fn announced(&self, caller: &S::Caller, era: Era) -> Vec<ListKind> {
        ListKind::announced_by(&self.0.service.describe(caller, era).capabilities)
    }

    pub(super) fn server_info(&self, caller: &S::Caller) -> Json {
        let Shared { service, server_info, .. } = &*self.0;
        let fresh = || Json::of(&service.describe(caller, Era::Modern).implementation);
        if service.is_renamed_for(caller) {
            fresh()
        } else {
            server_info.get_or_init(fresh).clone()
        }
    }
}

fn post_only() -> Rejection {
    let why = "send MCP messages with POST; GET and DELETE need an `Mcp-Session-Id`";
    Rejection::new(StatusCode::METHOD_NOT_ALLOWED, why)
}
