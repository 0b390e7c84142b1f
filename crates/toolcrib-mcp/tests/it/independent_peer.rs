//! Both sides against rmcp, which shares no code with this crate.

use std::sync::Arc;

use http::HeaderMap;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{
    StreamableHttpClientTransport, StreamableHttpServerConfig, StreamableHttpService,
};
use rmcp::{ErrorData, RoleClient, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::io::{duplex, split};
use toolcrib_json::Json;
use toolcrib_mcp::client::{List, ToolCall, Transport, Upstream};
use toolcrib_mcp::{Era, relay};

use crate::support::endpoint::{TOOL, TestEndpoint};
use crate::support::peers::Server;
use crate::support::{options, over_http, tool_call};

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![serde_json::from_str(TOOL).unwrap()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::structured(request.arguments.unwrap().into()).into())
    }
}

async fn use_upstream(transport: Transport, era: Era) {
    let known_era = (era == Era::Legacy).then_some(era);
    let upstream = Upstream::connect(transport, options(known_era).0).await.unwrap();
    assert_eq!(upstream.version().era(), era);
    let tools = upstream.list(List::Tools).await.unwrap().entries;
    let arguments = Json::from(json!({"region": "é"}));
    let tool = ToolCall { arguments: &arguments, definition: &tools[0], ..tool_call("echo") };
    assert_eq!(upstream.call_tool(tool).await.unwrap().get("structuredContent"), Some(arguments));
    upstream.close().await;
}

#[tokio::test]
async fn the_client_uses_its_server_on_both_transports() {
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(|| Ok(Echo), sessions, StreamableHttpServerConfig::default());
    let server = Server::start(move |request| {
        let service = service.clone();
        async move { Some(service.handle(request).await) }
    })
    .await;
    for era in [Era::Legacy, Era::Modern] {
        use_upstream(over_http(&server.url), era).await;

        let (ours, theirs) = duplex(4096);
        tokio::spawn(async { Echo.serve(theirs).await.unwrap().waiting().await });
        let (reader, writer) = split(ours);
        use_upstream(Transport::Pipes { reader: Box::new(reader), writer: Box::new(writer) }, era)
            .await;
    }
}

async fn use_endpoint(client: RunningService<RoleClient, ()>) {
    assert_eq!(client.list_all_tools().await.unwrap()[0].name, "echo");
    let arguments = json!({"region": "é", "steps": 2}).as_object().unwrap().clone();
    let result =
        client.call_tool(CallToolRequestParams::new("echo").with_arguments(arguments)).await;
    assert_eq!(json!(result.unwrap().content), json!([{"type": "text", "text": "ok"}]));
    client.cancel().await.unwrap();
}

#[tokio::test]
async fn its_client_uses_the_endpoint_directly_and_through_the_relay() {
    let (server, _) = TestEndpoint::new().server().await;
    let modern =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for lifecycle in [ClientLifecycleMode::Initialize, modern] {
        let direct = StreamableHttpClientTransport::from_uri(server.url.to_string());
        use_endpoint(().serve_with_lifecycle(direct, lifecycle.clone()).await.unwrap()).await;

        let (ours, theirs) = duplex(4096);
        let (reader, writer) = split(ours);
        let relay =
            tokio::spawn(relay::run(reader, writer, server.url.clone(), HeaderMap::new(), None));
        use_endpoint(().serve_with_lifecycle(theirs, lifecycle).await.unwrap()).await;
        relay.await.unwrap().unwrap();
    }
}
