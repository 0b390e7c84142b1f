//! MCP Apps: views, their calls, and the tools that only they may see.

use serde_json::{Value, json};

use super::{agent, gateway_for, library, logged, plain};
use crate::support::{
    Agent, Era, Gateway, Upstream, assert_contains, assert_lacks, each, reading, writing,
};

const VIEW: &str = "ui://board/main.html";

fn host() -> Value {
    json!({"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}})
}

fn with_ui(mut tool: Value, ui: Value) -> Value {
    tool["_meta"]["ui"] = ui;
    tool
}

/// It lists no view, as it may.
fn app(era: Era) -> Upstream {
    let upstream = library(era, &[], "other://{name}");
    let tools = [
        with_ui(reading("show"), json!({"resourceUri": VIEW})),
        with_ui(reading("poll"), json!({"visibility": ["app"]})),
        with_ui(writing("wipe"), json!({"visibility": ["app"]})),
        with_ui(reading("think"), json!({"visibility": ["model"]})),
    ];
    upstream.script(|script| script.tools = tools.into_iter().map(Into::into).collect());
    upstream
}

async fn read(agent: &Agent, uri: impl Into<Value>) -> crate::support::Answer {
    agent.request("resources/read", json!({"uri": uri.into()})).await
}

#[tokio::test]
async fn the_extension_is_declared_to_servers_of_both_eras() {
    for (era, method) in [(Era::Legacy, "initialize"), (Era::Modern, "tools/list")] {
        let upstream = app(era);
        let _gateway = gateway_for(&upstream.over_stdio()).await;
        assert_contains(
            &upstream.seen(|seen| seen.params(method))[0],
            &host()["extensions"].to_string(),
        );
    }
}

#[tokio::test]
async fn a_view_is_found_at_its_tools_source_and_is_granted_with_that_tool() {
    let (board, notes) = (app(Era::Legacy), library(Era::Legacy, &["ui://notes/a"], "ui://{any}"));
    let narrow = "[clients.narrow]\ntoolsets = ['narrow']\ntoken = 'token-of-narrow'";
    let gateway = gateway_for(&format!(
        "{}\n[sources.notes]\n{}\n{narrow}",
        board.over_http(),
        notes.over_http()
    ))
    .await;
    let toolset = gateway.create_toolset("narrow", &["up.show"]).await;
    for client in ["one", "narrow"] {
        for era in Era::BOTH {
            assert_eq!(
                read(&plain(&gateway, client, era).await, VIEW).await.result()["echo"]["uri"],
                VIEW
            );
        }
    }
    assert!(notes.seen(|seen| seen.params("resources/read").is_empty()));

    let narrow = plain(&gateway, "narrow", Era::Legacy).await;
    read(&narrow, "ui://board/other.html").await.error();
    gateway.rpc("toolset.delete", json!({"id": toolset})).await;
    read(&narrow, VIEW).await.error();
}

#[tokio::test]
async fn a_views_calls_by_the_servers_own_names_pass_the_gate() {
    let upstream = app(Era::Legacy);
    let more = "[[rules]]\ntools = ['up.wipe']\nthen = 'block'";
    let gateway = gateway_for(&format!("{}\n{more}", upstream.over_http())).await;
    for era in Era::BOTH {
        let host = agent(&gateway, "one", era, host()).await;
        let listed = host.request("tools/list", "{}").await.result()["tools"].take();
        assert_eq!(each(&listed, "name"), ["up__show", "up__think", "poll", "show", "wipe"]);
        assert!((2..5).all(|index| listed[index]["_meta"]["ui"]["visibility"] == json!(["app"])));

        assert_eq!(host.call("poll", "{}").await.text(), "poll {}");
        assert_eq!(host.call("show", "{}").await.text(), "show {}");
        assert_contains(host.call("wipe", "{}").await.failure(), "blocked");
        assert_contains(host.call("think", "{}").await.error(), "Unknown tool");
    }
    assert_eq!(
        logged(&gateway).await[..4],
        ["up.poll ok", "up.show ok", "up.wipe refused", "think refused"]
    );
}

#[tokio::test]
async fn app_only_tools_stay_from_the_model_in_every_mode() {
    let upstream = app(Era::Modern);
    let clients = "[clients.search]\nmode = 'search'\ntoolsets = 'ALL'\ntoken = 'token-of-search'\n\
                   [clients.dynamic]\nmode = 'dynamic'\ntoolsets = ['board']\ntoken = 'token-of-dynamic'";
    let gateway = gateway_for(&format!("{}\n{clients}", upstream.over_http())).await;
    gateway.create_toolset("board", &["up.*"]).await;
    for era in Era::BOTH {
        assert_eq!(plain(&gateway, "one", era).await.tools().await, ["up__show", "up__think"]);
        let search = agent(&gateway, "search", era, host()).await;
        let dynamic = agent(&gateway, "dynamic", era, host()).await;
        assert_eq!(dynamic.call("poll", "{}").await.text(), "poll {}");
        let board = json!({"name": "board"});
        for (agent, tool, arguments) in [
            (&search, "search_tools", json!({"query": "poll show"})),
            (&dynamic, "list_toolsets", json!({})),
            (&dynamic, "enable_toolset", board.clone()),
            (&dynamic, "enable_toolset", board.clone()),
            (&dynamic, "describe_toolset", board.clone()),
            (&dynamic, "list_tools", json!({})),
        ] {
            assert_lacks(agent.call(tool, arguments).await.text(), "poll");
        }
        for agent in [&search, &dynamic] {
            agent.call("call_tool", json!({"name": "up__show"})).await.text();
            for name in ["poll", "up__poll", "up.poll"] {
                assert_contains(
                    agent.call("call_tool", json!({"name": name})).await.failure(),
                    "Unknown tool",
                );
            }
            assert_eq!(agent.call("poll", "{}").await.text(), "poll {}");
        }
        assert_eq!(dynamic.tools().await.contains(&"poll".to_owned()), era == Era::Legacy);
    }
}

#[tokio::test]
async fn two_apps_with_one_uri_and_one_name_are_never_confused() {
    let (first, second) = (app(Era::Legacy), app(Era::Modern));
    let gateway: Gateway =
        gateway_for(&format!("{}\n[sources.twin]\n{}", first.over_http(), second.over_http()))
            .await;
    let host = agent(&gateway, "one", Era::Legacy, host()).await;
    let listed = host.request("tools/list", "{}").await.result()["tools"].take();
    for (name, upstream) in [("up__show", &first), ("twin__show", &second)] {
        let tool = listed.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        let uri = &tool["_meta"]["ui"]["resourceUri"];
        assert!(uri.as_str().unwrap().starts_with("ui://"));
        assert_eq!(&read(&host, uri.clone()).await.result()["echo"]["uri"], uri);
        assert_eq!(
            each(&json!(upstream.seen(|seen| seen.params("resources/read"))), "uri"),
            [VIEW]
        );
    }
    assert_contains(host.call("poll", "{}").await.error(), "any of twin.poll, up.poll");
    assert!(first.calls().is_empty() && second.calls().is_empty());
}
