//! How long a node waits for PostgreSQL and for other nodes, and how many connections it opens.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

const LOCK_TABLES: &str = "BEGIN; LOCK TABLE toolcrib.approvals, toolcrib.audit";

async fn founded() -> (Postgres, Gateway) {
    let postgres = Postgres::start().await;
    let node = Postgres::node_at(&postgres.url()).await;
    (postgres, node)
}

fn search() -> Value {
    json!({"sinceMs": 0, "bucketMs": 1, "buckets": 1})
}

#[tokio::test]
async fn postgresql_has_7_seconds_for_a_statement_and_30_for_a_search() {
    let (postgres, node) = founded().await;
    let _other = postgres.holding(LOCK_TABLES).await;
    let (list, series) = tokio::join!(
        after(7, node.rpc_error("approval.list", json!({}))),
        after(30, node.rpc_error("audit.series", search()))
    );
    for refusal in [list, series] {
        assert_contains(refusal, "statement timeout");
    }
}

/// Too long to wait for, so the server is asked what it was told.
#[tokio::test]
async fn postgresql_has_15_minutes_to_found_a_store() {
    let postgres = Postgres::start().await;
    postgres
        .sql(
            "CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN \
               RAISE 'the deadline is %', current_setting('statement_timeout'); END $$; \
             CREATE EVENT TRIGGER tell ON ddl_command_start EXECUTE FUNCTION tell()",
        )
        .await;
    let machine = Postgres::machine();
    machine.configure(postgres.setting());
    let start = machine.run("serve --listen 127.0.0.1:0").await;
    assert_contains(start.failure(), "the deadline is 15min");
}

#[tokio::test]
async fn a_node_is_dead_after_30_seconds_of_silence_or_5_without_a_connection() {
    let (postgres, _judge) = founded().await;
    let _connection = postgres.holding("SELECT pg_advisory_lock_shared(1)").await;
    for (id, seconds) in [(1, 30), (2, 5)] {
        let (insert, select) = (
            format!("INSERT INTO toolcrib.nodes VALUES ({id}, NULL, now())"),
            format!("SELECT id FROM toolcrib.nodes WHERE id = {id}"),
        );
        let struck_off = async {
            postgres.sql(&insert).await;
            eventually("its end", async || postgres.sql(&select).await.is_empty()).await;
        };
        after(seconds, struck_off).await;
    }
}

#[tokio::test]
async fn a_node_opens_at_most_11_connections_besides_those_for_logins() {
    let (postgres, node) = founded().await;
    let second = node.operator("olga", &["operator.read", "operator.approvals"]).await;
    // A search first waits for the queued records, which must not find the table locked.
    node.rpc("audit.list", json!({})).await;
    let other = postgres.holding(LOCK_TABLES).await;
    let has_at_least = async |count: u32, what: &str| {
        postgres.sql(&format!("SELECT count(*) FROM {what}")).await[0].parse::<u32>().unwrap()
            >= count
    };
    let nodes_own = "pg_stat_activity WHERE backend_type = 'client backend' AND query <> '' \
                     AND query NOT LIKE '%count(*) FROM pg_%' AND query NOT LIKE '%LOCK TABLE tool%'";

    // Each kind of work is asked for more often than its pool has connections.
    // One operator gets only 4 of the main pool's.
    let lists = [node.admin_token(), second].map(|token| vec![token; 5]).concat();
    let lists = join_all(lists.iter().map(|token| node.rpc_as(token, "approval.list", json!({}))));
    let searches = join_all((0..3).map(|_| node.rpc("audit.series", search())));
    tokio::join!(lists, searches, async {
        eventually("every connection", async || has_at_least(11, nodes_own).await).await;
        assert!(!has_at_least(12, nodes_own).await);
        other.batch_execute("ROLLBACK").await.unwrap();
    });
    // A pool closes none that is sound, so these are all that were ever opened.
    drop(other);
    eventually("the test's own to close", async || !has_at_least(12, nodes_own).await).await;
    assert!(has_at_least(11, nodes_own).await);
}
