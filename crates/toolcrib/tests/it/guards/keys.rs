//! The guard `keys`.

use base64::Engine;

use super::*;

const STORED: &str = "a-stored-value-0123";

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

#[tokio::test]
async fn a_key_or_a_marker_asks_before_it_leaves_and_is_on_no_record() {
    let it = Guarded::with(ALLOW_ALL).await;
    it.gateway.rpc("secret.set", json!({"name": "key", "value": STORED})).await;
    let encoded = base64::engine::general_purpose::STANDARD.encode(format!("k={STORED}"));
    for (tool, arguments, verdict) in [
        ("read", json!({"query": format!("try {STORED}")}).to_string(), "ask: the keys"),
        ("read", json!({"deep": [{"it": encoded}]}).to_string(), "ask: the keys"),
        ("read", json!({"query": token()}).to_string(), "ask: the keys"),
        ("write", json!({"content": "key = [masked]"}).to_string(), "ask: the keys"),
        ("read", json!({"query": "key = [masked]"}).to_string(), "runs"),
    ] {
        assert_eq!(it.verdict(tool, &arguments).await, verdict, "{tool} {arguments}");
    }
    ask(&it.ann, "up.read", format!(r#"{{"escaped":"{}"}}"#, token().replace('h', "\\u0068")))
        .await;

    let pending = it.gateway.rpc("approval.list", json!({})).await;
    assert_contains(&pending, "Call up.read (sends a GitHub token)");
    let stored = format!("{pending}{}", it.gateway.rpc("audit.list", json!({})).await);
    for key in [STORED, "a1B2a1B2", &encoded] {
        assert_lacks(&stored, key);
    }
}

#[tokio::test]
async fn a_well_known_key_is_masked_in_what_a_read_returns_and_not_in_what_a_write_made() {
    for (settings, read) in [("", "[masked]".to_owned()), ("guards = { keys = false }", token())] {
        let it = Guarded::with(settings).await;
        let result = raw(json!({"content": [{"type": "text", "text": token()}]}));
        let results = ["read", "write"].map(|tool| (tool.to_owned(), result.clone()));
        it.upstream.script(|script| script.results.extend(results));
        assert_eq!(it.ann.call("up.read", "{}").await.text(), read);
        assert_eq!(it.ann.call("up.write", "{}").await.text(), token());
    }
}
