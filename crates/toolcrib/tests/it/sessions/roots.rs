//! One caller's roots never serve another's call.

use serde_json::json;

use super::*;
use crate::support::*;

#[tokio::test]
async fn sessions_keep_their_own_roots_however_their_calls_interleave() {
    for setting in ["per_session = true", "per_client = true"] {
        for way in [Upstream::over_stdio, Upstream::over_http] {
            let upstream = upstream();
            let gateway = Gateway::serving(&format!("{}\n{setting}", way(&upstream))).await;
            let work = async |era, root| {
                let mut session = Relay::start(&gateway, "ann", era, "start", &[root]).await;
                for _ in 0..10 {
                    assert_eq!(Some(roots_seen_by(&mut session).await), session.roots);
                }
                assert_eq!(session.asked, if era == Era::Legacy { 1 } else { 10 });
            };
            gateway.token("ann").await;
            tokio::join!(work(Era::Legacy, "a"), work(Era::Legacy, "b"), work(Era::Modern, "c"));
            let mut rootless = session_in(&gateway, Era::Legacy, "d").await;
            assert_eq!(roots_seen_by(&mut rootless).await["error"]["code"], -32601);
        }
    }
}

#[tokio::test]
async fn a_shared_legacy_server_is_given_no_roots_even_if_it_asks() {
    for way in [Upstream::over_stdio, Upstream::over_http] {
        let upstream = upstream();
        let gateway = Gateway::serving(&way(&upstream)).await;
        let mut session = Relay::start(&gateway, "ann", Era::Legacy, "start", &["a"]).await;
        assert_contains(&roots_seen_by(&mut session).await["error"], "per_session = true");
        assert_eq!(session.asked, 0);
    }
}

#[tokio::test]
async fn callers_over_http_are_one_session_for_each_set_of_roots() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "").await;
    let post = gateway.request("POST", "/mcp").bearer(&gateway.token("ann").await);
    for (era, roots, launches) in [
        (Era::Legacy, ["a", "x", "y"], 2),
        (Era::Legacy, ["a", "y", "x"], 2),
        (Era::Modern, ["a", "x", "y"], 2),
        (Era::Legacy, ["a", "x", "z"], 3),
    ] {
        let agent = Agent::connect_with(post.clone(), era, json!({"roots": {}})).await;
        let roots = Relay::roots_at(&gateway, &roots);
        assert_eq!(value(&agent.call_answering("up__ask", &roots).await.0.text()), roots);
        assert_eq!(upstream.seen(|seen| seen.launches.len()), launches);
        assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, "a"));
    }
}

#[tokio::test]
async fn a_further_root_is_announced_and_a_new_first_one_moves_the_process() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "").await;
    for (era, told) in [(Era::Legacy, 1), (Era::Modern, 2)] {
        let mut session = Relay::start(&gateway, "ann", era, "start", &["a"]).await;
        roots_seen_by(&mut session).await;
        let first = last_launch(&upstream);
        for roots in [["a", "b"], ["b", "a"]] {
            assert_eq!(last_launch(&upstream), first);
            session.roots = Some(Relay::roots_at(&gateway, &roots));
            session.notify("notifications/roots/list_changed").await;
            assert_eq!(Some(roots_seen_by(&mut session).await), session.roots);
        }
        assert_eq!(
            upstream.seen(|seen| seen.params("notifications/roots/list_changed").len()),
            told
        );
        assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, "b"));
        await_end(&first).await;
    }
}

#[tokio::test]
async fn a_client_has_10_seconds_to_tell_roots_of_up_to_16_kib() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "").await;
    let post = gateway.request("POST", "/mcp").bearer(&gateway.token("ann").await);
    for era in Era::BOTH {
        let agent = Agent::connect_with(post.clone(), era, json!({"roots": {}})).await;
        let roots = json!({"roots": [{"uri": "x".repeat(16 << 10)}]});
        assert_contains(
            agent.call_answering("up__look", &roots).await.0.error(),
            "larger than 16 KiB",
        );
    }
    let silent = Agent::connect_with(post, Era::Legacy, json!({"roots": {}})).await;
    after(10, silent.call("up__look", "{}")).await.text();
    assert!(silent.call("up__look", "{}").await.notifications.is_empty());
}
