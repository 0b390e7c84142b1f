//! What a source has said lately, outside the protocol.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Gate, now_ms, truncate, visible_line};

use crate::process::without_ansi;

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 2000;

/// Secrets are masked in it, colours left out, and other control characters spelled out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogLine {
    pub time_ms: i64,
    pub text: String,
}

pub(super) struct SourceLog {
    source: String,
    gate: Arc<Gate>,
    lines: Mutex<VecDeque<LogLine>>,
}

impl SourceLog {
    pub(super) fn new(source: &str, gate: Arc<Gate>) -> Self {
        Self { source: source.to_owned(), gate, lines: Mutex::default() }
    }

    /// Gives the line as it was kept, fit to be shown anywhere.
    pub(super) fn push(&self, line: &str) -> String {
        let line = without_ansi(line);
        let snapshot = self.gate.snapshot();
        let text = visible_line(truncate(snapshot.mask().text(&line).trim_end(), MAX_LINE_BYTES));
        tracing::debug!("{}: {text}", self.source);
        let mut lines = self.lines.lock();
        if lines.len() == MAX_LINES {
            lines.pop_front();
        }
        lines.push_back(LogLine { time_ms: now_ms(), text: text.clone() });
        text
    }

    pub(super) fn lines(&self) -> Vec<LogLine> {
        self.lines.lock().iter().cloned().collect()
    }
}
