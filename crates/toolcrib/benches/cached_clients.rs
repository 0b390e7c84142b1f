//! What 10,000 cached clients add to a server's own memory. Linux only. See docs/reference/library.md.

#![expect(
    clippy::print_stdout,
    clippy::indexing_slicing,
    clippy::cast_precision_loss,
    reason = "a benchmark prints rounded figures, and may panic"
)]

mod support;

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use support::request;
use toolcrib::{
    BoxError, Catalog, ClientInfo, Grant, NoArguments, Options, ResolveError, Tool, Toolset,
    create_permission_based_mcp_server,
};

const CLIENTS: usize = 10_000;
const TOOLSETS: usize = 10;
const TOOLS_PER_SET: usize = 10;

static LOOKUPS: AtomicUsize = AtomicUsize::new(0);

/// The token is a number, which decides how many toolsets its holder has: from one to all.
async fn resolve(client: ClientInfo) -> Result<Grant, ResolveError> {
    LOOKUPS.fetch_add(1, Ordering::Relaxed);
    let number: usize = client.bearer_token().unwrap_or_default().parse()?;
    let keys = (0..=number % TOOLSETS).map(|set| format!("set{set}"));
    Ok(Grant::toolsets(keys).client_id(format!("customer-{number}")))
}

fn catalog() -> Catalog {
    let tool =
        |number| Tool::new(format!("tool{number}"), "Answers", async |_: NoArguments, _| Ok(1));
    let set = || (0..TOOLS_PER_SET).map(tool).fold(Toolset::new("Set", "Tools"), Toolset::tool);
    (0..TOOLSETS).fold(Catalog::new(), |catalog, key| catalog.toolset(format!("set{key}"), set()))
}

fn own_mib() -> Result<f64, BoxError> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).ok_or("no RssAnon")?;
    Ok(line.trim_end_matches("kB").trim().parse::<usize>()? as f64 / 1024.0)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let options = Options::new().cache_capacity(CLIENTS);
    let server = create_permission_based_mcp_server(catalog(), resolve, options).await?;
    let routes = &mut server.router();
    // The first request makes what all clients share.
    request(routes, "0", "tools/list", json!({})).await?;
    let before = own_mib()?;

    let client = json!({"name": "benchmark", "version": "1"});
    let session =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    for (state, method, params) in [
        ("each has listed its tools", "tools/list", json!({})),
        ("each also has a legacy session", "initialize", session),
    ] {
        for number in 0..CLIENTS {
            request(routes, &number.to_string(), method, params.clone()).await?;
        }
        println!("{CLIENTS} clients, {state}: {:.1} MiB", own_mib()? - before);
    }
    assert_eq!(LOOKUPS.load(Ordering::Relaxed), CLIENTS, "every client stayed in the cache");
    Ok(())
}
