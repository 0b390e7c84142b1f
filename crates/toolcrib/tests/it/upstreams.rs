//! Upstream servers: how they are reached, and what of theirs arrives.

use serde_json::json;

use crate::support::{Era, Gateway, Upstream, reading};

#[tokio::test]
async fn clients_of_either_era_reach_upstreams_of_either_era_on_every_transport() {
    for era in Era::BOTH {
        let [piped, plain, streaming] = [(); 3].map(|()| Upstream::new(era, [reading("look")]));
        streaming.script(|script| script.streams = true);
        let gateway = Gateway::with(format!(
            "[sources.piped]\n{}\n[sources.plain]\n{}\n[sources.streaming]\n{}\n[clients.ann]\ntoolsets = 'ALL'",
            piped.over_stdio(),
            plain.over_http(),
            streaming.over_http()
        ))
        .await;
        for era in Era::BOTH {
            let ann = gateway.agent("ann", era).await;
            let tools = ann.tools().await;
            assert_eq!(tools, ["piped__look", "plain__look", "streaming__look"]);
            for tool in tools {
                assert_eq!(ann.call(&tool, json!({"at": 1})).await.text(), r#"look {"at":1}"#);
            }
        }
        assert_eq!([piped, plain, streaming].map(|upstream| upstream.calls().len()), [2; 3]);
    }
}
