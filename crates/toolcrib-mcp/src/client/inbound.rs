//! What an upstream sends of its own accord, on either transport.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use toolcrib_json::{Json, Object};

use super::Observer;
use super::link::{Progress, own_id};
use crate::protocol::{meta, method};
use crate::{ListKind, RpcError, message};

/// The longest line that the observer is given, in bytes.
const MAX_LOG_BYTES: usize = 16 << 10;

pub(super) struct Inbound {
    observer: Arc<dyn Observer>,
    /// Set while connecting waits for the stream of changes to open.
    awaited: Mutex<Option<oneshot::Sender<()>>>,
}

impl Inbound {
    pub(super) fn new(observer: Arc<dyn Observer>) -> Self {
        Self { observer, awaited: Mutex::new(None) }
    }

    /// `progress_of` finds the request in flight that has a given id.
    pub(super) fn notification(
        &self,
        method: &str,
        params: Object,
        progress_of: impl FnOnce(u64) -> Option<Progress>,
    ) {
        match method {
            method::PROGRESS => {
                let id = params.get(meta::PROGRESS_TOKEN).and_then(own_id);
                if let Some(progress) = id.and_then(progress_of) {
                    progress.report(params);
                }
            }
            method::LOG => {
                let level = params.text("level").unwrap_or("info".into());
                let data = params.get("data").map_or(Json::NULL, Json::single_line);
                self.log(format!("{level}: {}", data.text().unwrap_or(data.as_str().into())));
            }
            method::ACKNOWLEDGED => self.stream_opened(&ListKind::subscribed_by(&params)),
            _ => {
                if let Some(kind) =
                    ListKind::ALL.into_iter().find(|it| it.changed_method() == method)
                {
                    self.list_changed(kind);
                }
            }
        }
    }

    /// The response to a request from the upstream. No capability was declared to it.
    pub(super) fn response_to(id: &Json, method: &str) -> Bytes {
        match method {
            method::PING => message::success(id, &Json::EMPTY_OBJECT),
            _ => message::failure(id, &RpcError::method_not_found(method)),
        }
    }

    pub(super) fn log(&self, line: impl AsRef<[u8]>) {
        let line = line.as_ref();
        self.observer.log(&String::from_utf8_lossy(line.get(..MAX_LOG_BYTES).unwrap_or(line)));
    }

    pub(super) fn list_changed(&self, kind: ListKind) {
        self.observer.list_changed(kind);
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
