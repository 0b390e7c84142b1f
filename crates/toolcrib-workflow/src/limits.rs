//! What one run may use, and how a definition changes that.

use std::time::Duration;

use indexmap::IndexMap;
use toolcrib_json::Json;

use crate::fault::{Fault, FaultKind};

/// A key of a definition's `limits`.
struct Setting {
    key: &'static str,
    min: u32,
    default: u32,
    max: u32,
}

const TIMEOUT_MS: Setting = Setting { key: "timeoutMs", min: 100, default: 30_000, max: 600_000 };
const MEMORY_MIB: Setting = Setting { key: "memoryMiB", min: 8, default: 64, max: 512 };
const OUTPUT_KIB: Setting = Setting { key: "outputKiB", min: 1, default: 4096, max: 16_384 };
const TOOL_CALLS: Setting = Setting { key: "toolCalls", min: 0, default: 100, max: 1000 };
const FETCHES: Setting = Setting { key: "fetches", min: 0, default: 100, max: 1000 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Time on the clock, including waits for a worker, tools and hosts.
    pub timeout: Duration,
    /// Bytes of JavaScript heap.
    pub memory: usize,
    /// Bytes of the result, as JSON.
    pub output: usize,
    /// Calls of other tools, by tool nodes and by code.
    pub tool_calls: usize,
    pub fetches: usize,
}

impl Limits {
    pub(crate) fn read(written: &IndexMap<String, Json>, faults: &mut Vec<Fault>) -> Self {
        let mut fault = |key: &str, message| {
            faults.push(Fault::new(FaultKind::Declaration, message).field(format!("limits.{key}")));
        };
        let known =
            [TIMEOUT_MS, MEMORY_MIB, OUTPUT_KIB, TOOL_CALLS, FETCHES].map(|setting| setting.key);
        for key in written.keys().filter(|key| !known.contains(&key.as_str())) {
            fault(key, format!("there is no such limit, only {}", known.join(", ")));
        }
        let mut read = |Setting { key, min, default, max }| {
            let Some(value) = written.get(key) else { return default };
            value.to().ok().filter(|value| (min..=max).contains(value)).unwrap_or_else(|| {
                fault(key, format!("must be a whole number from {min} to {max}"));
                default
            })
        };
        Self {
            timeout: Duration::from_millis(read(TIMEOUT_MS).into()),
            memory: (read(MEMORY_MIB) as usize) << 20,
            output: (read(OUTPUT_KIB) as usize) << 10,
            tool_calls: read(TOOL_CALLS) as usize,
            fetches: read(FETCHES) as usize,
        }
    }
}
