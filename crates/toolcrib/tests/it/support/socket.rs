//! An operator's connection to `/ws`.

use std::collections::VecDeque;
use std::fmt::Display;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{Gateway, soon, value};

pub(crate) struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// Those that came while a response was awaited.
    events: VecDeque<Value>,
    last_id: u64,
}

impl Socket {
    /// Before the handshake.
    pub(crate) async fn open(gateway: &Gateway) -> Self {
        let url = format!("ws://{}/ws", gateway.address);
        let opening = tokio_tungstenite::connect_async_with_config(url, None, true);
        let (stream, _) = soon("the upgrade", Box::pin(opening)).await.unwrap();
        Self { stream, events: VecDeque::new(), last_id: 0 }
    }

    pub(crate) async fn connect(gateway: &Gateway, token: &str) -> Self {
        let mut socket = Self::open(gateway).await;
        socket.event("connect.challenge").await;
        socket.request("connect", Self::hello(token)).await.unwrap();
        socket
    }

    /// The params of `connect`.
    pub(crate) fn hello(token: &str) -> Value {
        let client = json!({"id": "test", "version": "1", "platform": "linux", "mode": "cli"});
        json!({"minProtocol": 3, "maxProtocol": 4, "client": client, "auth": {"token": token}})
    }

    /// A socket that has broken shows in the next [`Self::frame`].
    pub(crate) async fn send(&mut self, frame: impl Display) {
        let _ = soon("room to send", self.stream.send(Message::text(frame.to_string()))).await;
    }

    /// The next frame, or the code with which the socket was closed: 1006 if it just broke.
    pub(crate) async fn frame(&mut self) -> Result<Value, u16> {
        loop {
            match soon("a frame", self.stream.next()).await {
                Some(Ok(Message::Text(text))) => return Ok(value(&text)),
                Some(Ok(Message::Close(Some(close)))) => return Err(close.code.into()),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(1006),
            }
        }
    }

    /// Reads on to the close, and gives its code.
    pub(crate) async fn closed(&mut self) -> u16 {
        loop {
            if let Err(code) = self.frame().await {
                return code;
            }
        }
    }

    /// The response's payload or error.
    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.last_id += 1;
        let id = self.last_id.to_string();
        self.send(json!({"type": "req", "id": id, "method": method, "params": params})).await;
        loop {
            let mut frame = self.frame().await.unwrap();
            if frame["type"] == "event" {
                self.events.push_back(frame);
                continue;
            }
            assert_eq!(frame["id"], id);
            return if frame["ok"] == true {
                Ok(frame["payload"].take())
            } else {
                Err(frame["error"].take())
            };
        }
    }

    /// The next event's whole frame.
    pub(crate) async fn next_event(&mut self) -> Value {
        match self.events.pop_front() {
            Some(frame) => frame,
            None => self.frame().await.unwrap(),
        }
    }

    /// The payload of the next event of this name. Others before it are dropped.
    pub(crate) async fn event(&mut self, name: &str) -> Value {
        soon(name, async {
            loop {
                let mut frame = self.next_event().await;
                if frame["event"] == name {
                    return frame["payload"].take();
                }
            }
        })
        .await
    }
}
