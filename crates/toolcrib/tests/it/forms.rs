//! What a form needs of the API: revisions, the field of a refusal, and what uses a secret.

use serde_json::{Value, json};

use crate::support::{Gateway, Postgres, assert_contains};

async fn refuses_stale_revisions(first: &Gateway, second: &Gateway) {
    let (name, rule) = ("it", json!({"tools": ["*"], "then": "ask"}));
    let off = json!({"command": "true", "enabled": false});
    let client = first.rpc("client.add", json!({"name": name})).await["client"].take();
    let source =
        first.rpc("source.add", json!({"name": name, "settings": off})).await["source"].take();
    let rules = first.rpc("rule.add", json!({"rule": rule})).await;

    let patch = |patch: Value| json!({"name": name, "patch": patch});
    let blocking = json!({"number": 1, "rule": {"tools": ["*"], "then": "block"}});
    for (seen, method, change, stale_method, stale) in [
        (
            client,
            "client.update",
            patch(json!({"toolsets": []})),
            "client.update",
            patch(json!({"toolsets": "ALL"})),
        ),
        (
            source,
            "source.update",
            patch(json!({"args": ["a"]})),
            "source.update",
            patch(json!({"args": ["b"]})),
        ),
        (rules, "rule.update", blocking, "rule.remove", json!({"number": 1})),
    ] {
        let at = |mut params: Value| {
            params["revision"] = seen["revision"].clone();
            params
        };
        first.rpc(method, at(change)).await;
        assert_contains(second.rpc_error(stale_method, at(stale.clone())).await, "CONFLICT");
        // The check is optional.
        second.rpc(stale_method, stale).await;
    }
}

#[tokio::test]
async fn a_change_from_a_stale_revision_is_refused() {
    let gateway = Gateway::with("").await;
    refuses_stale_revisions(&gateway, &gateway).await;
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn so_it_is_on_another_node() {
    let postgres = Postgres::start().await;
    let (first, second) =
        (Postgres::node_at(&postgres.url()).await, Postgres::node_at(&postgres.url()).await);
    refuses_stale_revisions(&first, &second).await;
}

#[tokio::test]
async fn a_refusal_names_its_field_and_a_plain_cause() {
    let gateway = Gateway::with("").await;
    let source = |settings: Value| json!({"name": "a", "settings": settings});
    let whole = "must be a whole number, 0 or more and not too large";
    for (method, params, field, cause) in [
        ("rule.remove", json!({"number": -1}), "number", Some(whole)),
        ("rule.remove", json!({"number": 1.5}), "number", Some(whole)),
        ("source.add", source(json!({"args": "a"})), "settings.args", Some("must be a list")),
        ("source.add", source(json!({"env": []})), "settings.env", Some("must be an object")),
        (
            "source.add",
            source(json!({"colour": 1})),
            "settings.colour",
            Some("there is no setting `colour`"),
        ),
        (
            "source.add",
            source(json!({"url": "http://localhost", "cwd": "a"})),
            "sources.a.cwd",
            None,
        ),
        ("rule.add", json!({"rule": {"then": "ask"}}), "rule", Some("`tools` is missing")),
        (
            "rule.add",
            json!({"rule": {"tools": ["*"], "then": "ask", "when": "tool.matches('[')"}}),
            "when",
            None,
        ),
    ] {
        let error = gateway.rpc_as(&gateway.admin_token(), method, params).await.unwrap_err();
        assert_eq!(
            (&error["data"]["field"], error["data"]["cause"].as_str()),
            (&json!(field), cause)
        );
    }
}

#[tokio::test]
async fn a_stored_rule_with_a_bad_pattern_loads_and_is_reported() {
    let gateway =
        Gateway::with("[[rules]]\ntools = ['*']\nwhen = 'tool.matches(\"[\")'\nthen = 'block'")
            .await;
    assert_eq!(gateway.rpc("rule.list", json!({})).await["rules"][0]["then"], "block");
    gateway.problem("rule 1: `[` is no regular expression: unclosed character class").await;
}

#[tokio::test]
async fn secrets_are_listed_with_what_refers_to_them() {
    let gateway = Gateway::with(
        "[approvals]\nwebhook_secret = '${secret:hook}'\n[clients.ci]\ntoken = '${secret:ci}'\n\
         [sources.a]\ncommand = 'true'\nenabled = false\nargs = ['$${secret:literal}', '${secret:key}']\n\
         env = { A = '${A:-${secret:default}}', B = '${secret:key}' } # ${secret:comment}\n",
    )
    .await;
    let listed = gateway.rpc("secret.set", json!({"name": "key", "value": "some-value"})).await;
    let reference = |secret, kind, name| json!({"secret": secret, "kind": kind, "name": name});
    let uses = [
        reference("ci", "client", "ci"),
        reference("default", "source", "a"),
        reference("hook", "setting", "approvals.webhook_secret"),
        reference("key", "source", "a"),
    ];
    assert_eq!(listed, json!({"secrets": ["key"], "uses": uses}));
    assert_contains(gateway.sandbox.run("secret list").await.success().stdout, "key   a");
}
