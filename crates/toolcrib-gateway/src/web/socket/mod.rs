//! `/ws`: the admin methods, and live events.

mod frames;
#[cfg(debug_assertions)]
pub mod fuzz;
mod handshake;
mod outbox;

use std::sync::LazyLock;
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

use self::handshake::Welcome;
use self::outbox::Outbox;
use super::{Shared, refusal};
use crate::admin::{self, Context, Events};

const LARGEST_FRAME: usize = 512 << 10;
const LARGEST_BACKLOG: usize = 1536 << 10;
const TICK: Duration = Duration::from_secs(30);
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Per connection. Further frames are read when some of these have finished.
const MOST_RUNNING: usize = 64;

static PLACES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(1024));

/// The code and the reason to close with.
type Farewell = (u16, &'static str);

const GONE: Farewell = (close_code::NORMAL, "");
const CATCH_UP: Duration = Duration::from_secs(1);
/// Whoever connects anew also looks at everything again.
const MISSED: Farewell = (close_code::RESTART, "events were missed");
const TOO_SLOW: Farewell = (close_code::POLICY, "the reader is too slow");

pub(super) async fn upgrade(State(shared): State<Shared>, upgrade: WebSocketUpgrade) -> Response {
    let Ok(place) = PLACES.try_acquire() else {
        return refusal(http::StatusCode::SERVICE_UNAVAILABLE, "too many sockets are open");
    };
    upgrade.max_message_size(LARGEST_FRAME).max_frame_size(LARGEST_FRAME).on_upgrade(
        async move |socket| {
            let (sink, mut stream) = socket.split();
            let outbox = Outbox::new(sink);
            let Err((code, reason)) = converse(&shared, &mut stream, &outbox).await;
            if (code, reason) == TOO_SLOW {
                tracing::warn!("an operator's socket is closed: {reason}");
            }
            outbox.close(code, reason, stream).await;
            drop(place);
        },
    )
}

async fn converse(
    shared: &Shared,
    stream: &mut SplitStream<WebSocket>,
    outbox: &Outbox,
) -> Result<std::convert::Infallible, Farewell> {
    let send = async |frame: Json| outbox.send(&frame).await;
    let challenge = json!({"nonce": uuid::Uuid::new_v4().to_string(), "ts": now_ms()});
    send(frames::event("connect.challenge", challenge.into()).into()).await?;

    let first = timeout(CONNECT_DEADLINE, next_frame(stream)).await;
    let first = first.map_err(|_| (close_code::POLICY, "no connect request in time"))??;
    // A browser connects the moment that it has a session, which another node may have opened.
    let _ = timeout(CATCH_UP, shared.gateway.definitions.catch_up()).await;
    let mut events = Events::new(&shared.gateway);
    let welcome = first.map_err(|response| (response, close_code::POLICY)).and_then(|request| {
        match handshake::connect(shared, &request) {
            Ok(welcome) => Ok((request.id, welcome)),
            Err((error, code)) => Err((frames::response(request.id, Err(error)), code)),
        }
    });
    let (id, Welcome { token, operator, hello }) = match welcome {
        Ok(welcome) => welcome,
        Err((response, code)) => {
            return send(response).await.and(Err((code, "connect was refused")));
        }
    };
    send(frames::response(id, Ok(hello))).await?;

    let context = Context { gateway: shared.gateway.clone(), operator };
    let still_valid = || {
        // A person's scopes follow the config, and can shrink.
        let is_valid = (shared.gateway.setup().operator(&shared.gateway.sessions, token))
            .is_some_and(|now| context.operator.scopes.iter().all(|&scope| now.may(scope)));
        is_valid.then_some(()).ok_or((close_code::POLICY, "the token was revoked"))
    };
    let mut running = JoinSet::new();
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    let mut sequence = 0_u64;
    let mut numbered = |name, payload| {
        sequence += 1;
        frames::event(name, payload).with("seq", Json::of(&sequence)).into()
    };
    let behind = if shared.gateway.definitions.is_shared() { MISSED } else { TOO_SLOW };
    loop {
        let frame = tokio::select! {
            frame = next_frame(stream), if running.len() < MOST_RUNNING => match frame? {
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
            () = shared.stopping.cancelled() => return Err((close_code::AWAY, "the gateway is stopping")),
        };
        send(frame).await?;
    }
}

async fn next_frame(
    stream: &mut SplitStream<WebSocket>,
) -> Result<Result<frames::Request, Json>, Farewell> {
    loop {
        match stream.next().await {
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
            Some(Ok(Message::Close(_))) | None => return Err(GONE),
            Some(Ok(message)) => return Ok(frames::read(message.into_data())),
            Some(Err(_)) => {
                return Err((
                    close_code::SIZE,
                    "the frame is malformed, or larger than maxPayload",
                ));
            }
        }
    }
}
