//! Reads the client's lines and starts the work that each asks for.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use tokio::io::AsyncRead;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Json;

use super::gateway::{Gateway, Request, interrupted};
use super::route::{RESTART_TIMEOUT, WhenDown};
use super::{Output, streams};
use crate::message::{self, Invalid, MAX_REQUEST_BYTES, Message, same_id};
use crate::wire::{Line, Lines};
use crate::{RpcError, method};

/// The most requests in flight. Further ones are refused.
const MAX_IN_FLIGHT: usize = 256;
/// How long a message that later ones must not overtake may take.
const ORDERED_TIMEOUT: Duration = Duration::from_secs(30);
/// How long requests in flight may take after the end of input.
const DRAIN_TIMEOUT: Duration = Duration::from_mins(10);

struct Dispatcher {
    gateway: Arc<Gateway>,
    output: Output,
    in_flight: Vec<InFlight>,
    session_stream: Option<AbortOnDropHandle<()>>,
}

struct InFlight {
    /// `null` for a batch.
    id: Json,
    is_subscription: bool,
    task: AbortOnDropHandle<()>,
}

pub(super) async fn serve(
    reader: impl AsyncRead + Unpin,
    gateway: &Arc<Gateway>,
    output: Output,
) -> io::Result<()> {
    let gateway = Arc::clone(gateway);
    let mut dispatcher =
        Dispatcher { gateway, output, in_flight: Vec::new(), session_stream: None };
    let mut lines = Lines::new(reader, MAX_REQUEST_BYTES);
    while let Some(line) = lines.next().await? {
        if let Err(Invalid { id, error }) = dispatcher.dispatch(line).await {
            let _ = dispatcher.output.send(message::failure(&id, &error)).await;
        }
    }
    let _ = timeout(ORDERED_TIMEOUT, dispatcher.gateway.decline_input_requests()).await;
    dispatcher.in_flight.retain(|request| !request.is_subscription);
    let answered =
        futures_util::future::join_all(dispatcher.in_flight.drain(..).map(|request| request.task));
    let _ = timeout(DRAIN_TIMEOUT, answered).await;
    Ok(())
}

impl Dispatcher {
    async fn dispatch(&mut self, line: Line) -> Result<(), Invalid> {
        let line = match line {
            Line::Text(line) => line,
            Line::TooLong(outline) => {
                let id = outline.message().and_then(request_id).unwrap_or(Json::NULL);
                let why = format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20);
                return Err(Invalid { id, error: RpcError::invalid_request(why) });
            }
        };
        let json = Json::parse(line.clone())
            .map_err(|cause| Invalid { id: Json::NULL, error: RpcError::not_json(cause) })?;
        if let Some(items) = json.items() {
            return self.start_batch(line, &items);
        }
        match Message::read(&json)? {
            Message::Request { id, method, params } => {
                let request = Request { id, method, params, line };
                if request.method == method::INITIALIZE {
                    return self.initialize(request).await;
                }
                return self.start(request);
            }
            Message::Notification { method, params } if method == method::CANCELLED => {
                // Hanging up is what cancels a modern request, and a legacy one is told below.
                if let Some(id) = params.get("requestId") {
                    self.in_flight.retain(|request| !same_id(&request.id, id));
                }
            }
            Message::Response { id, .. } => self.gateway.answered(&id),
            Message::Notification { .. } => {}
        }
        // Without a session, the gateway cannot match a response or a notification to a request.
        if self.gateway.has_session() {
            let sending = self.gateway.send_in_session(WhenDown::Fail, Method::POST, line);
            let _ = timeout(ORDERED_TIMEOUT, sending).await;
        }
        Ok(())
    }

    /// Not concurrent, since the lines after it need its session.
    async fn initialize(&mut self, request: Request) -> Result<(), Invalid> {
        timeout(RESTART_TIMEOUT + ORDERED_TIMEOUT, self.gateway.relay(&request, &self.output))
            .await
            .unwrap_or_else(|late| Err(interrupted(late)))
            .map_err(|error| Invalid { id: request.id, error })?;
        self.open_session_stream();
        Ok(())
    }

    fn open_session_stream(&mut self) {
        let gateway = Arc::clone(&self.gateway);
        let output = self.output.clone();
        let stream = async move { streams::follow_session(&gateway, &output).await };
        self.session_stream = Some(AbortOnDropHandle::new(tokio::spawn(stream)));
    }

    fn start(&mut self, request: Request) -> Result<(), Invalid> {
        if self.session_stream.is_none() {
            self.open_session_stream();
        }
        let gateway = Arc::clone(&self.gateway);
        let output = self.output.clone();
        let is_subscription = request.method == method::LISTEN;
        self.spawn(request.id.clone(), is_subscription, async move {
            let failed = if is_subscription {
                Some(streams::subscribe(&gateway, &request, &output).await)
            } else {
                gateway.relay(&request, &output).await.err()
            };
            if let Some(error) = failed {
                let _ = output.send(message::failure(&request.id, &error)).await;
            }
        })
    }

    fn start_batch(&mut self, line: Bytes, items: &[Json]) -> Result<(), Invalid> {
        let gateway = Arc::clone(&self.gateway);
        let output = self.output.clone();
        let ids: Vec<_> =
            items.iter().filter_map(|item| request_id(Message::read(item).ok()?)).collect();
        self.spawn(Json::NULL, false, async move {
            let relayed = async {
                let response = gateway.send_in_session(WhenDown::Wait, Method::POST, line).await?;
                streams::forward(response, &output).await
            };
            if let Err(error) = relayed.await
                && !ids.is_empty()
            {
                let failures: Vec<_> = ids.iter().map(|id| message::failure(id, &error)).collect();
                let _ = output.send(message::batch(&failures)).await;
            }
        })
    }

    fn spawn(
        &mut self,
        id: Json,
        is_subscription: bool,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Invalid> {
        self.in_flight.retain(|request| !request.task.is_finished());
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            let why = format!("{MAX_IN_FLIGHT} requests are already in flight");
            return Err(Invalid { id, error: RpcError::invalid_request(why) });
        }
        let task = AbortOnDropHandle::new(tokio::spawn(work));
        self.in_flight.push(InFlight { id, is_subscription, task });
        Ok(())
    }
}

fn request_id(message: Message) -> Option<Json> {
    match message {
        Message::Request { id, .. } => Some(id),
        _ => None,
    }
}
