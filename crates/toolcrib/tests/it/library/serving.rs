//! Starting, mounting and closing.

use std::net::SocketAddr;

use axum::Router;
use serde_json::json;
use tokio::net::TcpListener;
use toolcrib::{Catalog, NoArguments, Options, Tool, Toolset};

use super::{App, Count, catalog_of, listed};
use crate::support::{Agent, Era, Request, assert_contains, soon};

/// Serves `routes` as an application would, and gives the address.
pub(super) async fn mount(routes: Router, knows_peer: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        if knows_peer {
            axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await
        } else {
            axum::serve(listener, routes).await
        }
    });
    address
}

#[tokio::test]
async fn the_routes_nest_in_an_application_and_leave_its_own_alone() {
    let schema = json!({"type": "object", "required": ["region"]});
    let options = Options::new().config_schema(schema.clone()).allow_host("shop.example");
    let app = App::open(catalog_of(&["a"]), options).await;
    let own = axum::routing::get(async || "the shop");
    let routes = Router::new().route("/", own).nest("/tools", app.server.router());
    let mounted = mount(routes, false).await;
    let home = Request::new(&mounted, "GET", "/").header("host", "other.example");
    assert_eq!(home.send().await.text().await, "the shop");

    for (address, base) in [(&mounted, "/tools"), (&app.address, "")] {
        let at = |method, path| Request::new(address, method, &format!("{base}{path}"));
        assert_eq!(at("GET", "/healthz").send().await.json().await, json!({"ok": true}));
        let config = at("GET", "/.well-known/mcp-config").send().await;
        assert_eq!(config.headers["content-type"], "application/schema+json");
        assert_eq!(config.json().await, schema);

        let post = at("POST", "/mcp");
        assert_eq!(Agent::connect(post.clone(), Era::Legacy).await.tools().await, ["a__who"]);
        assert_eq!(listed(post.clone().header("host", "shop.example")).await.unwrap(), ["a__who"]);
        assert_eq!(listed(post.clone().header("origin", "https://other.example")).await, Err(403));
        let refusal = post.header("host", "other.example").send().await.text().await;
        assert_contains(refusal, "this Host is not allowed; see `Options::allow_host`");
    }
}

#[tokio::test]
async fn closing_ends_streams_refuses_new_requests_and_waits_for_running_calls() {
    for (era, is_mounted) in [(Era::Legacy, false), (Era::Modern, false), (Era::Modern, true)] {
        let steps = Count::default();
        let counted = steps.clone();
        let slow = Tool::new("slow", "", move |_: NoArguments, _| {
            let steps = counted.clone();
            async move {
                steps.add();
                steps.reaches(2).await;
                Ok("finished")
            }
        });
        let catalog = Catalog::new().toolset("a", Toolset::new("A", "").tool(slow));
        let mut app = App::open(catalog, Options::new()).await;
        if is_mounted {
            app.address = mount(app.server.router(), false).await;
        }
        let ann = app.agent("ann", era).await;
        let mut events = ann.listen().await;
        let call = tokio::spawn(async move { ann.call("a__slow", "{}").await.text() });
        steps.reaches(1).await;

        let server = app.server.clone();
        let closing = tokio::spawn(async move { server.close().await });
        assert_eq!(events.next_method().await, None);
        let status = app.post().try_send().await.map(|response| response.status);
        assert_eq!(status, is_mounted.then_some(503));
        assert!(!closing.is_finished());
        steps.add();
        assert_eq!(call.await.unwrap(), "finished");
        soon("the server to close", closing).await.unwrap();
        assert_contains(app.server.start("127.0.0.1:0").await.unwrap_err(), "closed");
    }
}

#[tokio::test]
async fn an_address_in_use_is_an_error() {
    let app = App::open(Catalog::new(), Options::new()).await;
    assert_contains(app.server.start(&app.address).await.unwrap_err(), "cannot listen");
}
