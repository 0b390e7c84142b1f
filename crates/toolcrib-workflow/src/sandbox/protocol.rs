//! What the gateway and a worker say to each other: one JSON value on each line.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use super::LogLevel;
use crate::{Confinement, fetch};

/// Both sides must be of one release.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ToWorker {
    Start(Start),
    /// Settles the call or fetch with this id.
    Answer {
        id: u32,
        outcome: Result<Json, String>,
    },
    /// Asks a worker that is about to be killed for [`FromWorker::Running`].
    Locate,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub code: String,
    pub arguments: Json,
    pub secrets: BTreeMap<String, String>,
    pub time: Duration,
    pub memory: usize,
    pub is_traced: bool,
}

/// None of this is trusted. The prelude writes the requests and the trace events itself.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum FromWorker {
    /// The first message, or why the worker will not serve.
    Ready {
        version: String,
        confinement: Result<Confinement, String>,
    },
    Call {
        id: u32,
        tool: String,
        arguments: Json,
    },
    Fetch {
        id: u32,
        request: fetch::Request,
    },
    /// A node's inputs when it has started, and its outputs when it is done, unless too large.
    Progress {
        node: String,
        stage: Stage,
        values: Option<Json>,
    },
    /// Without text if that is too long.
    Log {
        node: String,
        level: LogLevel,
        text: Option<String>,
    },
    /// A node that has started and is not done.
    Running(Option<String>),
    /// The last message of a run.
    Finished(Result<Json, Failure>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stage {
    Started,
    Done,
    Skipped,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub message: String,
    pub node: Option<String>,
    pub edge: Option<String>,
    /// The lines of `tool.js` on the stack, innermost first, with 0 for any other frame.
    pub lines: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cause {
    #[default]
    Script,
    Arguments,
    Time,
    Memory,
}

pub(crate) fn line(message: &impl Serialize) -> String {
    format!("{}\n", Json::of(message).single_line())
}
