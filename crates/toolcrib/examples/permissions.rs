//! One server, four roles, and a different list of tools for each.
//!
//! ```sh
//! cargo run --example permissions [ADDRESS]
//! ```
//!
//! A client names its role in the `mcp-client-id` header. That is no proof, so only clients on this
//! machine are believed. A real server would look up a token, as `BearerResolver` does.

#![expect(clippy::print_stdout, reason = "it tells its user where to connect")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolcrib::{
    BoxError, Caller, Catalog, Grant, NoArguments, Options, StaticResolver, Tool, Toolset,
    create_permission_based_mcp_server,
};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let guest = Grant::toolsets(["core"]);
    let roles = StaticResolver::new(guest)
        .client("admin", Grant::toolsets(["core", "admin", "analytics", "billing", "audit"]))
        .client("analyst", Grant::toolsets(["core", "analytics", "reports"]))
        .client("member", Grant::toolsets(["core", "reports"]));
    let options = Options::new().name("permissions").separator(".");
    let server = create_permission_based_mcp_server(catalog(), roles, options).await?;

    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7878".to_owned());
    println!("Serving http://{}/mcp", server.start(address).await?);
    println!("Send `mcp-client-id` with admin, analyst or member. Anyone else is a guest.");

    tokio::signal::ctrl_c().await?;
    server.close().await;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct User {
    /// The user's id.
    user_id: String,
}

/// Only pretends to.
async fn delete_user(User { user_id }: User, caller: Caller) -> Result<String, BoxError> {
    Ok(format!("{} deleted the user {user_id}", caller.id()))
}

fn catalog() -> Catalog {
    let ping = Tool::new("ping", "Check the connection", async |_: NoArguments, _| Ok("pong"));
    let delete_user = Tool::new("deleteUser", "Delete a user's account", delete_user);
    let metrics = sample("getMetrics", "Today's usage", json!({"visits": 1204, "signups": 37}));
    let invoices = sample("listInvoices", "The unpaid invoices", json!({"unpaid": ["INV-17"]}));
    let events = sample("listEvents", "Recent sign-ins", json!({"signIns": ["ann", "bob"]}));
    let report = sample("getReport", "This week's report", json!({"revenue": 8400}));

    Catalog::new()
        .toolset("core", Toolset::new("Core", "For everyone").tool(ping.read_only()))
        .toolset("admin", Toolset::new("Admin", "Managing users").tool(delete_user))
        .toolset("analytics", Toolset::new("Analytics", "How the product is used").tool(metrics))
        .toolset("billing", Toolset::new("Billing", "Invoices and payments").tool(invoices))
        .toolset("audit", Toolset::new("Audit", "Who did what").tool(events))
        .toolset("reports", Toolset::new("Reports", "Regular summaries").tool(report))
}

/// A tool that always gives the same answer.
fn sample(name: &str, description: &str, answer: serde_json::Value) -> Tool {
    let handler = move |_: NoArguments, _| std::future::ready(Ok(answer.clone()));
    Tool::new(name, description, handler).read_only()
}
