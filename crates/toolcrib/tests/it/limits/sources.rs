//! How much is taken from an upstream, and kept for it.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::*;

async fn log_of(gateway: &Gateway) -> Vec<String> {
    each(&gateway.rpc("source.log", json!({"name": "up"})).await["lines"], "text")
}

#[tokio::test]
async fn a_tool_may_have_a_name_of_1024_bytes_and_be_nested_100_deep() {
    let named = |size| reading(&"n".repeat(size));
    let nested = |depth: u32| {
        let mut tool = reading(&format!("deep{depth}"));
        tool["x"] = (1..depth).fold(json!(0), |inner, _| json!([inner]));
        tool
    };
    let upstream = Upstream::new(Era::Modern, [nested(100), nested(101), named(1024), named(1025)]);
    let source = upstream.over_http();
    let gateway = Gateway::with(format!(
        "[sources.up]\n{source}\n[clients.ann]\ntoolsets = 'ALL'\nseparator = '.'"
    ))
    .await;
    let tools = gateway.agent("ann", Era::Modern).await.tools().await;
    assert_eq!(tools, ["up.deep100".to_owned(), format!("up.{}", "n".repeat(1024))]);
    let log = log_of(&gateway).await.join("\n");
    assert_contains(&log, "`deep101`: its definition is nested too deeply");
    assert_contains(&log, "its name is missing or unusable");
}

#[tokio::test]
async fn an_advertised_name_has_48_characters() {
    let upstream = Upstream::new(Era::Modern, [reading(&"a".repeat(44)), reading(&"b".repeat(45))]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let tools = gateway.agent("ann", Era::Modern).await.tools().await;
    assert_eq!(tools[0], format!("up__{}", "a".repeat(44)));
    assert_eq!(tools[1].strip_prefix(&format!("up__{}_", "b".repeat(35))).map(str::len), Some(8));
}

#[tokio::test]
async fn instructions_are_cut_at_32_kib() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    upstream.script(|script| script.instructions = Some("x".repeat((32 << 10) + 1)));
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let found = gateway.agent("ann", Era::Modern).await.call("toolcrib_instructions", "{}").await;
    assert!(found.text() == format!("# up\n\n{}", "x".repeat(32 << 10)));
}

#[tokio::test]
async fn a_sources_log_keeps_200_lines_of_2000_bytes() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    let line = |number: u32| format!("info: {number:x<1995}");
    for number in 0..=200 {
        let data = line(number).replace("info: ", "");
        upstream.announce("notifications/message", json!({"level": "info", "data": data})).await;
    }
    let expected: Vec<_> =
        (1..=200).map(|number| line(number).chars().take(2000).collect::<String>()).collect();
    eventually("the last 200 lines", async || log_of(&gateway).await == expected).await;
}

fn with_resources() -> Upstream {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.script(|script| {
        script
            .lists
            .insert("resourceTemplates", json!([{"uriTemplate": "a://{x}", "name": "any"}]));
    });
    upstream
}

#[tokio::test]
async fn a_uri_may_have_16_kib() {
    let upstream = with_resources();
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let read =
        |size: usize| ann.request("resources/read", json!({"uri": format!("{:x<size$}", "a://")}));
    read(16 << 10).await.result();
    assert_eq!(
        read((16 << 10) + 1).await.error()["message"],
        "`uri` must be a string of up to 16 KiB"
    );
}

#[tokio::test]
async fn the_last_4096_links_lead_back_to_their_source() {
    let (upstream, other) = (with_resources(), with_resources());
    let link = |number| json!({"type": "resource_link", "uri": format!("report://{number}"), "name": "it"});
    let result = json!({"content": (0..=4096).map(link).collect::<Value>()});
    upstream.script(|script| drop(script.results.insert("look".to_owned(), result.into())));
    let gateway = Gateway::serving(&format!(
        "{}\n[sources.other]\n{}",
        upstream.over_http(),
        other.over_http()
    ))
    .await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    ann.call("up__look", "{}").await.result();
    ann.request("resources/read", json!({"uri": "report://1"})).await.result();
    assert_eq!(
        ann.request("resources/read", json!({"uri": "report://0"})).await.error()["code"],
        -32002
    );
}

#[tokio::test]
async fn a_source_runs_for_at_most_128_callers_of_their_own() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let mut config = format!("[sources.up]\n{}\nper_client = true\n", upstream.over_http());
    for number in 0..=128 {
        writeln!(config, "[clients.c{number}]\ntoolsets = 'ALL'\ntoken = 'token-of-{number}'")
            .unwrap();
    }
    let gateway = Gateway::with(config).await;
    let look = async |number: u32| {
        let post = gateway.request("POST", "/mcp").bearer(&format!("token-of-{number}"));
        Agent::connect(post, Era::Modern).await.call("up__look", "{}").await
    };
    for number in 0..128 {
        look(number).await.text();
    }
    assert_contains(look(128).await.failure(), "it is already running for 128 other callers");
}
