//! The guard `destinations`.

use super::*;

const ASKS: &str = "ask: the destinations";

fn to(url: &str) -> Value {
    json!({"url": url})
}

#[tokio::test]
async fn a_host_is_asked_about_once_for_each_client_and_exactly() {
    let it = Guarded::with("").await;
    let sandbox = &it.gateway.sandbox;
    for url in ["https://docs.example/a", "http://127.0.0.1:9/a"] {
        let id = ask(&it.ann, "up.read", to(url)).await;
        assert_contains(
            sandbox.run(&format!("approvals show {id}")).await.success(),
            "can carry there anything",
        );
        sandbox.run(&format!("approvals allow {id} --host")).await.success();
    }
    assert_contains(sandbox.run("approvals standing").await.success(), "the host 127.0.0.1:9");
    for (url, verdict) in [
        ("http://DOCS.example:8080/b?c", "runs"),
        ("http://127.0.0.1:9/b", "runs"),
        ("https://more.docs.example/", ASKS),
        ("https://docs.example@stranger.example/", ASKS),
        ("http://127.0.0.1:10/a", ASKS),
    ] {
        assert_eq!(it.verdict("read", to(url)).await, verdict, "{url}");
    }
    ask(&it.gateway.agent("ben", Era::Legacy).await, "up.read", to("https://docs.example/a")).await;

    let id = ask(&it.ann, "up.read", json!({"path": ".env"})).await;
    assert_contains(
        sandbox.run(&format!("approvals allow {id} --host")).await.stderr,
        "names no new host",
    );
}

#[tokio::test]
async fn prose_a_closed_tool_and_an_allow_rule_ask_nothing() {
    let it =
        Guarded::with("[[rules]]\ntools = ['up.read']\nwhen = 'has(args.known)'\nthen = 'allow'")
            .await;
    for (tool, arguments, verdict) in [
        ("read", json!({"query": "what is at https://example.com/a"}), "runs"),
        ("parse", to("https://example.com/a"), "runs"),
        ("read", json!({"url": "https://example.com/a", "known": true}), "runs"),
        ("read", to("https://example.com/a"), ASKS),
    ] {
        assert_eq!(it.verdict(tool, &arguments).await, verdict, "{tool} {arguments}");
    }
    let distrusted = Guarded::with("trust_hints = false\neffects = { parse = 'read' }").await;
    assert_eq!(distrusted.verdict("parse", to("https://example.com/a")).await, ASKS);
}

#[tokio::test]
async fn more_than_50_hosts_always_ask() {
    let it = Guarded::with("").await;
    let urls = |count| json!({"urls": (0..count).map(|it| format!("https://h{it}.example")).collect::<Vec<_>>()});
    let id = ask(&it.ann, "up.read", urls(51)).await;
    it.resolve(json!({"id": id, "decision": "allow-host"})).await;
    assert_eq!(it.verdict("read", urls(50)).await, "runs");
    assert_eq!(it.verdict("read", urls(52)).await, ASKS);
}

#[tokio::test]
async fn no_number_of_ports_or_hosts_hides_another() {
    let it = Guarded::with("").await;
    let id = ask(&it.ann, "up.read", json!({"host": "127.0.0.1", "port": 1})).await;
    it.resolve(json!({"id": id, "decision": "allow-host"})).await;
    let call = |port: u16| json!({"host": "127.0.0.1", "other_ports": vec![1; 60], "port": port});
    assert_eq!(it.verdict("read", call(1)).await, "runs");
    assert_eq!(it.verdict("read", call(2)).await, ASKS);

    let own: u16 = it.gateway.address.rsplit(':').next().unwrap().parse().unwrap();
    let hosts = (0..60).map(|it| format!("h{it}.example")).chain(["localhost".to_owned()]);
    for arguments in [
        call(own),
        json!({"host": "localhost", "ports": (1..60).chain([own]).collect::<Vec<_>>()}),
        json!({"hosts": hosts.collect::<Vec<_>>(), "port": own}),
    ] {
        assert_eq!(it.verdict("parse", &arguments).await, "block: the home", "{arguments}");
    }
}

#[tokio::test]
async fn a_sources_own_origin_and_the_resources_that_it_lists_are_no_destination() {
    let upstream = Upstream::new(Era::Modern, [reading("read")]);
    upstream.script(|script| {
        script.lists.insert("resources", json!([{"uri": "https://docs.example/a", "name": "a"}]));
        script.lists.insert(
            "resourceTemplates",
            json!([{"uriTemplate": "https://{host}/a", "name": "any"}]),
        );
    });
    let address = upstream.listen(None);
    let gateway = Gateway::serving(&format!("url = 'http://{address}/mcp'\n{NO_HOLD}")).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    ann.call("up.read", to(&format!("http://{address}/issues/1"))).await.text();

    ann.request("resources/list", "{}").await.result();
    let read = async |uri: &str| ann.request("resources/read", json!({"uri": uri})).await;
    read("https://docs.example/a").await.result();
    assert_contains(read("https://stranger.example/a").await.error(), "Approval pending");
}
