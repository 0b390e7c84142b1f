//! Edits on several nodes at once. None waits for another node, and none is lost.

use futures_util::future::join_all;
use rustix::process::Signal;

use super::*;

/// A node whose connections can be told apart, by `application_name = 'named'`.
async fn named_node(postgres: &Postgres) -> Gateway {
    Postgres::node_at(&format!("{}?application_name=named", postgres.url())).await
}

async fn await_waiters(postgres: &Postgres, condition: &str, count: u32) {
    let waiting = format!(
        "SELECT count(*) >= {count} FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND {condition}"
    );
    eventually(condition, async || postgres.sql(&waiting).await == ["t"]).await;
}

/// Freezes the named `node` as soon as `method` has read the config, until `meanwhile` has ended.
async fn frozen_in(
    (postgres, node): (&Postgres, &Gateway),
    method: &str,
    params: Value,
    meanwhile: impl Future<Output = ()>,
) -> Result<Value, Value> {
    // Or it would be a reload that waits.
    node.rpc("config.get", json!({})).await;
    let delay = postgres.holding("BEGIN; LOCK TABLE toolcrib.documents").await;
    let overtaking = async {
        await_waiters(postgres, "application_name = 'named'", 1).await;
        node.signal(Signal::STOP);
        drop(delay);
        let held = "SELECT count(*) FROM pg_locks WHERE mode LIKE '%ExclusiveLock' AND locktype <> 'virtualxid'";
        eventually("no lock to be held", async || postgres.sql(held).await == ["0"]).await;
        meanwhile.await;
        node.signal(Signal::CONT);
    };
    let token = node.admin_token();
    tokio::join!(node.rpc_as(&token, method, params), overtaking).0
}

async fn accepts(node: &Gateway, token: &Value) {
    let request = node.request("POST", "/mcp").bearer(token.as_str().unwrap());
    Agent::connect(request, Era::Legacy).await;
}

async fn two_nodes() -> (Postgres, Gateway, Gateway) {
    let postgres = Postgres::start().await;
    let a = named_node(&postgres).await;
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
    let added = frozen_in((&postgres, &frozen), "client.add", json!({"name": "cy"}), async {
        other.rpc("client.add", json!({"name": "di"})).await;
    })
    .await;
    accepts(&frozen, &added.unwrap()["token"]).await;
    let config = other.rpc("config.get", json!({})).await;
    for entry in ["[clients.cy]", "[clients.di]"] {
        assert_contains(&config["toml"], entry);
    }
}

#[tokio::test]
async fn an_edit_that_loses_leaves_the_winners_token_and_approvals() {
    let postgres = Postgres::start().await;
    let other = first_node(&postgres.url(), NO_HOLD).await;
    let frozen = named_node(&postgres).await;
    let params = json!({"name": "cy", "settings": {"toolsets": "ALL"}});
    let (mut token, mut approval) = (Value::Null, String::new());
    let winning = Box::pin(async {
        token = other.rpc("client.add", params.clone()).await["token"].take();
        let request = other.request("POST", "/mcp").bearer(token.as_str().unwrap());
        approval = ask(&Agent::connect(request, Era::Legacy).await, "mail__send", "{}").await;
    });
    let lost = frozen_in((&postgres, &frozen), "client.add", params.clone(), winning).await;
    assert_contains(lost.unwrap_err(), "already exists");
    accepts(&frozen, &token).await;
    assert_eq!(state(&frozen, &approval).await, "pending");
}

#[tokio::test]
async fn an_edit_that_loses_leaves_the_winners_pins() {
    let (postgres, frozen, other) = two_nodes().await;
    let params = json!({"name": "up", "settings": {"command": "true", "enabled": false}});
    let lost = frozen_in((&postgres, &frozen), "source.add", params.clone(), async {
        other.rpc("source.add", params).await;
        postgres.sql("INSERT INTO toolcrib.pins VALUES ('up', '{}')").await;
    })
    .await;
    assert_contains(lost.unwrap_err(), "already exists");
    let pinned = "SELECT source FROM toolcrib.pins WHERE source = 'up'";
    assert_eq!(postgres.sql(pinned).await, ["up"]);
    frozen.rpc("source.remove", json!({"name": "up"})).await;
    assert!(postgres.sql(pinned).await.is_empty());
}

#[tokio::test]
async fn a_node_that_edits_without_a_break_gives_way_to_a_slower_edit() {
    let (postgres, slow, busy) = two_nodes().await;
    let trigger = "CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
                     PERFORM pg_sleep(0.2); RETURN NULL; END $$; \
                   CREATE TRIGGER delay BEFORE UPDATE ON toolcrib.store \
                     WHEN (current_setting('application_name') = 'named' AND pg_trigger_depth() = 0) \
                     EXECUTE FUNCTION delay()";
    postgres.sql(trigger).await;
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
async fn imports_on_two_nodes_at_once_keep_the_rules_and_grant_every_server() {
    let (postgres, a, b) = two_nodes().await;
    // Holds both up until each has made its plan.
    let delay = postgres.holding("BEGIN; LOCK TABLE toolcrib.pins").await;
    let import = async |node: &Gateway, own: &str| {
        let shared = json!({"command": "true", "disabledTools": ["wipe"]});
        let text = json!({"mcpServers": {"up": shared, own: {"command": "true", "args": [own]}}});
        node.rpc("source.import", json!({"text": text.to_string()})).await;
    };
    let release = async {
        await_waiters(&postgres, "query LIKE 'WITH won%'", 2).await;
        drop(delay);
    };
    tokio::join!(import(&a, "first"), import(&b, "second"), release);
    let toolsets = a.rpc("toolset.export", json!({})).await;
    for entry in ["up.*", "first.*", "second.*"] {
        assert_contains(&toolsets, entry);
    }
    let config = a.rpc("config.get", json!({})).await;
    assert_contains(&config["toml"], "[sources.up]");
    assert_contains(&config["toml"], "up.wipe");
}
