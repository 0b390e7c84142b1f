//! What either store must do. Each test here runs on both.

use super::*;

/// Makes two tests of each function that is named. It is given a scene with this config.
macro_rules! on_both_stores {
    ($($test:ident: $config:expr,)*) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn sqlite() {
                Box::pin($test(Scene::with($config).await)).await;
            }

            #[cfg(feature = "postgres-tests")]
            #[tokio::test]
            async fn postgres() {
                let postgres = Postgres::start().await;
                Box::pin($test(first_node(&postgres.url(), $config).await)).await;
            }
        }
    )*};
}

mod answers;
mod counts;
mod reviews;

on_both_stores! {
    allowed_hosts_are_remembered_and_revoked_one_by_one: NO_HOLD,
    approvals_are_joined_decided_used_once_and_listed: NO_HOLD,
    a_client_has_only_its_share_of_pending_approvals_and_leaves_none_behind: NO_HOLD,
    the_log_is_filtered_paged_followed_and_summed_up: NO_HOLD,
    the_log_stays_within_its_size_and_age: "[audit]\nmax_megabytes = 1\n",
    credentials_and_pins_outlive_a_crash: "",
    definitions_are_edited_and_outlive_a_crash: "# Keep me.\n",
    workflows_have_a_history_and_give_up_their_keys: "[[rules]]\ntools = ['*']\nthen = 'allow'",
}

async fn approvals_are_joined_decided_used_once_and_listed(scene: Scene) {
    let (ann, exact) = (scene.ann().await, r#"{"z":1.50,"a":"\u0000é"}"#);
    let asked =
        futures_util::future::join_all((0..8).map(|_| ask(&ann, "mail__send", exact))).await;
    assert!(asked.iter().all(|id| *id == asked[0]), "{asked:?}");
    let (denied, standing) =
        (ask(&ann, "mail__send", r#"{"n":2}"#).await, ask(&ann, "mail__send", r#"{"n":3}"#).await);
    assert_eq!(each(&scene.pending().await.into(), "id"), [&*asked[0], &denied, &standing]);

    scene.decide(&asked[0], "allow-once").await;
    scene.decide(&denied, "deny").await;
    scene.decide(&standing, "allow-always").await;
    let late = scene.rpc_error("approval.resolve", json!({"id": denied, "decision": "allow-once"}));
    assert_contains(late.await, "CONFLICT");
    assert_contains(scene.rpc_error("approval.get", json!({"id": "no\0ne"})).await, "NOT_FOUND");

    let scene = scene.crash_and_restart().await;
    let ann = scene.ann().await;
    assert_contains(ann.call("mail__send", exact).await.text(), exact);
    let again = ask(&ann, "mail__send", exact).await;
    assert_contains(&scene.approval(&again).await["reasons"], "the same call has already run");
    assert_contains(ann.call("mail__send", r#"{"n":2}"#).await.failure(), "denied");
    for _ in 0..2 {
        ann.call("mail__send", r#"{"n":3}"#).await.text();
    }
    assert_eq!(
        each(&scene.rpc("approval.standing", json!({})).await["standing"], "id"),
        [&*standing]
    );
    scene.rpc("approval.revoke", json!({"id": standing})).await;
    ask(&ann, "mail__send", r#"{"n":3}"#).await;
    assert_eq!(scene.mail.calls().len(), 3);
    let all = scene.sandbox.json("approvals --all").await;
    assert_eq!(
        each(&all["approvals"], "state"),
        ["finished", "denied", "finished", "pending", "pending"]
    );
}

async fn a_client_has_only_its_share_of_pending_approvals_and_leaves_none_behind(scene: Scene) {
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    for n in 0..100 {
        ask(&ann, "mail__send", json!({"n": n})).await;
    }
    assert_contains(ann.call("mail__send", "{}").await.failure(), "100 of your calls");
    let bens = ask(&ben, "mail__send", "{}").await;
    scene.rpc("client.remove", json!({"name": "ann"})).await;
    assert_eq!(scene.asked().await, bens);
}

async fn the_log_is_filtered_paged_followed_and_summed_up(scene: Scene) {
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    for (agent, tool) in
        [(&ann, "mail__look"), (&ben, "mail__look"), (&ann, "a%_\\b"), (&ann, "n\0l")]
    {
        agent.call(tool, r#"{"b":1e2,"a":"\u0000"}"#).await;
    }
    ask(&ann, "mail__send", "{}").await;
    let all = records(&scene, json!({"kind": "call"})).await;
    assert_eq!(each(&all, "status"), ["pending", "refused", "refused", "ok", "ok"]);
    assert_contains(
        scene.prints("log --all --json --tool mail.look").await,
        r#"{"b":1e2,"a":"\u0000"}"#,
    );

    let (ids, after_first) = (json!([all[0]["id"], all[4]["id"]]), all[4]["id"].clone());
    for (mut filter, expected) in [
        (json!({"client": "ben"}), vec![3]),
        (json!({"subject": "ben"}), vec![]),
        (json!({"tool": "mail.*", "outcome": "allow"}), vec![3, 4]),
        (json!({"tool": "a%_\\*"}), vec![2]),
        (json!({"tool": "MAIL.Look"}), vec![3, 4]),
        (json!({"tool": "Mail__look"}), vec![3, 4]),
        (json!({"tool": "mail_look"}), vec![]),
        (json!({"tool": "%"}), vec![]),
        (json!({"status": "refused", "limit": 1}), vec![1]),
        (json!({"before": all[1]["id"], "limit": 2}), vec![2, 3]),
        (json!({"after": after_first, "status": "ok"}), vec![3]),
        (json!({"ids": ids}), vec![0, 4]),
        (json!({"untilMs": all[4]["timeMs"]}), vec![]),
        (json!({"sinceMs": all[4]["timeMs"]}), vec![0, 1, 2, 3, 4]),
    ] {
        filter["kind"] = "call".into();
        let expected: Value = expected.into_iter().map(|place: usize| all[place].clone()).collect();
        assert_eq!(records(&scene, filter.clone()).await, expected, "{filter}");
    }

    let span = json!({"sinceMs": all[4]["timeMs"], "bucketMs": 3_600_000, "buckets": 2});
    let series = scene.rpc("audit.series", span).await["buckets"].take();
    assert_eq!([&series[0]["calls"], &series[0]["refused"], &series[1]["calls"]], [5, 2, 0]);
    let mut durations = [3, 4].map(|place| all[place]["durationMs"].as_f64().unwrap());
    durations.sort_by(f64::total_cmp);
    assert_eq!(json!([series[0]["medianMs"], series[0]["p95Ms"]]), json!(durations));
    let suggested = scene.rpc("toolset.suggest", json!({"client": "ann"})).await;
    assert_eq!(each(&suggested["used"], "tool"), ["mail.look"]);
}

async fn the_log_stays_within_its_size_and_age(scene: Scene) {
    let ann = scene.ann().await;
    for n in 0_u32..400 {
        // PostgreSQL would compress what repeats.
        let noise: String =
            (0..56).map(|m| toolcrib_engine::digest(&[&format!("{n} {m}")])).collect();
        ann.call("unknown", json!({"n": n, "noise": noise})).await;
    }
    let count = async |scene: &Scene| {
        records(scene, json!({"kind": "call", "limit": 1000})).await.as_array().unwrap().len()
    };
    assert_eq!(count(&scene).await, 400);
    let scene = scene.crash_and_restart().await;
    eventually("pruning by size", async || count(&scene).await < 290).await;
    assert!(count(&scene).await > 150);
    assert_eq!(records(&scene, json!({"limit": 1})).await[0]["arguments"]["n"], 399);

    let toml =
        scene.prints("config show").await.replace("max_megabytes = 1", "retention_days = 1e-9");
    scene.rpc("config.set", json!({"toml": toml})).await;
    let scene = scene.crash_and_restart().await;
    eventually("pruning by age", async || count(&scene).await == 0).await;
}

async fn credentials_and_pins_outlive_a_crash(scene: Scene) {
    let ann = scene.ann().await;
    let (old, gone) = (
        scene.operator("olga", &["operator.read"]).await,
        scene.operator("gil", &["operator.read"]).await,
    );
    let new = scene.rpc("operator.rotate", json!({"name": "olga"})).await["token"].take();
    scene.rpc("operator.remove", json!({"name": "gil"})).await;
    let session = sign_in(&scene, new.as_str().unwrap()).await.unwrap();
    scene.mail.change_tools([reading("look"), reading("send"), reading("new")]).await;
    let changes =
        async |scene: &Scene| each(&scene.rpc("source.review", json!({})).await["changes"], "tool");
    eventually("the changes", async || changes(&scene).await.len() == 2).await;
    scene.prints("source review mail --accept new").await;

    let scene = scene.crash_and_restart().await;
    assert_eq!(changes(&scene).await, ["mail.send"]);
    for (token, works) in [(&old, false), (&gone, false), (&session, true)] {
        assert_eq!(opens_socket(&scene, token).await, works);
    }
    // Her session id was sealed by the process before.
    let post = ann.post.clone().at(&scene.address);
    let ping = post.body(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}));
    assert_eq!(ping.send().await.status, 200);
}

async fn definitions_are_edited_and_outlive_a_crash(scene: Scene) {
    let second =
        format!("source add more --url {}", scene.mail.over_http().split('"').nth(1).unwrap());
    let reading = scene.create_toolset("Reading", &["mail.look"]).await;
    scene.sandbox.command("secret set key").input("s3cret-value").output().await.success();
    for line in [
        &second,
        "client add cy --toolset Reading",
        "rule add block mail.send",
        "source remove files",
    ] {
        scene.prints(line).await;
    }
    scene.rpc("toolset.update", json!({"id": reading, "patch": {"name": "Looking"}})).await;
    scene.rpc("toolset.duplicate", json!({"id": reading, "name": "Spare"})).await;
    scene.rpc("toolset.restore", json!({})).await;
    let exported = scene.rpc("toolset.export", json!({})).await;
    assert_contains(&exported, "Looking");
    assert_lacks(&exported, "Spare");

    // Commands work as well without a gateway.
    let (machine, _mail) = (scene.sandbox.clone(), scene.mail);
    scene.gateway.stop().await.success();
    machine.run("rule add ask more.look").await.success();
    assert_contains(machine.run("call mail.look --as cy").await.success(), "look {}");
    assert_eq!(machine.json("secret list").await["secrets"], json!(["key"]));
    machine.run("check").await.success();
    let config = machine.run("config show").await.success().stdout;
    for part in ["[sources.more]", r#"["Looking"]"#, "mail.send", "more.look", "# Keep me."] {
        assert_contains(&config, part);
    }
    assert_lacks(config, "[sources.files]");
}

async fn workflows_have_a_history_and_give_up_their_keys(scene: Scene) {
    let mut keyed = answering("secrets.KEY.length");
    (keyed["apiKeys"], keyed["secrets"]) = (json!({"KEY": "twelve-chars"}), json!(["KEY"]));
    for definition in [answering("1"), answering("2"), keyed] {
        save(&scene, "w", definition).await;
    }
    let made = scene.rpc("workflow.save", json!({"definition": answering("3")})).await;
    assert_eq!(made["workflow"]["id"], "answer");
    let stale = json!({"id": "w", "definition": answering("4"), "revision": "old"});
    assert_contains(scene.rpc_error("workflow.save", stale).await, "CONFLICT");
    assert_contains(scene.ann().await.call("workflow__w", "{}").await.text(), "12");
    assert_eq!(scene.rpc("secret.list", json!({})).await["secrets"], json!(["KEY"]));
    scene.rpc("workflow.delete", json!({"id": "w"})).await;

    let scene = scene.crash_and_restart().await;
    let listed = scene.rpc("workflow.list", json!({"deleted": true})).await;
    assert_eq!(["workflows", "deleted"].map(|list| each(&listed[list], "id")), [["answer"], ["w"]]);
    let versions = scene.rpc("workflow.history", json!({"id": "w"})).await["versions"].take();
    assert_eq!(versions.as_array().unwrap().len(), 3);
    assert_lacks(
        scene.rpc("workflow.version", json!({"id": "w", "version": 3})).await,
        "twelve-chars",
    );
    scene.rpc("workflow.restore", json!({"id": "w", "version": 2})).await;
    assert_contains(scene.ann().await.call("workflow__w", "{}").await.text(), r#""answer":2"#);
}

async fn allowed_hosts_are_remembered_and_revoked_one_by_one(scene: Scene) {
    let (first, second) =
        (json!({"url": "https://a.example/x"}), json!({"url": "https://b.example/y"}));
    let id = ask(&scene.ann().await, "mail__look", json!({"all": [first, second]})).await;
    scene.decide(&id, "allow-host").await;

    let scene = scene.crash_and_restart().await;
    let standing = scene.rpc("approval.standing", json!({})).await["standing"].take();
    assert_eq!(each(&standing, "host"), ["a.example", "b.example"]);
    scene.rpc("approval.revoke", json!({"id": standing[1]["id"]})).await;
    assert_contains(scene.ann().await.call("mail__look", first).await.text(), "a.example");
    let again = ask(
        &scene.ann().await,
        "mail__look",
        json!({"all": [second, {"url": "https://c.example"}]}),
    )
    .await;
    scene.decide(&again, "allow-host").await;
    scene.rpc("approval.revoke", json!({"id": again})).await;
    let standing = scene.rpc("approval.standing", json!({})).await["standing"].take();
    assert_eq!(each(&standing, "host"), ["a.example"]);
}
