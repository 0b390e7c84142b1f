//! `examples/permissions.rs`, against a client that shares no code with it.

use std::path::Path;
use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{assert_contains, soon};

const ROLES: [(&str, &[&str]); 5] = [
    ("admin", &["admin", "analytics", "audit", "billing", "core"]),
    ("analyst", &["analytics", "core", "reports"]),
    ("member", &["core", "reports"]),
    ("guest", &["core"]),
    ("stranger", &["core"]),
];

async fn visit(url: &str, role: &str, toolsets: &[&str], lifecycle: ClientLifecycleMode) {
    let id = [("mcp-client-id".parse().unwrap(), role.parse().unwrap())];
    let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(id.into());
    let transport = StreamableHttpClientTransport::from_config(config);
    let client = ().serve_with_lifecycle(transport, lifecycle).await.unwrap();

    let tools = client.list_all_tools().await.unwrap();
    let keys: Vec<_> = tools.iter().map(|tool| tool.name.split_once('.').unwrap().0).collect();
    assert_eq!(keys, toolsets);
    assert_eq!(tools.iter().any(|tool| tool.name == "admin.deleteUser"), role == "admin");

    let pong = client.call_tool(CallToolRequestParams::new("core.ping")).await.unwrap();
    assert_eq!(json!(pong.content)[0]["text"], "pong");

    let user = json!({"userId": "7"}).as_object().unwrap().clone();
    let deletion = CallToolRequestParams::new("admin.deleteUser").with_arguments(user);
    let outcome = client.call_tool(deletion).await;
    if role == "admin" {
        assert_eq!(json!(outcome.unwrap().content)[0]["text"], "admin deleted the user 7");
    } else {
        assert_contains(outcome.unwrap_err(), "Unknown tool: admin.deleteUser");
    }
    client.cancel().await.unwrap();
}

#[tokio::test]
async fn every_role_pings_and_only_the_admin_deletes_users() {
    let program = Path::new(env!("CARGO_BIN_EXE_toolcrib")).with_file_name("examples/permissions");
    let mut command = tokio::process::Command::new(program);
    let started = command.arg("127.0.0.1:0").stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut example = started.expect("`--test` builds no examples: cargo build --examples");
    let mut lines = BufReader::new(example.stdout.take().unwrap()).lines();
    let greeting = soon("the greeting", lines.next_line()).await.unwrap().unwrap();
    let url = greeting.strip_prefix("Serving ").unwrap();

    let modern =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for lifecycle in [ClientLifecycleMode::Initialize, modern] {
        for (role, toolsets) in ROLES {
            soon(role, Box::pin(visit(url, role, toolsets, lifecycle.clone()))).await;
        }
    }
}
