//! Who gets in at `/mcp`, and what each client then sees.

use serde_json::json;

use crate::support::{
    Agent, Era, Gateway, Request, Sandbox, Upstream, assert_contains, each, reading, writing,
};

async fn status(post: Request) -> u16 {
    post.body(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})).send().await.status
}

fn three_effects() -> Upstream {
    let run = json!({"name": "run", "inputSchema": {"type": "object"}});
    Upstream::new(Era::Modern, [reading("get"), writing("put"), run])
}

#[tokio::test]
async fn each_grant_lists_exactly_what_it_can_call() {
    let upstream = three_effects();
    let all = ["up__get", "up__put", "up__run"];
    let grants = [
        ("none", "[]", 0),
        ("minimal", "['builtin-minimal']", 1),
        ("standard", "['Standard']", 2),
        ("union", "['minimal', 'builtin-standard']", 2),
        ("full", "['builtin-full']", 3),
        ("all", "'ALL'", 3),
    ];
    let clients = grants.map(|(name, sets, _)| {
        format!("[clients.{name}]\ntoolsets = {sets}\napproval = 'approve_all'\n")
    });
    let gateway =
        Gateway::with(format!("{}[sources.up]\n{}", clients.concat(), upstream.over_http())).await;
    for (client, _, count) in grants {
        let agent = gateway.agent(client, Era::Modern).await;
        assert_eq!(agent.tools().await, all[..count], "{client}");
        for (index, tool) in all.iter().enumerate() {
            let ran = agent.call(tool, "{}").await.message.get("result").is_some();
            assert_eq!(ran, index < count, "{client} {tool}");
        }
    }
    assert_eq!(upstream.calls().len(), 11);
}

#[tokio::test]
async fn a_tool_that_is_not_granted_looks_like_one_that_does_not_exist() {
    let upstream = three_effects();
    let source = upstream.over_http();
    let gateway =
        Gateway::with(format!("clients.ann.toolsets = ['Minimal']\n[sources.up]\n{source}")).await;
    for era in Era::BOTH {
        for (hidden, absent) in [("up__put", "up__pux"), ("up.put", "up.pux")] {
            let answer = async |tool: &str| {
                let answer = gateway.agent("ann", era).await.call(tool, "{}").await;
                assert_eq!(answer.error()["code"], -32602);
                (answer.status, answer.message.as_str().replace(tool, "TOOL"))
            };
            assert_eq!(answer(hidden).await, answer(absent).await);
        }
    }
    assert_eq!(upstream.calls(), []);
}

#[tokio::test]
async fn names_follow_separator_and_prefix_and_ids_always_work() {
    let upstream = Upstream::new(Era::Modern, [reading("get")]);
    let gateway = Gateway::with(format!(
        "clients.dotted = {{ toolsets = 'ALL', separator = '.' }}\n\
         clients.bare = {{ toolsets = 'ALL', prefix = false }}\n[sources.up]\n{}",
        upstream.over_http()
    ))
    .await;
    for (client, name) in [("dotted", "up.get"), ("bare", "get")] {
        let agent = gateway.agent(client, Era::Modern).await;
        assert_eq!(agent.tools().await, [name]);
        assert_eq!(agent.call(name, "{}").await.text(), "get {}");
        assert_eq!(agent.call("up.get", "{}").await.text(), "get {}");
    }
}

#[tokio::test]
async fn no_token_a_wrong_one_and_an_operators_get_401() {
    let gateway = Gateway::with("[clients.ann]").await;
    let (post, token) = (gateway.request("POST", "/mcp"), gateway.token("ann").await);
    assert_eq!(status(post.clone().bearer(&token)).await, 200);
    for refused in [
        post.clone(),
        post.clone().method("GET"),
        post.clone().method("DELETE"),
        post.clone().bearer(""),
        post.clone().bearer(&format!("{token}0")),
        post.clone().bearer(&gateway.admin_token()),
        post.clone().header("authorization", &format!("Basic {token}")),
        gateway.request("POST", &format!("/mcp?token={token}")),
    ] {
        let response = refused.send().await;
        assert_eq!(response.status, 401);
        assert_contains(response.headers["www-authenticate"].to_str().unwrap(), "Bearer");
    }
}

#[tokio::test]
async fn a_foreign_origin_or_host_gets_403_on_every_route() {
    let gateway = Gateway::with(
        "[server]\nallowed_hosts = ['crib.test']\nallowed_origins = ['https://app.test']\n[clients.ann]",
    )
    .await;
    let tokens = [gateway.token("ann").await, gateway.admin_token()];
    for (method, path, token) in [
        ("POST", "/mcp", 0),
        ("POST", "/rpc", 1),
        ("GET", "/ws", 1),
        ("GET", "/healthz", 1),
        ("GET", "/", 1),
    ] {
        let request = gateway.request(method, path).bearer(&tokens[token]);
        for (name, value, is_foreign) in [
            ("origin", "https://evil.test", true),
            ("origin", "null", true),
            ("host", "evil.test", true),
            ("origin", "https://app.test", false),
            ("origin", &format!("http://{}", gateway.address), false),
            ("host", "crib.test:7878", false),
        ] {
            let status = status(request.clone().header(name, value)).await;
            assert_eq!(status == 403, is_foreign, "{path} {name}: {value} gave {status}");
        }
    }
}

#[tokio::test]
async fn anonymous_serves_only_local_requests_without_credentials() {
    let gateway = Gateway::with("[clients.anonymous]\ntoolsets = 'ALL'").await;
    let post = gateway.request("POST", "/mcp");
    assert_eq!(status(post.clone()).await, 200);
    assert_eq!(status(post.clone().bearer("wrong")).await, 401);
    assert_eq!(status(post.clone().header("x-forwarded-for", "192.0.2.1")).await, 401);
    assert_eq!(status(gateway.request("POST", "/rpc")).await, 401);

    let public = "[server]\npublic_url = 'https://crib.test'\n[clients.anonymous]";
    assert_eq!(status(Gateway::with(public).await.request("POST", "/mcp")).await, 401);
}

#[tokio::test]
async fn a_session_belongs_to_the_client_that_opened_it() {
    let gateway = Gateway::with("[clients.ann]\n[clients.bob]").await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let intruder = ann.post.clone().bearer(&gateway.token("bob").await);
    for method in ["POST", "GET", "DELETE"] {
        assert_eq!(status(intruder.clone().method(method)).await, 404, "{method}");
    }
    assert_eq!(status(ann.post).await, 200);
}

#[tokio::test]
async fn tokens_are_added_rotated_and_removed_from_the_command_line() {
    let gateway = Gateway::with("").await;
    let (sandbox, post) = (&gateway.sandbox, gateway.request("POST", "/mcp"));
    let issue =
        async |line| post.clone().bearer(sandbox.json(line).await["token"].as_str().unwrap());
    let first = issue("client add ann").await;
    let mut stream = Agent::connect(first.clone(), Era::Legacy).await.listen().await;
    let listed = sandbox.json("client list").await;
    assert_eq!(each(&listed["clients"], "name"), ["ann"]);
    assert_eq!(listed["clients"][0]["toolsetIds"], json!(["builtin-minimal"]));

    let second = issue("client rotate ann").await;
    assert_eq!([status(first).await, status(second.clone()).await], [401, 200]);
    assert_eq!(stream.next().await, None);

    sandbox.run("client remove ann").await.success();
    assert_eq!(status(second.clone()).await, 401);
    issue("client add ann").await;
    assert_eq!(status(second).await, 401);
}

#[tokio::test]
async fn a_token_of_ones_own_works_unless_it_is_unset_or_shared() {
    let sandbox = Sandbox::new(
        "clients.ci.token = '${CI_TOKEN}'\nclients.unset.token = '${NOPE:-}'\n\
         clients.one.token = 'the-same-token'\nclients.two.token = 'the-same-token'",
    );
    let gateway = sandbox.env("CI_TOKEN", "from-the-environment").serve().await;
    for (token, expected) in [("from-the-environment", 200), ("", 401), ("the-same-token", 401)] {
        assert_eq!(
            status(gateway.request("POST", "/mcp").bearer(token)).await,
            expected,
            "{token}"
        );
    }
    assert_eq!(gateway.problem("client `unset` is off").await["line"], 2);
    gateway.problem("client `two` is off: its token is also someone else's").await;
}
