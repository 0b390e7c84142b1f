//! What holds on every transport, the HTTP+SSE of 2024 included.

use std::time::Duration;

use serde_json::json;
use toolcrib::{Catalog, Options, Source, Toolset};

use super::{gateway_for, plain};
use crate::library::App;
use crate::support::{Era, Upstream, assert_contains, eventually, reading};

#[tokio::test]
async fn an_old_http_upstream_is_detected_and_gets_its_headers() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway =
        gateway_for(&format!("{}\nheaders = {{ x-key = \"k\" }}", upstream.over_old_http())).await;
    for era in Era::BOTH {
        assert_eq!(
            plain(&gateway, "one", era).await.call("up__look", "{}").await.text(),
            "look {}"
        );
    }
    assert!(upstream.seen(|seen| seen.headers.iter().all(|headers| headers["x-key"] == "k")));

    let agent = plain(&gateway, "one", Era::Modern).await;
    upstream.change_tools([reading("other")]).await;
    eventually("the new list", async || agent.tools().await == ["up__other"]).await;
}

#[tokio::test]
async fn an_http_upstream_that_goes_away_is_reported_and_keeps_its_tools() {
    for way in [Upstream::over_http, Upstream::over_old_http] {
        let upstream = Upstream::new(Era::Legacy, [reading("look")]);
        let gateway = gateway_for(&way(&upstream)).await;
        let agent = plain(&gateway, "one", Era::Legacy).await;
        upstream.hold("look");
        let (cut_off, ()) = tokio::join!(agent.call("up__look", "{}"), async move {
            upstream.received("tools/call", 1).await;
        });
        assert_contains(cut_off.failure(), "may have taken effect");

        let status = async || gateway.rpc("source.status", json!({"name": "up"})).await;
        eventually("the failure", async || status().await.to_string().contains("cannot connect"))
            .await;
        assert_eq!(status().await["source"]["state"], "failed");
        assert_eq!(agent.tools().await, ["up__look"]);
        assert_contains(agent.call("up__look", "{}").await.failure(), "did not run");
    }
}

/// The server runs in this process, so that its clock can be moved.
#[tokio::test]
async fn only_the_sources_timeout_limits_a_slow_call() {
    let mut cases = Vec::new();
    for era in Era::BOTH {
        let old = (era == Era::Legacy).then_some("/sse");
        for (path, streams) in [(None, false), (Some("/mcp"), false), (Some("/mcp"), true)]
            .into_iter()
            .chain(old.map(|it| (Some(it), true)))
        {
            let upstream = Upstream::new(era, [reading("slow")]);
            upstream.script(|script| script.streams = streams);
            let [command, address] = upstream.command();
            let source = match path {
                Some(path) => Source::url(format!("http://{}{path}", upstream.listen(None))),
                None => Source::command(command, [address]),
            };
            cases.push((
                upstream,
                Catalog::new().toolset("up", Toolset::new("up", "").source(source)),
            ));
        }
    }
    for (upstream, catalog) in cases {
        let app = App::open(catalog, Options::new()).await;
        for (count, era) in (1..).zip(Era::BOTH) {
            upstream.hold("slow");
            let agent = app.agent("one", era).await;
            let call = agent
                .prepare("tools/call", json!({"name": "up__slow"}))
                .header("accept", "application/json");
            let (response, ()) = tokio::join!(call.send_patiently(), async {
                upstream.received("tools/call", count).await;
                tokio::time::pause();
                tokio::time::advance(Duration::from_mins(4)).await;
                tokio::time::resume();
                upstream.release("slow");
            });
            assert_contains(response.unwrap().text().await, "slow {}");
        }
        app.server.close().await;
    }
}
