//! When the resolver runs, and for whom its answer holds.

use std::time::Duration;

use futures_util::future::join_all;
use toolcrib::{ClientInfo, Grant, Options, ResolveError, Resolver};
use tower_service::Service;

use super::{App, Count, LIST_CHANGED, catalog_of, listed};
use crate::support::Era;

/// A server with the toolsets `a` and `b`. `resolve` is also told which of its runs this is.
async fn counting<F>(
    options: Options,
    resolve: impl Fn(ClientInfo, usize) -> F + Send + Sync + 'static,
) -> (App, Count)
where
    F: Future<Output = Result<Grant, ResolveError>> + Send,
{
    let runs = Count::default();
    let counted = runs.clone();
    (with(move |client| resolve(client, counted.add()), options).await, runs)
}

async fn with(resolver: impl Resolver, options: Options) -> App {
    App::guarded(catalog_of(&["a", "b"]), resolver, options).await
}

/// `a` on the first run, and `b` from then on.
fn changing(run: usize) -> Grant {
    Grant::toolsets([if run == 1 { "a" } else { "b" }])
}

/// Answers `grant` once `release` has been counted.
async fn held(release: Count, grant: Grant) -> Result<Grant, ResolveError> {
    release.reaches(1).await;
    Ok(grant)
}

/// Counts the requests that have reached the server's routes, and wait there.
async fn arrivals(app: App) -> (App, Count) {
    let arrived = Count::default();
    let counted = arrived.clone();
    let count = move |request: axum::extract::Request| {
        counted.add();
        std::future::ready(request)
    };
    let routes = app.server.router().layer(axum::middleware::map_request(count));
    (App { address: super::serving::mount(routes, true).await, ..app }, arrived)
}

#[tokio::test]
async fn racing_first_requests_share_one_run() {
    let release = Count::default();
    let awaited = release.clone();
    let (app, runs) =
        counting(Options::new(), move |_, _| held(awaited.clone(), Grant::all())).await;
    let (app, arrived) = arrivals(app).await;
    let racing = tokio::spawn(join_all((0..50).map(|_| listed(app.claiming("ann")))));
    arrived.reaches(50).await;
    release.add();
    for tools in racing.await.unwrap() {
        assert_eq!(tools.unwrap(), ["a__who", "b__who"]);
    }
    assert_eq!(app.agent("ann", Era::Legacy).await.call("a__who", "{}").await.text(), "ann");
    assert_eq!(runs.get(), 1);
}

#[tokio::test]
async fn a_run_is_still_shared_when_another_has_meanwhile_read_a_new_header() {
    let release = Count::default();
    let awaited = release.clone();
    let (app, runs) = counting(Options::new(), move |client, run| {
        let release = awaited.clone();
        async move {
            let grant = Grant::toolsets(client.header("x-api-key"));
            if run == 1 { held(release, grant).await } else { Ok(grant) }
        }
    })
    .await;
    let (app, arrived) = arrivals(app).await;
    let ann = app.claiming("ann").header("x-api-key", "a");
    let first = tokio::spawn(listed(ann.clone()));
    runs.reaches(1).await;
    assert_eq!(listed(app.claiming("bob").header("x-api-key", "b")).await.unwrap(), ["b__who"]);
    let second = tokio::spawn(listed(ann));
    arrived.reaches(3).await;
    release.add();
    for request in [first, second] {
        assert_eq!(request.await.unwrap().unwrap(), ["a__who"]);
    }
    assert_eq!(runs.get(), 2);
}

#[tokio::test]
async fn knowing_an_id_inherits_no_grant_from_the_cache_or_from_a_race() {
    type Read = fn(&ClientInfo) -> Option<String>;
    let ways: [(&str, Read); 3] = [
        ("authorization", |client| client.header("Authorization").map(str::to_owned)),
        ("x-tenant", |client| client.header("x-tenant").map(str::to_owned)),
        ("cookie", |client| Some(client.headers().get("cookie")?.to_str().ok()?.to_owned())),
    ];
    for (header, read) in ways {
        let release = Count::default();
        let awaited = release.clone();
        let resolve = move |client, _| held(awaited.clone(), Grant::toolsets(read(&client)));
        let (app, runs) = counting(Options::new(), resolve).await;
        let (app, arrived) = arrivals(app).await;
        let ann = app.claiming("ann");
        let three = || {
            let posts =
                [ann.clone().header(header, "a"), ann.clone().header(header, "b"), ann.clone()];
            join_all(posts.map(listed))
        };
        let racing = tokio::spawn(three());
        arrived.reaches(3).await;
        release.add();
        let expected = [Ok(vec!["a__who".to_owned()]), Ok(vec!["b__who".to_owned()]), Ok(vec![])];
        assert_eq!(racing.await.unwrap(), expected, "{header}");
        assert_eq!(three().await, expected, "{header}");
        assert_eq!(runs.get(), 3, "{header}");
    }
}

#[tokio::test]
async fn headers_that_the_resolver_does_not_read_cost_no_run() {
    let (app, runs) = counting(Options::new(), async |_, _| Ok(Grant::all())).await;
    for request in ["1", "2"] {
        listed(app.claiming("ann").header("x-request-id", request)).await.unwrap();
    }
    assert_eq!(runs.get(), 1);
}

#[tokio::test]
async fn a_refusal_a_failure_a_panic_and_a_timeout_deny_and_are_not_cached() {
    let options = Options::new().resolver_timeout(Duration::from_millis(50));
    let (app, runs) = counting(options, async |_, run| match run {
        1 => Err(ResolveError::unauthorized()),
        2 => Err("the database is down".into()),
        3 => panic!("a fault in the resolver"),
        4 => std::future::pending().await,
        _ => Ok(Grant::toolsets(["a"])),
    })
    .await;
    for status in [401, 503, 503, 503] {
        assert_eq!(listed(app.claiming("ann")).await, Err(status));
    }
    for _ in 0..2 {
        assert_eq!(listed(app.claiming("ann")).await.unwrap(), ["a__who"]);
    }
    assert_eq!(runs.get(), 5);
}

#[tokio::test]
async fn an_answer_expires_and_the_client_hears_of_a_different_one() {
    let options = Options::new().cache_ttl(Duration::from_secs(5));
    let (app, _) = counting(options, async |_, run| Ok(changing(run))).await;
    let ann = app.agent("ann", Era::Modern).await;
    let mut events = ann.listen().await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(5)).await;
    tokio::time::resume();
    assert_eq!(ann.call("a__who", "{}").await.error()["code"], -32602);
    assert_eq!(events.next_method().await.unwrap(), LIST_CHANGED);
    assert_eq!(ann.tools().await, ["b__who"]);
}

#[tokio::test]
async fn invalidating_notifies_and_resolves_that_client_alone() {
    for era in Era::BOTH {
        let (app, runs) = counting(Options::new(), async |_, run| Ok(changing(run))).await;
        let (ann, bob) = (app.agent("ann", era).await, app.agent("bob", era).await);
        let (mut for_ann, mut for_bob) = (ann.listen().await, bob.listen().await);
        assert_eq!(ann.tools().await, ["a__who"]);

        app.server.invalidate("ann");
        assert_eq!(for_ann.next_method().await.unwrap(), LIST_CHANGED);
        assert_eq!(ann.call("a__who", "{}").await.error()["code"], -32602);
        assert_eq!([ann.tools().await, bob.tools().await], [["b__who"]; 2]);
        assert_eq!(runs.get(), 3);
        app.server.close().await;
        assert_eq!(for_bob.next_method().await, None);
    }
}

#[tokio::test]
async fn an_answer_that_is_invalidated_on_its_way_is_never_used() {
    let release = Count::default();
    let awaited = release.clone();
    let resolve = move |_, run| held(awaited.clone(), changing(run).client_id("ann"));
    let (app, runs) = counting(Options::new(), resolve).await;
    let request = tokio::spawn(listed(app.post().bearer("token")));
    runs.reaches(1).await;
    app.server.invalidate("ann");
    release.add();
    assert_eq!(request.await.unwrap().unwrap(), ["b__who"]);
}

#[tokio::test]
async fn a_flood_of_made_up_ids_pushes_out_only_its_own() {
    let options = Options::new().cache_capacity(10);
    let (app, runs) = counting(options, async |_, _| Ok(Grant::toolsets(["a"]))).await;
    let ann = app.agent("ann", Era::Legacy).await;
    // Each comes back once, to pass for a working client.
    for stranger in (0..200).map(|number| app.claiming(&format!("made-up-{}", number / 2))) {
        listed(stranger).await.unwrap();
    }
    assert_eq!(ann.call("a__who", "{}").await.text(), "ann");
    assert_eq!(runs.get(), 101);
    listed(app.claiming("made-up-50")).await.unwrap();
    assert_eq!(runs.get(), 102);
}

#[tokio::test]
async fn a_crowd_of_new_clients_takes_turns_and_holds_up_no_working_one() {
    let release = Count::default();
    let awaited = release.clone();
    let options = Options::new().resolver_timeout(Duration::from_mins(1));
    let (app, runs) = counting(options, move |_, run| {
        let release = awaited.clone();
        async move { if run == 1 { Ok(Grant::all()) } else { held(release, Grant::none()).await } }
    })
    .await;
    let ann = app.agent("ann", Era::Legacy).await;
    // Without sockets, of which a process may have too few.
    let stranger = |number: u32| {
        let get = http::Request::get("/mcp").header("host", "localhost");
        let get = get.header("mcp-client-id", number).body(String::new()).unwrap();
        let response = app.server.router::<()>().call(get);
        async { response.await.unwrap().status().as_u16() }
    };
    let crowd = tokio::spawn(join_all((0..300).map(stranger)));
    runs.reaches(1 + 256).await;
    assert_eq!(ann.call("a__who", "{}").await.text(), "ann");
    assert_eq!(runs.get(), 1 + 256);
    release.add();
    // Each was let in, and only then told that GET needs a session.
    assert_eq!(crowd.await.unwrap(), [405; 300]);
}
