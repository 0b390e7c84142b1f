//! Upstreams whose lists are flawed, or that refuse to start.

use serde_json::{Value, json};

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, each, eventually, reading,
};

fn odd(name: &str, key: &str, value: Value) -> Value {
    let mut tool = reading(name);
    tool[key] = value;
    tool
}

#[tokio::test]
async fn check_names_what_was_repaired_or_left_out_of_each_list() {
    let dangling = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}});
    let upstream = Upstream::new(
        Era::Legacy,
        [
            reading("sound"),
            odd("nulls", "inputSchema", json!({"type": "object", "required": null})),
            odd("dangling", "outputSchema", dangling),
            odd("boasting", "annotations", json!({"readOnlyHint": "true"})),
            odd("scalar", "inputSchema", json!({"type": "string"})),
            json!({"title": "Nameless"}),
        ],
    );
    upstream.script(|script| {
        script.page_size = Some(4);
        script.lists_in_a_circle = true;
        script.lists.insert("prompts", json!([{"name": "greet", "description": 7}]));
        script.lists.insert("resources", json!([{"uri": "a://b", "name": "b", "size": 1.5}]));
    });
    let sandbox = Sandbox::new(format!("[sources.up]\n{}", upstream.over_stdio()));
    let found = sandbox.json("check").await;
    assert_eq!(each(&found["problems"], "message"), [
        "repaired the prompt `greet`: left out `description`, because `description` is not a string",
        "repaired the resource `a://b`: left out `size`, because `size` is not an integer",
        "the list of tools repeats a cursor, so it was read up to there",
        r#"skipped the tool {"title":"Nameless"}: it has no name"#,
        "skipped the tool `scalar`: `inputSchema` does not describe an object",
        "repaired the tool `nulls`: `inputSchema.required` is not a list of names, so only its names were kept",
        "repaired the tool `dangling`: left out `outputSchema`, because clients cannot compile `outputSchema`: the `$ref` `#/$defs/Gone` leads nowhere",
        "repaired the tool `boasting`: left out `readOnlyHint`, because `annotations.readOnlyHint` is not a boolean",
    ].map(|flaw| format!("source `up`: {flaw}")));
    let effects = each(&found["tools"], "id").into_iter().zip(each(&found["tools"], "effect"));
    let effects: Vec<_> = effects.map(|(id, effect)| format!("{id} {effect}")).collect();
    assert_eq!(
        effects[2..],
        ["up.boasting unknown", "up.dangling read", "up.nulls read", "up.sound read"]
    );
}

#[tokio::test]
async fn a_stored_list_is_repaired_and_its_flaws_are_known_while_its_source_sleeps() {
    let schema = json!({"type": "object", "properties": {"a": true}});
    let upstream = Upstream::new(Era::Legacy, [odd("look", "inputSchema", schema)]);
    let gateway = Gateway::serving(&format!("{}\nlazy = true", upstream.over_stdio())).await;
    let gateway = gateway.crash_and_restart().await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let listed = ann.request("tools/list", "{}").await.result();
    assert_eq!(listed["tools"][0]["inputSchema"]["properties"], json!({"a": {}}));
    gateway.problem("repaired the tool `look`").await;
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
    assert_eq!(ann.call("up__look", "{}").await.text(), "look {}");
}

#[tokio::test]
async fn a_change_in_what_is_left_out_still_awaits_review() {
    let upstream = Upstream::new(Era::Modern, [odd("look", "description", json!(["Old."]))]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    upstream.change_tools([odd("look", "description", json!(["New."]))]).await;
    eventually("the tool to be hidden", async || ann.tools().await.is_empty()).await;
    assert_contains(gateway.sandbox.run("source review --accept-all").await.success(), "New.");
    assert_lacks(ann.request("tools/list", "{}").await.message, "New.");
    assert_eq!(ann.tools().await, ["up__look"]);
}

#[tokio::test]
async fn a_failed_start_shows_the_servers_own_message() {
    const CAUSE: &str = "set REGION first";
    for (era, method, error) in [
        (Era::Legacy, "initialize", json!({"code": -32603, "message": CAUSE})),
        (Era::Legacy, "initialize", json!({"code": -32603, "message": "Internal", "data": CAUSE})),
        (Era::Legacy, "initialize", json!(CAUSE)),
        (Era::Legacy, "tools/list", json!({"code": -32603, "message": CAUSE})),
        (Era::Modern, "server/discover", json!({"code": -32603, "message": CAUSE})),
        (Era::Modern, "tools/list", json!({"message": CAUSE})),
    ] {
        let upstream = Upstream::new(era, [reading("look")]);
        upstream.script(|script| {
            script.banner = vec!["stderr:Running on stdio".to_owned()];
            script.errors.insert(method.to_owned(), error);
        });
        for source in [upstream.over_stdio(), upstream.over_http()] {
            let sandbox = Sandbox::new(format!("[sources.up]\n{source}"));
            let found = sandbox.run("--json check").await.failure().json();
            assert_contains(&found["sources"][0]["cause"], CAUSE);
            assert_lacks(&found["sources"][0]["cause"], "the process ended");
            assert_eq!(found["sources"][0]["lastOutput"], Value::Null);
        }
    }
}

#[tokio::test]
async fn an_internal_error_at_the_start_is_explained_by_standard_error() {
    for (written, is_quoted) in [("KeyError: 'REGION'", true), ("Running on stdio", false)] {
        let upstream = Upstream::new(Era::Legacy, [reading("look")]);
        upstream.script(|script| {
            script.banner = vec![format!("stderr:{written}")];
            let error = json!({"code": -32603, "message": "Internal error"});
            script.errors.insert("initialize".to_owned(), error);
        });
        let sandbox = Sandbox::new(format!("[sources.up]\n{}", upstream.over_stdio()));
        let found = sandbox.run("--json check").await.failure().json();
        let cause = found["sources"][0]["cause"].as_str().unwrap();
        assert_contains(cause, "Internal error");
        assert_eq!(cause.contains(written), is_quoted, "{cause}");
    }
}

#[tokio::test]
async fn a_refusal_without_an_id_ends_the_start() {
    let refusal =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -1, "message": "set REGION"}});
    let sandbox = Sandbox::new("[sources.up]\ncommand = 'sh'\nargs = ['server.sh']\ncwd = '~'");
    for rest in ["", "case $line in *initialize*) exit 1;; esac"] {
        let answer = format!("while read -r line; do echo '{refusal}'; {rest}\ndone");
        sandbox.write("server.sh", format!("echo 'error reporting is off' >&2\n{answer}"));
        let found = sandbox.run("--json check").await.failure().json();
        assert_contains(&found["sources"][0]["cause"], "set REGION");
        assert_lacks(&found["sources"][0]["cause"], "timeout");
    }
}
