//! What a gateway tells the systems that watch it: metrics and traces. Neither holds a
//! call's arguments or its result.

mod calls;
mod metrics;
mod traces;

pub(crate) use metrics::Metrics;
pub use traces::{ENDPOINT_VARIABLES, Traces};
