//! `/ws`: the admin methods, and live events.

mod frames;
#[cfg(debug_assertions)]
pub mod fuzz;
mod handshake;
mod outbox;

use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::stream::SplitStream;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, timeout};
use toolcrib_engine::now_ms;
use toolcrib_json::Json;

use self::handshake::Connected;
use self::outbox::Outbox;
use super::{AppState, refusal};
use crate::admin::{self, Context, Events};

const MAX_FRAME_BYTES: usize = 512 << 10;
const MAX_BACKLOG_BYTES: usize = 1536 << 10;
const TICK_INTERVAL: Duration = Duration::from_secs(30);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Per connection. Further frames are read when some of these have finished.
const MAX_RUNNING: usize = 64;

static PERMITS: Semaphore = Semaphore::const_new(1024);

/// The code and the reason to close with.
type CloseReason = (u16, &'static str);

const GONE: CloseReason = (close_code::NORMAL, "");
const BAD_FRAME: CloseReason =
    (close_code::SIZE, "the frame is malformed, or larger than maxPayload");
/// A client that reconnects reloads its state, which makes up for the missed events.
const MISSED: CloseReason = (close_code::RESTART, "events were missed");
const TOO_SLOW: CloseReason = (close_code::POLICY, "the reader is too slow");

pub(super) async fn upgrade(State(state): State<AppState>, upgrade: WebSocketUpgrade) -> Response {
    let Ok(permit) = PERMITS.try_acquire() else {
        return refusal(http::StatusCode::SERVICE_UNAVAILABLE, "too many sockets are open");
    };
    let upgrade = upgrade.max_message_size(MAX_FRAME_BYTES).max_frame_size(MAX_FRAME_BYTES);
    upgrade.on_upgrade(async move |socket| {
        let (sink, mut stream) = socket.split();
        let outbox = Outbox::new(sink);
        let Err((code, reason)) = serve(&state, &mut stream, &outbox).await;
        if (code, reason) == TOO_SLOW {
            tracing::warn!("an operator's socket is closed: {reason}");
        }
        outbox.close((code, reason), stream).await;
        drop(permit);
    })
}

async fn serve(
    state: &AppState,
    stream: &mut SplitStream<WebSocket>,
    outbox: &Outbox,
) -> Result<std::convert::Infallible, CloseReason> {
    let send = async |frame: Json| outbox.send(&frame).await;
    let challenge = json!({"nonce": uuid::Uuid::new_v4().to_string(), "ts": now_ms()});
    send(frames::event("connect.challenge", challenge.into()).into()).await?;

    let first = timeout(CONNECT_TIMEOUT, next_frame(stream)).await;
    let first = first.map_err(|_| (close_code::POLICY, "no connect request in time"))??;
    // A browser connects the moment that it has a session, which another node may have opened.
    let _ = timeout(CATCH_UP_TIMEOUT, state.gateway.definitions.catch_up()).await;
    let mut events = Events::new(&state.gateway);
    let connected = first.map_err(|response| (response, close_code::POLICY)).and_then(|request| {
        match handshake::connect(state, &request) {
            Ok(connected) => Ok((request.id, connected)),
            Err((error, code)) => Err((frames::response(request.id, Err(error)), code)),
        }
    });
    let (id, Connected { token, operator, hello }) = match connected {
        Ok(connected) => connected,
        Err((response, code)) => {
            return send(response).await.and(Err((code, "connect was refused")));
        }
    };
    send(frames::response(id, Ok(hello))).await?;

    let context = Context { gateway: state.gateway.clone(), operator };
    let still_valid = || {
        // A person's scopes follow the config, and can shrink.
        let is_valid = (state.gateway.setup().operator(&state.gateway.sessions, token))
            .is_some_and(|now| context.operator.scopes.iter().all(|&scope| now.may(scope)));
        is_valid.then_some(()).ok_or((close_code::POLICY, "the token was revoked"))
    };
    let mut running = JoinSet::new();
    let mut ticks = interval_at(Instant::now() + TICK_INTERVAL, TICK_INTERVAL);
    let mut sequence = 0_u64;
    let mut numbered = |name, payload| {
        sequence += 1;
        frames::event(name, payload).with("seq", Json::of(&sequence)).into()
    };
    let behind = if state.gateway.definitions.is_shared() { MISSED } else { TOO_SLOW };
    loop {
        let frame = tokio::select! {
            frame = next_frame(stream), if running.len() < MAX_RUNNING => match frame? {
                Ok(frames::Request { id, method, params }) => {
                    still_valid()?;
                    let context = context.clone();
                    running.spawn(async move {
                        frames::response(id, admin::dispatch(&context, &method, params.as_ref()).await)
                    });
                    continue;
                }
                Err(response) => response,
            },
            Some(response) = running.join_next() => response.map_err(|_| (close_code::ERROR, "internal error"))?,
            event = events.next() => {
                let (event, payload) = event.ok_or(behind)?;
                still_valid()?;
                if !event.scope.is_none_or(|scope| context.operator.may(scope)) {
                    continue;
                }
                numbered(event.name, payload)
            }
            _ = ticks.tick() => {
                still_valid()?;
                numbered("tick", json!({"ts": now_ms()}).into())
            }
            () = state.stopping.cancelled() => return Err((close_code::AWAY, "the gateway is stopping")),
        };
        send(frame).await?;
    }
}

async fn next_frame(
    stream: &mut SplitStream<WebSocket>,
) -> Result<Result<frames::Request, Json>, CloseReason> {
    loop {
        match stream.next().await {
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
            Some(Ok(Message::Close(_))) | None => return Err(GONE),
            Some(Ok(message)) => return Ok(frames::read(message.into_data())),
            Some(Err(_)) => return Err(BAD_FRAME),
        }
    }
}
