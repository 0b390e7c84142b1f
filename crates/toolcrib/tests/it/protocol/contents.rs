//! Prompts, resources, completion and instructions.

use serde_json::{Value, json};

use super::{gateway_for, library, logged, plain};
use crate::support::{Agent, Era, Gateway, assert_contains, assert_lacks, each, eventually, value};

async fn listed(agent: &Agent, method: &str, key: &str, member: &str) -> Vec<String> {
    each(&agent.request(method, "{}").await.result()[key], member)
}

async fn uris(agent: &Agent) -> Vec<String> {
    listed(agent, "resources/list", "resources", "uri").await
}

async fn prompts(agent: &Agent) -> Vec<String> {
    listed(agent, "prompts/list", "prompts", "name").await
}

async fn introduction(gateway: &Gateway, client: &str) -> Value {
    plain(gateway, client, Era::Modern).await.request("server/discover", "{}").await.result()
}

#[tokio::test]
async fn they_are_relayed_and_logged_in_every_pairing() {
    for (client_era, upstream_era) in Era::BOTH.into_iter().flat_map(|a| Era::BOTH.map(|b| (a, b)))
    {
        let upstream = library(upstream_era, &["memo://a"], "memo://by-day/{day}");
        let gateway = gateway_for(&upstream.over_stdio()).await;
        let agent = plain(&gateway, "one", client_era).await;

        assert_eq!(agent.tools().await, ["up__look"]);
        let list = agent.request("prompts/list", "{}").await.result();
        assert_eq!(list["prompts"], json!([{"name": "up__greet", "x-extra": 1}]));
        assert_eq!(uris(&agent).await, ["memo://a"]);
        let templates =
            listed(&agent, "resources/templates/list", "resourceTemplates", "uriTemplate");
        assert_eq!(templates.await, ["memo://by-day/{day}"]);

        let got =
            agent.request("prompts/get", json!({"name": "up__greet", "arguments": {"to": "é"}}));
        assert_eq!(got.await.result()["echo"], json!({"name": "greet", "arguments": {"to": "é"}}));
        let read =
            agent.request("resources/read", json!({"uri": "memo://by-day/1"})).await.result();
        assert_eq!(read["echo"], json!({"uri": "memo://by-day/1"}));
        let hints =
            if client_era == Era::Modern { json!([0, "private"]) } else { json!([null, null]) };
        assert_eq!(json!([read["ttlMs"], read["cacheScope"]]), hints);

        let argument = json!({"name": "to", "value": "w"});
        let asked =
            json!({"ref": {"type": "ref/prompt", "name": "up__greet"}, "argument": argument});
        let echo = agent.request("completion/complete", asked).await.result()["echo"].take();
        assert_eq!(
            echo,
            json!({"argument": argument, "ref": {"type": "ref/prompt", "name": "greet"}})
        );

        assert_eq!(
            agent.request("prompts/get", json!({"name": "nope"})).await.error()["code"],
            -32602
        );
        let expected =
            ["up.@prompts ok", "up.@resources ok", "up.@prompts ok", "prompts/get refused"];
        assert_eq!(logged(&gateway).await, expected);
    }
}

#[tokio::test]
async fn a_pattern_grants_them_and_a_named_tool_does_not() {
    let upstream = library(Era::Legacy, &["memo://a"], "memo://{name}");
    upstream.script(|script| script.instructions = Some("Look first.".to_owned()));
    let gateway = gateway_for(&upstream.over_http()).await;
    let grant = async |name: &str, tools: &[&str]| {
        let set = gateway.create_toolset(name, tools).await;
        gateway.rpc("client.update", json!({"name": "one", "patch": {"toolsets": [set]}})).await;
    };
    for era in Era::BOTH {
        let agent = plain(&gateway, "one", era).await;
        grant(&format!("Named {era:?}"), &["up.look"]).await;
        assert!(prompts(&agent).await.is_empty() && uris(&agent).await.is_empty());
        assert_eq!(
            agent.request("prompts/get", json!({"name": "up.greet"})).await.error()["code"],
            -32602
        );
        let missing = agent.request("resources/read", json!({"uri": "memo://a"})).await.error();
        assert_eq!(missing["code"], if era == Era::Legacy { -32002 } else { -32602 });
        assert_eq!(missing["data"]["uri"], "memo://a");

        let mut changes = agent.listen_for(json!({"promptsListChanged": true})).await;
        grant(&format!("Prompts {era:?}"), &["up.look", "up.@prompts"]).await;
        while changes.next_method().await.unwrap() != "notifications/prompts/list_changed" {}
        assert_eq!(prompts(&agent).await, ["up__greet"]);
        assert!(uris(&agent).await.is_empty());
        let as_tool = agent.call("up.@prompts", json!({"method": "prompts/get", "name": "greet"}));
        assert_eq!(as_tool.await.error()["message"], "Unknown tool: up.@prompts");
    }
    assert_eq!(
        upstream.seen(|it| it.params("resources/read").len() + it.params("prompts/get").len()),
        0
    );

    assert_eq!(introduction(&gateway, "one").await["instructions"], "# up\n\nLook first.");
    grant("Nothing", &["other.*"]).await;
    assert_eq!(introduction(&gateway, "one").await["instructions"], Value::Null);
}

#[tokio::test]
async fn a_uri_reaches_only_the_source_that_has_it() {
    let first = library(Era::Legacy, &["db://schema", "memo://a"], "memo://by-day/{day}/text");
    let second = library(Era::Modern, &["db://schema"], "wiki://{page}");
    let sources = format!("{}\n[sources.other]\n{}", first.over_http(), second.over_http());
    let gateway = gateway_for(&sources).await;
    let agent = plain(&gateway, "one", Era::Modern).await;
    let read = async |uri: &str| agent.request("resources/read", json!({"uri": uri})).await;

    let expected = ["toolcrib://other/db://schema", "toolcrib://up/db://schema", "memo://a"];
    assert_eq!(uris(&agent).await, expected);
    for uri in ["memo://a", "memo://by-day/3/text", "memo://unlisted", "wiki://Home", expected[0]] {
        read(uri).await.result();
    }
    assert_contains(&read("db://schema").await.error()["message"], expected[1]);
    assert_eq!(read("ftp://elsewhere").await.error()["message"], "Resource not found");

    let asked = |it: &crate::support::Upstream| {
        each(&json!(it.seen(|seen| seen.params("resources/read"))), "uri")
    };
    assert_eq!(asked(&first), ["memo://a", "memo://by-day/3/text", "memo://unlisted"]);
    assert_eq!(asked(&second), ["wiki://Home", "db://schema"]);
}

#[tokio::test]
async fn a_link_in_a_result_leads_back_to_its_source_for_that_client() {
    let (first, second) =
        (library(Era::Legacy, &[], "a://{x}"), library(Era::Legacy, &[], "b://{x}"));
    let link = json!({"content": [{"type": "resource_link", "uri": "report://42", "name": "it"}]});
    first.script(|script| drop(script.results.insert("look".to_owned(), link.into())));
    let gateway =
        gateway_for(&format!("{}\n[sources.other]\n{}", first.over_http(), second.over_http()))
            .await;
    let (one, two) =
        (plain(&gateway, "one", Era::Legacy).await, plain(&gateway, "two", Era::Legacy).await);
    one.call("up__look", "{}").await.result();

    let read = json!({"uri": "report://42"});
    assert_eq!(one.request("resources/read", &read).await.result()["echo"], read);
    assert_eq!(two.request("resources/read", &read).await.error()["code"], -32002);
    assert!(second.seen(|seen| seen.params("resources/read")).is_empty());
}

#[tokio::test]
async fn a_sloppy_entry_is_mended_or_left_out() {
    let upstream = library(Era::Legacy, &[], "a://{x}");
    let listed = json!([
        {"name": "nulls", "title": null, "arguments": [{"name": "a", "description": null}]},
        {"name": "wrong", "arguments": [{"name": "a", "required": "yes"}]},
        {"name": "nameless", "arguments": [{}]},
    ]);
    upstream.script(|script| drop(script.lists.insert("prompts", listed)));
    let gateway = gateway_for(&upstream.over_http()).await;
    let list =
        plain(&gateway, "one", Era::Legacy).await.request("prompts/list", "{}").await.result();
    assert_eq!(list["prompts"], json!([{"name": "up__nulls", "arguments": [{"name": "a"}]}]));
}

#[tokio::test]
async fn rules_and_approvals_apply_to_resources() {
    let upstream =
        library(Era::Legacy, &["memo://open", "memo://shut", "memo://held"], "memo://{name}");
    let rule = |name, then| {
        format!(
            "[[rules]]\ntools = [\"up.@resources\"]\nwhen = 'args.uri == \"memo://{name}\"'\nthen = \"{then}\""
        )
    };
    let rules = [rule("shut", "block"), rule("held", "ask")].join("\n");
    let gateway =
        gateway_for(&format!("{}\n{rules}\n[approvals]\nhold_seconds = 0", upstream.over_http()))
            .await;
    let agent = plain(&gateway, "one", Era::Legacy).await;
    let request =
        async |method, name| agent.request(method, json!({"uri": format!("memo://{name}")})).await;

    assert_eq!(uris(&agent).await, ["memo://open", "memo://held"]);
    assert_contains(request("resources/read", "shut").await.error(), "blocked");
    assert_contains(request("resources/subscribe", "shut").await.error(), "blocked");
    assert_contains(request("resources/subscribe", "held").await.error(), "needs approval");
    assert_contains(request("resources/read", "held").await.error(), "Approval pending");
    assert!(upstream.seen(|seen| seen.params("resources/read")).is_empty());

    let id = gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].take();
    gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-once"})).await;
    assert_eq!(request("resources/read", "held").await.result()["echo"]["uri"], "memo://held");
}

#[tokio::test]
async fn a_changed_list_is_announced_to_its_holders() {
    for era in Era::BOTH {
        let upstream = library(era, &["memo://a"], "memo://{name}");
        let gateway = gateway_for(&upstream.over_stdio()).await;
        let agent = plain(&gateway, "one", Era::Modern).await;
        assert_eq!(uris(&agent).await, ["memo://a"]);
        let mut changes = agent.listen_for(json!({"resourcesListChanged": true})).await;

        upstream.script(|script| {
            drop(
                script.lists.insert("resources", json!([{"uri": "memo://b"}, {"name": "no uri"}])),
            );
        });
        upstream.announce("notifications/resources/list_changed", json!({})).await;
        while uris(&agent).await != ["memo://b"] {
            assert_eq!(
                changes.next_method().await.unwrap(),
                "notifications/resources/list_changed"
            );
        }
    }
}

#[tokio::test]
async fn listing_them_wakes_no_lazy_source_and_shows_no_secret() {
    let upstream = library(Era::Legacy, &["memo://key-0123456789"], "memo://{name}");
    upstream.script(|script| script.instructions = Some("Use key-0123456789.".to_owned()));
    let source = format!(
        "{}\nlazy = true\nguards.keys = false\nenv = {{ API_KEY = \"key-0123456789\" }}",
        upstream.over_stdio()
    );
    let gateway = gateway_for(&source).await;
    let is_stored = async || !gateway.sandbox.home_files_holding("memo://{name}").is_empty();
    eventually("the stored lists", is_stored).await;

    let gateway = gateway.crash_and_restart().await;
    let agent = plain(&gateway, "one", Era::Modern).await;
    assert_eq!(prompts(&agent).await, ["up__greet"]);
    assert_eq!(uris(&agent).await, ["memo://[masked]"]);
    assert_eq!(introduction(&gateway, "one").await["instructions"], "# up\n\nUse [masked].");
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);

    let got = agent
        .request("prompts/get", json!({"name": "up.greet", "arguments": {"a": "key-0123456789"}}))
        .await;
    assert_lacks(value(got.message.as_str()), "key-0123456789");
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 2);
}
