//! Edits on several nodes at once. None waits for another node, and none is lost.

use futures_util::future::join_all;
use rustix::process::Signal;

use super::*;

/// Makes `client.add` run `sql` after it has read the config, and before it commits.
async fn in_client_add(postgres: &Postgres, sql: &str) {
    let trigger = format!(
        "CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {sql}; RETURN NULL; END $$; \
         CREATE TRIGGER delay BEFORE DELETE ON toolcrib.standing EXECUTE FUNCTION delay()"
    );
    postgres.sql(&trigger).await;
}

/// Freezes `node` in the middle of adding the client `cy`, until `meanwhile` has ended.
async fn add_while_frozen(
    postgres: &Postgres,
    node: &Gateway,
    meanwhile: impl Future<Output = ()>,
) -> Result<Value, Value> {
    in_client_add(postgres, "PERFORM pg_advisory_xact_lock_shared(7)").await;
    let delay = postgres.holding("SELECT pg_advisory_lock(7)").await;
    let overtaking = async {
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        eventually("the edit to wait", async || postgres.sql(waiting).await == ["1"]).await;
        node.signal(Signal::STOP);
        drop(delay);
        let held = "SELECT count(*) FROM pg_locks WHERE locktype <> 'virtualxid' AND mode = 'ExclusiveLock'";
        eventually("no lock to be held", async || postgres.sql(held).await == ["0"]).await;
        meanwhile.await;
        node.signal(Signal::CONT);
    };
    let token = node.admin_token();
    tokio::join!(node.rpc_as(&token, "client.add", json!({"name": "cy"})), overtaking).0
}

async fn accepts(node: &Gateway, token: &Value) {
    let request = node.request("POST", "/mcp").bearer(token.as_str().unwrap());
    Agent::connect(request, Era::Legacy).await;
}

async fn two_nodes() -> (Postgres, Gateway, Gateway) {
    let postgres = Postgres::start().await;
    let a = Postgres::node_at(&postgres.url()).await;
    let b = Postgres::node_at(&postgres.url()).await;
    (postgres, a, b)
}

#[tokio::test]
async fn edits_on_two_nodes_at_once_lose_none() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), "").await;
    let b = Postgres::node_at(&postgres.url()).await;
    let edits = (0..12).zip([&a.gateway, &b].into_iter().cycle()).map(async |(n, node)| {
        node.rpc("secret.set", json!({"name": format!("s{n}"), "value": "some-value"})).await;
        node.rpc("client.add", json!({"name": format!("c{n}")})).await;
    });
    join_all(edits).await;
    assert_eq!(a.prints("config show").await.matches("[clients.c").count(), 12);
    assert_eq!(a.rpc("secret.list", json!({})).await["secrets"].as_array().unwrap().len(), 12);
}

#[tokio::test]
async fn a_node_that_freezes_in_an_edit_holds_up_no_other_and_finishes_it_later() {
    let (postgres, frozen, other) = two_nodes().await;
    let added = add_while_frozen(&postgres, &frozen, async {
        other.rpc("client.add", json!({"name": "di"})).await;
        other.rpc("client.rotate", json!({"name": "di"})).await;
        other.rpc("rule.add", json!({"rule": {"tools": ["mail.*"], "then": "block"}})).await;
        let text = json!({"mcpServers": {"idle": {"command": "true", "disabled": true}}});
        other.rpc("source.import", json!({"text": text.to_string()})).await;
        save(&other, "w", answering("1")).await;
    })
    .await;
    accepts(&frozen, &added.unwrap()["token"]).await;
    let config = other.rpc("config.get", json!({})).await;
    for entry in ["[clients.cy]", "[clients.di]", "mail.*"] {
        assert_contains(&config["toml"], entry);
    }
}

#[tokio::test]
async fn an_edit_that_is_overtaken_and_then_refused_stores_no_token() {
    let (postgres, frozen, other) = two_nodes().await;
    let mut first = Value::Null;
    let second = add_while_frozen(&postgres, &frozen, async {
        first = other.rpc("client.add", json!({"name": "cy"})).await;
    })
    .await;
    assert_contains(second.unwrap_err(), "already exists");
    accepts(&frozen, &first["token"]).await;
}

#[tokio::test]
async fn a_node_that_edits_without_a_break_gives_way_to_a_slower_edit() {
    let (postgres, busy, slow) = two_nodes().await;
    in_client_add(&postgres, "PERFORM pg_sleep(0.3)").await;
    let flood = join_all((0..4).map(async |writer| {
        for n in 0..100_000 {
            let secret = json!({"name": format!("s{writer}"), "value": format!("value-{n}")});
            busy.rpc("secret.set", secret).await;
        }
    }));
    tokio::select! {
        _ = flood => panic!("the other node's edits ended first"),
        added = slow.rpc("client.add", json!({"name": "cy"})) => accepts(&slow, &added["token"]).await,
    }
}

#[tokio::test]
async fn imports_of_one_server_on_two_nodes_leave_its_rules() {
    let (postgres, a, b) = two_nodes().await;
    // Holds both up until each has made its plan.
    let delay = postgres.holding("BEGIN; LOCK TABLE toolcrib.pins").await;
    let text = json!({"mcpServers": {"up": {"command": "true", "disabledTools": ["wipe"]}}});
    let params = json!({"text": text.to_string()});
    let import = async |node: &Gateway| {
        node.rpc_as(&node.admin_token(), "source.import", params.clone()).await
    };
    let release = async {
        let adding = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'WITH list AS (DELETE%' \
                      AND wait_event_type = 'Lock'";
        eventually("both to add it", async || postgres.sql(adding).await == ["2"]).await;
        drop(delay);
    };
    let (here, there, ()) = tokio::join!(import(&a), import(&b), release);
    assert!(here.is_ok() || there.is_ok());
    let config = a.rpc("config.get", json!({})).await;
    assert_contains(&config["toml"], "[sources.up]");
    assert_contains(&config["toml"], "up.wipe");
}
