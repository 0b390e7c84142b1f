//! Fuzz targets for the parsers, used by `scripts/fuzz` and the tests. Release builds leave them
//! out. Each target lives beside the code that it checks.
//!
//! Not part of the API.

mod json;

/// Panics if an invariant is broken. Returns whether the parser accepted the input.
pub type Target = fn(&[u8]) -> bool;

/// By the name of the folder that has their seeds.
pub const TARGETS: [(&str, Target); 5] = [
    ("json-rpc", json_rpc),
    ("sse", toolcrib_mcp::fuzz::sse),
    ("admin", toolcrib_gateway::web::fuzz::admin),
    ("import", crate::apps::fuzz::import),
    ("workflow", toolcrib_workflow::fuzz::workflow),
];

fn json_rpc(input: &[u8]) -> bool {
    json::check(input);
    toolcrib_mcp::fuzz::json_rpc(input)
}
