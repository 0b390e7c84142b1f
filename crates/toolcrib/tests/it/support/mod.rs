//! Everything around the binary under test. Shares no code with it but raw JSON.
//!
//! A [`Sandbox`] is a user's machine. It runs commands and starts a [`Gateway`], which hands out
//! [`Agent`]s and [`Socket`]s. An [`Upstream`] is a server for the config to point at.

mod agent;
mod endpoint;
mod gateway;
mod http;
mod postgres;
mod relay;
mod sandbox;
mod socket;
mod upstream;

use std::time::{Duration, Instant};

pub(crate) use agent::{Agent, Answer};
pub(crate) use endpoint::Endpoint;
pub(crate) use gateway::Gateway;
pub(crate) use http::{Events, Request};
pub(crate) use postgres::{Postgres, Wire};
pub(crate) use relay::Relay;
pub(crate) use sandbox::{Output, Running, Sandbox};
use serde_json::Value;
pub(crate) use socket::Socket;
use toolcrib_json::Json;
pub(crate) use upstream::{Upstream, reading, writing};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);
const RETRY: Duration = Duration::from_millis(20);

/// MCP before and since its 2026-07-28 revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

impl Era {
    pub(crate) const BOTH: [Self; 2] = [Self::Legacy, Self::Modern];

    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Legacy => "2025-11-25",
            Self::Modern => "2026-07-28",
        }
    }
}

/// Waits for `future`, and fails the test rather than hang.
pub(crate) async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(PATIENCE, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks until `holds` does, for what no event announces.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let asking = async {
        while !holds().await {
            tokio::time::sleep(RETRY).await;
        }
    };
    soon(what, Box::pin(asking)).await;
}

/// What `work` gives, which must be once a deadline of this many `seconds` has passed. It may take
/// a little longer on a busy machine.
pub(crate) async fn after<T>(seconds: u64, work: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let (outcome, time) = (work.await, began.elapsed());
    assert!((seconds..seconds + 20).contains(&time.as_secs()), "it took {time:?}, not {seconds} s");
    outcome
}

pub(crate) fn raw(text: impl std::fmt::Display) -> Json {
    let text = text.to_string();
    Json::parse(text.clone()).unwrap_or_else(|error| panic!("{error}: {text}"))
}

pub(crate) fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// Toolset entries that enable these ids, globs or tags.
pub(crate) fn entries(tools: &[&str]) -> Value {
    tools.iter().map(|id| serde_json::json!({"toolId": id, "enabled": true})).collect()
}

/// The string under `key` in each item of `list`.
pub(crate) fn each(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub(crate) fn assert_contains(text: impl std::fmt::Display, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl std::fmt::Display, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
