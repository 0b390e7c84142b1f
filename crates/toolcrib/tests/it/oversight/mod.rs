//! What keeps agents in check: rules, approvals, notices, the audit log and pinned definitions.

mod approvals;
mod audit;
mod crashes;
mod holding;
mod notices;
mod pins;
mod replay;
mod rule_tests;
mod rules;
pub(crate) mod scene;
mod schemas;
mod similar;
mod suggestions;
mod watching;
