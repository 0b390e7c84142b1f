//! Pages and their totals, and the series against the records that it sums up.

use super::*;

on_both_stores! {
    approvals_are_paged_in_both_directions_and_counted: NO_HOLD,
    the_series_counts_what_the_list_gives: NO_HOLD,
}

/// The ids on each page, following `next` as the param `cursor`. Each page must give `total`.
async fn pages(scene: &Scene, mut params: Value, cursor: &str, total: u32) -> Vec<Vec<String>> {
    let (method, key) = match params.as_object_mut().unwrap().remove("standing") {
        Some(_) => ("approval.standing", "standing"),
        None => ("approval.list", "approvals"),
    };
    let mut pages = Vec::new();
    loop {
        let page = scene.rpc(method, params.clone()).await;
        assert_eq!(page["total"], total);
        pages.push(each(&page[key], "id"));
        if page["next"].is_null() {
            return pages;
        }
        params[cursor] = page["next"].clone();
    }
}

async fn approvals_are_paged_in_both_directions_and_counted(scene: Scene) {
    let (ann, mut ids) = (scene.ann().await, Vec::new());
    for n in 0..7 {
        ids.push(ask(&ann, "mail__send", json!({"n": n})).await);
    }
    for id in &ids[..3] {
        scene.decide(id, "allow-always").await;
    }
    let newest = pages(&scene, json!({"limit": 3}), "before", 4).await;
    assert_eq!(newest, [&ids[4..], &ids[3..4]]);
    let oldest = pages(&scene, json!({"limit": 2, "after": 0}), "after", 4).await;
    assert_eq!(oldest, [&ids[3..5], &ids[5..]]);
    let decided = pages(&scene, json!({"limit": 2, "decided": true}), "before", 3).await;
    assert_eq!(decided, [&ids[1..3], &ids[..1]]);
    assert_eq!(pages(&scene, json!({"limit": 0, "all": true}), "before", 7).await, [&ids[..0]]);
    let standing = pages(&scene, json!({"standing": true, "limit": 2}), "after", 3).await;
    assert_eq!(standing, [&ids[..2], &ids[2..3]]);
}

async fn the_series_counts_what_the_list_gives(scene: Scene) {
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    for (agent, tool) in [(&ann, "mail__look"), (&ben, "mail__look"), (&ann, "unknown")] {
        agent.call(tool, "{}").await;
    }
    scene.decide(&ask(&ann, "mail__send", "{}").await, "deny").await;
    ask(&ben, "mail__send", "{}").await;
    let calls = records(&scene, json!({"kind": "call"})).await;
    let (since, until) = (&calls[3]["timeMs"], calls[0]["timeMs"].as_i64().unwrap() + 1);

    for mut filter in [
        json!({}),
        json!({"kind": "call"}),
        json!({"kind": "admin"}),
        json!({"status": "refused"}),
        json!({"status": "denied", "client": "ann"}),
        json!({"outcome": "ask", "tool": "mail.*"}),
    ] {
        (filter["sinceMs"], filter["untilMs"]) = (since.clone(), until.into());
        let mut listed = json!({});
        for status in each(&records(&scene, filter.clone()).await, "status") {
            listed[&status] = (listed[&status].as_u64().unwrap_or(0) + 1).into();
        }
        assert_ne!(listed, json!({}), "{filter}");
        (filter["bucketMs"], filter["buckets"]) = (1.into(), 1.into());
        filter.as_object_mut().unwrap().entry("kind").or_insert("all".into());
        let series = scene.rpc("audit.series", filter.clone()).await;
        assert_eq!(series["buckets"][0]["statuses"], listed, "{filter}");
    }
}
