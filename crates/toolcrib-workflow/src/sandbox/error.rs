//! Why a run gave no result, told in terms of the graph.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::protocol::{Cause, Failure};
use crate::compile::Region;
use crate::{Program, fault};

/// The longest message taken from a script.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// Why a run gave no result. `Display` gives the place and the cause in one sentence.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunError {
    /// What sort of failure it is.
    pub kind: RunErrorKind,
    /// The cause, without the place. A script wrote it, so it may hold anything that one knew.
    pub message: String,
    /// The id of the node that failed or was running. For an edge, its target.
    pub node: Option<String>,
    /// The id of the edge that failed.
    pub edge: Option<String>,
    /// The line in the node's code or the edge's condition, from 1.
    pub line: Option<usize>,
}

/// The sorts of [`RunError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunErrorKind {
    /// The arguments do not fit the input schema. No node ran.
    Arguments,
    /// A secret has no value, the nesting is too deep, or no worker could be had. No node ran.
    NotStarted,
    /// A node threw, gave a wrong value, or waits for something that cannot happen.
    Script,
    /// The run used up its time.
    Timeout,
    /// The run used up its memory.
    Memory,
    /// The result, or something that the run sent, is over the limit.
    TooLarge,
    /// The worker process died or spoke nonsense.
    WorkerLost,
}

impl RunError {
    pub(super) fn new(kind: RunErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), node: None, edge: None, line: None }
    }

    pub(super) fn reported(failure: Failure, program: &Program) -> Self {
        let Failure { cause, mut message, node, edge, lines } = failure;
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let error = match cause {
            Cause::Script => Self::new(RunErrorKind::Script, message),
            Cause::Arguments => Self::new(RunErrorKind::Arguments, message),
            Cause::Time => {
                let seconds = program.limits.timeout.as_secs_f64();
                let message = format!("the workflow ran out of time ({seconds} s)");
                Self::new(RunErrorKind::Timeout, message)
            }
            Cause::Memory => {
                let size = program.limits.memory >> 20;
                let message = format!("the workflow ran out of memory ({size} MiB)");
                Self::new(RunErrorKind::Memory, message)
            }
        };
        let written_by_user = lines.iter().find_map(|line| {
            // Before its first call, a script is at the line that opens it, which counts as 0.
            let start = if cause == Cause::Time { line.checked_add(1)? } else { *line };
            let is_there =
                |region: &&Region| region.lines.contains(line) || region.lines.start == start;
            let region = program.regions.iter().find(is_there)?;
            Some((region, line + 1 - region.lines.start))
        });
        let Some((region, line)) = written_by_user else {
            let node = node.filter(|node| program.nodes.contains(node));
            let edge = edge.filter(|edge| edge.len() <= MAX_MESSAGE_BYTES);
            return Self { node, edge, ..error };
        };
        let line =
            if cause == Cause::Time { running_loop(region, line, &lines) } else { Some(line) };
        Self { node: Some(region.node.clone()), edge: region.edge.clone(), line, ..error }
    }
}

/// The first line of the loop that was running, if that can be told. The engine notes its place at
/// calls and not at jumps, so `line` may lie before that loop.
fn running_loop(region: &Region, line: usize, stack: &[usize]) -> Option<usize> {
    let mut unfinished = region.loops.iter().filter(|lines| *lines.end() >= line);
    let (Some(only), None) = (unfinished.next(), unfinished.next()) else { return None };
    // Within a built-in or a function of its own, the call at `line` may be what takes the time.
    let is_at_top = stack.first() == Some(&(region.lines.start + line - 1))
        && !stack.iter().skip(1).any(|outer| region.lines.contains(outer));
    (only.contains(&line) || is_at_top).then_some(*only.start())
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fault::write_at(f, &[("node", &self.node), ("edge", &self.edge)], self.line, &self.message)
    }
}

impl std::error::Error for RunError {}
