//! What each node did in a trial run. It is gathered as it happens, so it outlives a killed worker.

use std::time::Instant;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use super::RunError;
use super::protocol::Stage;
use crate::Program;

/// The most values and log text that one trace keeps.
const MAX_TRACE_BYTES: usize = 8 << 20;
/// The most lines logged by one node.
const MAX_LOG_LINES: usize = 1000;

/// A trial run. Any part of it may hold a secret that the workflow was given.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// The result, if the run succeeded.
    #[schemars(with = "Option<serde_json::Value>")]
    pub output: Option<Json>,
    /// Why that result is `{}`, if it is.
    pub why_empty: Option<String>,
    /// Why the run failed, if it did.
    pub error: Option<RunError>,
    /// Every node, in dependency order.
    pub nodes: Vec<NodeTrace>,
    /// How long the whole run took.
    pub duration_ms: f64,
}

/// What one node did.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeTrace {
    /// The node's id.
    pub node: String,
    /// How far it got.
    pub status: NodeStatus,
    /// What it was given.
    #[schemars(with = "Option<serde_json::Value>")]
    pub inputs: Option<Json>,
    /// What it gave.
    #[schemars(with = "Option<serde_json::Value>")]
    pub outputs: Option<Json>,
    /// What it wrote to `console`.
    pub logs: Vec<LogLine>,
    /// From its start to its end, including waits.
    pub duration_ms: f64,
    /// Whether values or log lines were left out for their size.
    pub truncated: bool,
}

/// How far a node got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NodeStatus {
    /// The run ended before its turn.
    #[default]
    NotReached,
    /// An edge that it needs was closed.
    Skipped,
    /// It was still running when the run ended.
    Stopped,
    /// The run's error is this node's.
    Failed,
    /// It gave its outputs.
    Done,
}

/// One call of a `console` method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogLine {
    /// Which method.
    pub level: LogLevel,
    /// Its arguments, with spaces between.
    pub text: String,
}

/// The methods of `console`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LogLevel {
    Debug,
    Log,
    Info,
    Warn,
    Error,
}

pub(super) struct Recorder {
    began: Instant,
    /// Each node with the time at which it started.
    nodes: IndexMap<String, (NodeTrace, Instant)>,
    bytes_left: usize,
}

fn ms_since(then: Instant) -> f64 {
    then.elapsed().as_secs_f64() * 1000.0
}

/// Keeps a value whole or not at all, since half a secret would escape masking.
fn fit<T>(value: Option<T>, size: impl Fn(&T) -> usize, bytes_left: &mut usize) -> Option<T> {
    *bytes_left = bytes_left.checked_sub(size(value.as_ref()?))?;
    value
}

impl Recorder {
    pub(super) fn new(ids: &[String]) -> Self {
        let began = Instant::now();
        let blank = |id: &String| NodeTrace { node: id.clone(), ..NodeTrace::default() };
        let nodes = ids.iter().map(|id| (id.clone(), (blank(id), began))).collect();
        Self { began, nodes, bytes_left: MAX_TRACE_BYTES }
    }

    pub(super) fn progress(&mut self, id: &str, stage: Stage, values: Option<Json>) {
        let Some((node, started)) = self.nodes.get_mut(id) else { return };
        let values = fit(values, |values| values.as_str().len(), &mut self.bytes_left);
        node.truncated |= values.is_none() && stage != Stage::Skipped;
        match stage {
            Stage::Started => {
                (node.status, node.inputs) = (NodeStatus::Stopped, values);
                *started = Instant::now();
            }
            Stage::Done => {
                (node.status, node.outputs) = (NodeStatus::Done, values);
                node.duration_ms = ms_since(*started);
            }
            Stage::Skipped => node.status = NodeStatus::Skipped,
        }
    }

    pub(super) fn log(&mut self, id: &str, level: LogLevel, text: Option<String>) {
        let Some((node, _)) = self.nodes.get_mut(id) else { return };
        let text = text.filter(|_| node.logs.len() < MAX_LOG_LINES);
        match fit(text, String::len, &mut self.bytes_left) {
            Some(text) => node.logs.push(LogLine { level, text }),
            None => node.truncated = true,
        }
    }

    pub(super) fn finish(self, outcome: Result<Json, RunError>, program: &Program) -> Trace {
        let failed = outcome.as_ref().err().and_then(|error| error.node.as_ref());
        let nodes = self.nodes.into_values().map(|(mut node, started)| {
            if node.status == NodeStatus::Stopped {
                node.duration_ms = ms_since(started);
            }
            if failed == Some(&node.node) {
                node.status = NodeStatus::Failed;
            }
            node
        });
        let nodes = nodes.collect();
        let error = outcome.as_ref().err().cloned();
        let output = outcome.ok();
        let why_empty =
            output.as_ref().and_then(|output| program.why_empty(output)).map(Into::into);
        Trace { output, why_empty, error, nodes, duration_ms: ms_since(self.began) }
    }
}
