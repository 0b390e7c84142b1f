//! What an upstream sends of its own accord, on any transport.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{AbortHandle, abortable};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{Awaited, Roots};

use super::Observer;
use super::request::{Addressee, own_id};
use super::topics::Topics;
use crate::message::same_id;
use crate::protocol::{Interests, meta};
use crate::{Backchannel, Capabilities, ListKind, LogLevel, RpcError, message, method};

/// The longest line that the observer is given, in bytes.
const MAX_LOG_BYTES: usize = 16 << 10;
/// The most requests of an upstream that await their response. Further ones are not answered.
const MAX_QUESTIONS: usize = 1024;

pub(super) struct Inbound {
    observer: Arc<dyn Observer>,
    pub(super) topics: Topics,
    /// Set while connecting waits for the stream of changes to open.
    awaited: Mutex<Option<oneshot::Sender<()>>>,
    questions: Mutex<Vec<Arc<Question>>>,
    /// Whose roots the upstream was last sent, once it has been.
    pub(super) roots_given: watch::Sender<Option<Roots>>,
}

/// The request of ours on whose own stream a message arrived. Only Streamable HTTP has those.
#[derive(Clone, Copy)]
pub(super) struct Carrier<'a> {
    pub(super) id: u64,
    pub(super) addressee: Option<&'a Addressee>,
}

struct Question {
    id: Json,
    /// A server without sessions numbers the requests on each stream anew.
    carrier: Option<u64>,
    abort: AbortHandle,
}

impl Inbound {
    pub(super) fn new(observer: Arc<dyn Observer>) -> Self {
        let (topics, awaited, questions, roots_given) = Default::default();
        Self { observer, topics, awaited, questions, roots_given }
    }

    /// `addressee_of` finds the request in flight that has a given id.
    pub(super) fn notification(
        &self,
        method: &str,
        params: Object,
        carrier: Option<Carrier<'_>>,
        addressee_of: impl FnOnce(u64) -> Option<Addressee>,
    ) {
        match method {
            method::PROGRESS => {
                let id = params.get(meta::PROGRESS_TOKEN).and_then(own_id);
                if let Some(addressee) = id.and_then(addressee_of) {
                    addressee.report_progress(params);
                }
            }
            method::LOG => self.log_message(params, carrier),
            method::CANCELLED => self.withdraw(&params, carrier),
            method::ELICITED => {
                if let Ok(client) = self.client_behind(carrier) {
                    client.notify(method, params.into());
                }
            }
            method::UPDATED => self.topics.updated(&params.text("uri").unwrap_or_default()),
            method::ACKNOWLEDGED => match Interests::read(&params) {
                Interests { lists, resources } if resources.is_empty() => {
                    self.stream_opened(&lists);
                }
                Interests { resources, .. } => self.topics.acknowledged(&resources),
            },
            _ => {
                if let Some(kind) =
                    ListKind::ALL.into_iter().find(|it| it.changed_method() == method)
                {
                    self.list_changed(kind);
                }
            }
        }
    }

    fn log_message(&self, params: Object, carrier: Option<Carrier<'_>>) {
        let level = params.text("level").unwrap_or("info".into());
        let data = params.get("data").map_or(Json::NULL, Json::single_line);
        self.log(format!("{level}: {}", data.text().unwrap_or(data.as_str().into())));
        if let (Ok(level), Ok(client)) =
            (LogLevel::read(params.get("level")), self.client_behind(carrier))
        {
            client.log(level, params.into());
        }
    }

    /// Answers a request from the upstream, in the background, through `respond`.
    pub(super) fn request<F: Future<Output = ()> + Send>(
        self: &Arc<Self>,
        (id, method, params): (Json, &str, Object),
        carrier: Option<Carrier<'_>>,
        respond: impl FnOnce(Bytes) -> F + Send + 'static,
    ) {
        if self.questions.lock().len() >= MAX_QUESTIONS {
            return;
        }
        let roots = (method == method::LIST_ROOTS)
            .then(|| self.client_behind(carrier).ok()?.0.roots())
            .flatten();
        let (answer, abort) = abortable(self.answer(method, params.into(), carrier));
        let question = Arc::new(Question { id, carrier: carrier.map(|it| it.id), abort });
        self.questions.lock().push(question.clone());
        let inbound = self.clone();
        tokio::spawn(async move {
            match answer.await {
                Ok(Ok(result)) => {
                    respond(message::success(&question.id, &result)).await;
                    if roots.is_some() {
                        inbound.roots_given.send_replace(roots);
                    }
                }
                Ok(Err(error)) => respond(message::failure(&question.id, &error)).await,
                Err(_withdrawn) => {}
            }
            inbound.questions.lock().retain(|open| !Arc::ptr_eq(open, &question));
        });
    }

    fn answer(&self, method: &str, params: Json, carrier: Option<Carrier<'_>>) -> Awaited {
        let outcome = match Capabilities::needed_for(method, &params) {
            None if method == method::PING => Ok(Json::EMPTY_OBJECT),
            None => Err(RpcError::method_not_found(method)),
            Some(_) => match self.client_behind(carrier) {
                Ok(client) => return client.ask(method, params),
                Err(why) => {
                    self.log(format!("declined its `{method}`: {why}"));
                    Err(RpcError::new(
                        RpcError::METHOD_NOT_FOUND,
                        format!("the gateway cannot ask a client: {why}"),
                    ))
                }
            },
        };
        Box::pin(std::future::ready(outcome))
    }

    fn client_behind(&self, carrier: Option<Carrier<'_>>) -> Result<Backchannel, &'static str> {
        match carrier.and_then(|carrier| carrier.addressee) {
            Some(addressee) => Ok(addressee.backchannel.clone()),
            None => self.observer.sole_client(),
        }
    }

    fn withdraw(&self, params: &Object, carrier: Option<Carrier<'_>>) {
        let Some(id) = params.get("requestId") else { return };
        for question in self.questions.lock().iter().filter(|it| same_id(&it.id, id)) {
            if carrier.is_none_or(|carrier| question.carrier.is_none_or(|it| it == carrier.id)) {
                question.abort.abort();
            }
        }
    }

    /// For when nothing can be answered any more.
    pub(super) fn withdraw_all(&self) {
        self.questions.lock().iter().for_each(|question| question.abort.abort());
    }

    pub(super) fn log(&self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        self.observer.log(&String::from_utf8_lossy(line.get(..MAX_LOG_BYTES).unwrap_or(line)));
    }

    pub(super) fn list_changed(&self, kind: ListKind) {
        self.observer.list_changed(kind);
    }

    pub(super) fn unreachable(&self) {
        self.observer.unreachable();
    }

    /// Resolves when the stream of changes has opened, or has failed to.
    pub(super) fn await_stream(&self) -> oneshot::Receiver<()> {
        let (opened, receiver) = oneshot::channel();
        *self.awaited.lock() = Some(opened);
        receiver
    }

    /// Unless connecting has waited for this moment, `kinds` may have changed unheard.
    pub(super) fn stream_opened(&self, kinds: &[ListKind]) {
        let awaited = self.awaited.lock().take();
        if awaited.is_none_or(|opened| opened.send(()).is_err()) {
            for kind in kinds {
                self.list_changed(*kind);
            }
        }
    }

    pub(super) fn stream_ended(&self) {
        self.awaited.lock().take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Deaf;

    impl Observer for Deaf {
        fn list_changed(&self, _: ListKind) {}
        fn log(&self, _: &str) {}
    }

    #[tokio::test]
    async fn an_upstream_may_await_1024_responses() {
        let inbound = Arc::new(Inbound::new(Arc::new(Deaf)));
        let (responses, mut responded) = tokio::sync::mpsc::unbounded_channel();
        for id in 0..=1024 {
            let responses = responses.clone();
            inbound.request((Json::of(&id), method::PING, Object::new()), None, move |_| {
                responses.send(id).unwrap();
                drop(responses);
                std::future::pending()
            });
        }
        drop(responses);
        let mut answered = Vec::new();
        while responded.recv_many(&mut answered, 2048).await > 0 {}
        assert_eq!((answered.len(), answered.iter().max()), (1024, Some(&1023)));
    }
}
