//! Instructions fit a client that cuts them short, and the rest is within reach.

use std::fmt::Write;

use serde_json::json;

use super::plain;
use crate::support::{Era, Gateway, Upstream, assert_contains, assert_lacks, reading};

const READER: &str = "toolcrib_instructions";

#[tokio::test]
async fn instructions_fit_2048_characters_and_a_tool_gives_the_rest() {
    let mut config = String::new();
    let upstreams = [("long", 2000), ("longer", 4000), ("short", 2)].map(|(name, words)| {
        let upstream = Upstream::new(Era::Legacy, [reading("look")]);
        let text = format!("Start of {name}. {}End of {name}.", "😀 ".repeat(words));
        upstream.script(|script| script.instructions = Some(text));
        config.extend(["[sources.", name, "]\n", &upstream.over_http(), "\n"]);
        upstream
    });
    for mode in ["static", "dynamic", "search"] {
        writeln!(
            config,
            "[clients.{mode}]\ntoolsets = 'ALL'\nmode = '{mode}'\ntoken = 'token-of-{mode}'"
        )
        .unwrap();
    }
    config += "[clients.few]\ntoolsets = ['few']\ntoken = 'token-of-few'";
    let gateway = Gateway::with(config).await;
    gateway.create_toolset("few", &["short.*"]).await;

    for mode in ["static", "dynamic", "search"] {
        let agent = plain(&gateway, mode, Era::Modern).await;
        let told = agent.request("server/discover", "{}").await.result()["instructions"].take();
        assert!(told.as_str().unwrap().encode_utf16().count() <= 2048);
        for part in [READER, "Start of long.", "Start of longer.", "End of short."] {
            assert_contains(&told, part);
        }
        assert!(agent.tools().await.contains(&READER.to_owned()));
        let one = agent.call(READER, json!({"source": "longer"})).await.text();
        assert!(one.ends_with("End of longer.") && !one.contains("End of long."));
        assert_contains(agent.call(READER, "{}").await.text(), "End of long.\n\n# longer");
    }

    let few = plain(&gateway, "few", Era::Legacy).await;
    assert_eq!(few.tools().await, ["short__look"]);
    assert_lacks(few.call(READER, "{}").await.text(), "long");
    assert_contains(few.call(READER, json!({"source": "long"})).await.failure(), "[short]");
    drop(upstreams);
}
