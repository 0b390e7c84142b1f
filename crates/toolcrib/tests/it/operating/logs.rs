//! Logs for a collector.

use crate::support::{Sandbox, assert_contains, assert_lacks, value};

#[tokio::test]
async fn every_line_is_json_and_none_lets_anyone_in() {
    let sandbox = Sandbox::empty().env("TOOLCRIB_LOG_FORMAT", "json");
    let mut gateway = sandbox.command("serve --unattended --listen 127.0.0.1:0").spawn();
    let greeting = value(&gateway.line().await);
    assert!(greeting["link"].is_null() && greeting["token"].is_null(), "{greeting}");
    sandbox.run("stop").await.success();

    let log = gateway.finish().await.success().stderr;
    for line in log.lines().map(value) {
        assert!(
            ["timestamp", "level", "message"].iter().all(|key| line[key].is_string()),
            "{line}"
        );
    }
    assert_contains(&log, "\"message\":\"listening\"");
    assert_contains(&log, "created ~/.toolcrib/toolcrib.toml");
    assert_lacks(&log, "\u{1b}");
}

#[tokio::test]
async fn a_failure_to_start_is_json_too() {
    let refused = Sandbox::new("[serve]").run("serve --log-format json").await.failure();
    let line = value(&refused.stderr);
    assert_eq!(line["level"], "ERROR");
    assert_contains(&line["message"], "toolcrib.toml:1");
}
