//! Running a gateway for others: its probes, metrics, logs, traces and TLS.

mod logs;
mod metrics;
mod tls;
mod traces;
