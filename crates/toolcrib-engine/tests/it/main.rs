//! The gate on a store in memory that can fail or stall, under a paused clock.
#![cfg(test)]

mod approvals;
mod audit;
mod bounds;
mod failing_store;
mod fixture;
mod laws;
mod leaving;
mod limits;
mod mask;
mod store;
mod subjects;
mod views;
