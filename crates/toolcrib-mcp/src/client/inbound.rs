//! Handles the requests and notifications that an upstream sends, on any transport.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{AbortHandle, abortable};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;
use toolcrib_json::{Json, Object};

use super::Observer;
use super::request::{Recipient, own_id};
use super::subscriptions::Subscriptions;
use crate::message::same_id;
use crate::protocol::{SubscriptionFilter, meta, with_related_task};
use crate::{
    Backchannel, Capabilities, ListKind, LogLevel, PendingAnswer, RpcError, message, method,
};

/// The longest line that the observer is given, in bytes.
const MAX_LOG_BYTES: usize = 16 << 10;
/// The most requests of an upstream that await their response. Further ones are not answered.
const MAX_SERVER_REQUESTS: usize = 1024;

pub(super) struct Inbound {
    pub(super) observer: Arc<dyn Observer>,
    pub(super) subscriptions: Subscriptions,
    /// Set while connecting waits for the stream of changes to open.
    stream_waiter: Mutex<Option<oneshot::Sender<()>>>,
    requests: Mutex<Vec<Arc<ServerRequest>>>,
    /// The roots that the upstream was last sent, if any, and when they were new to it.
    pub(super) roots_given: watch::Sender<Option<(Json, Instant)>>,
}

/// Our request, in whose response stream a message arrived. Only Streamable HTTP has such streams.
#[derive(Clone, Copy)]
pub(super) struct ParentRequest<'a> {
    pub(super) id: u64,
    pub(super) recipient: Option<&'a Recipient>,
}

struct ServerRequest {
    id: Json,
    /// A server without sessions numbers the requests on each stream anew.
    parent: Option<u64>,
    abort: AbortHandle,
}

impl Inbound {
    pub(super) fn new(observer: Arc<dyn Observer>) -> Self {
        Self {
            observer,
            subscriptions: Subscriptions::default(),
            stream_waiter: Mutex::default(),
            requests: Mutex::default(),
            roots_given: watch::Sender::default(),
        }
    }

    /// `recipient_of` finds the request in flight that has a given id.
    pub(super) fn notification(
        &self,
        method: &str,
        params: Object,
        parent: Option<ParentRequest<'_>>,
        recipient_of: impl FnOnce(u64) -> Option<Recipient>,
    ) {
        match method {
            method::PROGRESS => {
                let id = params.get(meta::PROGRESS_TOKEN).and_then(own_id);
                if let Some(recipient) = id.and_then(recipient_of) {
                    recipient.report_progress(params);
                }
            }
            method::LOG => self.log_message(params, parent),
            method::CANCELLED => self.cancel(&params, parent),
            method::ELICITED => {
                if let Ok(client) = self.client_for(parent) {
                    client.notify(method, params.into());
                }
            }
            method::UPDATED => self.subscriptions.updated(&params.text("uri").unwrap_or_default()),
            method::ACKNOWLEDGED => match SubscriptionFilter::read(&params) {
                SubscriptionFilter { lists, resources } if resources.is_empty() => {
                    self.stream_opened(&lists);
                }
                SubscriptionFilter { resources, .. } => self.subscriptions.acknowledged(&resources),
            },
            _ => {
                let is_named = |kind: &ListKind| kind.changed_method() == method;
                if let Some(kind) = ListKind::ALL.into_iter().find(is_named) {
                    self.observer.list_changed(kind);
                }
            }
        }
    }

    fn log_message(&self, params: Object, parent: Option<ParentRequest<'_>>) {
        let level = params.text("level").unwrap_or("info".into());
        let data = params.get("data").map_or(Json::NULL, Json::single_line);
        self.log(format!("{level}: {}", data.text().unwrap_or(data.as_str().into())));
        if let Ok(level) = LogLevel::read(params.get("level"))
            && let Ok(client) = self.client_for(parent)
        {
            client.log(level, params.into());
        }
    }

    /// Answers a request from the upstream, in the background, through `respond`.
    pub(super) fn request<F: Future<Output = ()> + Send>(
        self: &Arc<Self>,
        (id, method, params): (Json, &str, Object),
        parent: Option<ParentRequest<'_>>,
        respond: impl FnOnce(Bytes) -> F + Send + 'static,
    ) {
        if self.requests.lock().len() >= MAX_SERVER_REQUESTS {
            return;
        }
        // The client does not know the upstream's task by this id.
        let params = with_related_task(params, None);
        let (answer, abort) = abortable(self.answer(method, params.into(), parent));
        let request = Arc::new(ServerRequest { id, parent: parent.map(|parent| parent.id), abort });
        self.requests.lock().push(request.clone());
        let inbound = self.clone();
        tokio::spawn(async move {
            match answer.await {
                Ok(Ok(result)) => respond(message::success(&request.id, &result)).await,
                Ok(Err(error)) => respond(message::failure(&request.id, &error)).await,
                Err(_cancelled) => {}
            }
            inbound.requests.lock().retain(|open| !Arc::ptr_eq(open, &request));
        });
    }

    fn answer(
        &self,
        method: &str,
        params: Json,
        parent: Option<ParentRequest<'_>>,
    ) -> PendingAnswer {
        let outcome = match Capabilities::needed_for(method, &params) {
            None if method == method::PING => Ok(Json::EMPTY_OBJECT),
            None => Err(RpcError::method_not_found(method)),
            Some(Capabilities::ROOTS) => self.give_roots().map_err(|why| self.decline(method, why)),
            Some(_) => match self.client_for(parent) {
                Ok(client) => return client.ask(method, params),
                Err(why) => Err(self.decline(method, why)),
            },
        };
        Box::pin(std::future::ready(outcome))
    }

    fn give_roots(&self) -> Result<Json, &'static str> {
        let roots = self.observer.roots().ok_or(
            "no client has given it roots. A source gets its caller's with `per_session = true` or \
             `per_client = true`",
        )?;
        if self.roots_given.borrow().as_ref().is_none_or(|(given, _)| *given != roots) {
            self.roots_given.send_replace(Some((roots.clone(), Instant::now())));
        }
        Ok(Object::new().with("roots", roots).into())
    }

    fn decline(&self, method: &str, why: &str) -> RpcError {
        self.log(format!("declined its `{method}`: {why}"));
        RpcError::new(RpcError::METHOD_NOT_FOUND, format!("the gateway cannot ask a client: {why}"))
    }

    fn client_for(&self, parent: Option<ParentRequest<'_>>) -> Result<Backchannel, &'static str> {
        match parent.and_then(|parent| parent.recipient) {
            Some(recipient) => Ok(recipient.backchannel.clone()),
            None => self.observer.sole_client(),
        }
    }

    fn cancel(&self, params: &Object, parent: Option<ParentRequest<'_>>) {
        let Some(id) = params.get("requestId") else { return };
        for request in self.requests.lock().iter().filter(|request| same_id(&request.id, id)) {
            if parent.is_none_or(|parent| request.parent.is_none_or(|own| own == parent.id)) {
                request.abort.abort();
            }
        }
    }

    /// Cancels all of the upstream's requests, since no response could reach it any more.
    pub(super) fn cancel_all(&self) {
        self.requests.lock().iter().for_each(|request| request.abort.abort());
    }

    pub(super) fn log(&self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        self.observer.log(&String::from_utf8_lossy(line.get(..MAX_LOG_BYTES).unwrap_or(line)));
    }

    /// Resolves when the stream of changes has opened, or has failed to.
    pub(super) fn await_stream(&self) -> oneshot::Receiver<()> {
        let (opened, receiver) = oneshot::channel();
        *self.stream_waiter.lock() = Some(opened);
        receiver
    }

    /// Reports `kinds` as changed, since notifications may have been missed, unless `connect` is
    /// still waiting for this stream.
    pub(super) fn stream_opened(&self, kinds: &[ListKind]) {
        let stream_waiter = self.stream_waiter.lock().take();
        if stream_waiter.is_none_or(|opened| opened.send(()).is_err()) {
            for kind in kinds {
                self.observer.list_changed(*kind);
            }
        }
    }

    pub(super) fn stream_ended(&self) {
        self.stream_waiter.lock().take();
    }
}
