//! What a gateway tells the systems that watch it: logs, metrics and traces. None of them holds a
//! call's arguments or its result.

pub(crate) mod logs;
mod metrics;
mod tally;
mod traces;

pub(crate) use metrics::Metrics;
pub(crate) use traces::{ENDPOINT_VARIABLES, Traces};
