//! Tools that the config shapes: other names and descriptions, and fixed arguments.

use serde_json::{Value, json};

use crate::oversight::scene::{NO_HOLD, ask};
use crate::support::{
    Era, Gateway, Relay, Sandbox, Upstream, assert_contains, assert_lacks, raw, reading, value,
};

fn server() -> Upstream {
    let tool = |name: &str, is_read: bool| {
        let properties = json!({"repo": {"type": "string"}, "count": {"type": "integer"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["repo"]});
        let hints = json!({"readOnlyHint": is_read, "destructiveHint": false});
        json!({"name": name, "description": "Its own.", "inputSchema": schema, "annotations": hints})
    };
    Upstream::new(Era::Legacy, [tool("log", true), tool("commit", false), reading("version")])
}

fn last_arguments(upstream: &Upstream) -> Value {
    value(upstream.calls().last().unwrap().as_str())["arguments"].take()
}

#[tokio::test]
async fn a_shaped_tool_is_listed_and_called_as_shaped_and_its_result_is_untouched() {
    let upstream = server();
    let result = r#"{"content":[{"type":"image","data":"AA==","mimeType":"image/png"}],"x":1.50}"#;
    upstream.script(|script| drop(script.results.insert("log".to_owned(), raw(result))));
    let gateway = Gateway::serving(&format!(
        "{}\nfixed.repo = '/srv/$${{a}}'\n[sources.up.tools.log]\nname = 'history'\n\
         description = 'The last commits.'\nfixed.count = 9007199254740993",
        upstream.over_stdio()
    ))
    .await;
    let agent = gateway.agent("ann", Era::Legacy).await;
    assert_eq!(agent.tools().await, ["up__commit", "up__history", "up__version"]);
    let listed = agent.request("tools/list", "{}").await.result()["tools"][1].take();
    assert_eq!(listed["description"], "The last commits.");
    assert_eq!(listed["inputSchema"], json!({"type": "object", "properties": {}}));

    assert_contains(agent.call("up__history", "{}").await.message, result);
    let fixed = json!({"count": 9_007_199_254_740_993_u64, "repo": "/srv/${a}"});
    assert_eq!(last_arguments(&upstream), fixed);
    agent.call("up__version", "{}").await.result();
    assert_eq!(last_arguments(&upstream), json!({}));
    for sent in [json!({"repo": "/etc"}), json!({"Count": 1})] {
        assert_contains(agent.call("up__history", sent).await.failure(), "Leave that argument out");
    }
    assert_eq!(upstream.calls().len(), 2);
    let records = gateway.sandbox.run("log --tool up.log --outcome allow").await.success().stdout;
    assert_contains(records, "/srv/${a}");

    // The pin holds the server's own definition, so another shape is no change.
    gateway.sandbox.run("source update up --set tools.log.name=42 --unset fixed").await.success();
    assert_eq!(agent.tools().await, ["up__commit", "up__42", "up__version"]);
    assert_eq!(gateway.sandbox.json("source show up").await["source"]["unreviewed"], 0);
}

#[tokio::test]
async fn rules_and_approvers_see_the_fixed_folder_of_a_shared_source() {
    let upstream = server();
    let gateway = Gateway::serving(&format!(
        "{}\nfixed.repo = '${{session:folder}}'\n{NO_HOLD}\n[[rules]]\ntools = ['up.*']\n\
         when = 'has(args.repo) && args.repo.endsWith(\"closed\")'\nthen = 'block'",
        upstream.over_stdio()
    ))
    .await;
    for era in Era::BOTH {
        let mut session = Relay::start(&gateway, "ann", era, "start", &["a \"b\""]).await;
        session.call("up__log", json!({})).await.result();
        assert_eq!(last_arguments(&upstream), json!({"repo": gateway.sandbox.path("a \"b\"")}));
        assert_contains(session.call("up__commit", json!({})).await.failure(), "Approval pending");
    }
    let pending = gateway.rpc("approval.list", json!({})).await;
    assert_eq!(pending["approvals"][0]["arguments"], last_arguments(&upstream));

    let mut closed = Relay::start(&gateway, "ann", Era::Legacy, "closed", &[]).await;
    assert_contains(closed.call("up__log", json!({})).await.failure(), "rule 1 says block");
    let homeless = gateway.agent("ann", Era::Legacy).await;
    assert_contains(homeless.call("up__log", "{}").await.failure(), "this session has none");
    homeless.call("up__version", "{}").await.result();
}

#[tokio::test]
async fn an_approval_does_not_outlive_the_fixed_value_that_it_showed() {
    let upstream = server();
    let gateway =
        Gateway::serving(&format!("{}\nfixed.repo = 'a'\n{NO_HOLD}", upstream.over_http())).await;
    let agent = gateway.agent("ann", Era::Legacy).await;
    let id = ask(&agent, "up__commit", "{}").await;
    gateway.sandbox.run(&format!("approvals allow {id} --always")).await.success();
    gateway.sandbox.run("source update up --set fixed.repo=b").await.success();
    assert_ne!(ask(&agent, "up__commit", "{}").await, id);
    assert!(upstream.calls().is_empty());
}

#[tokio::test]
async fn a_fixed_secret_or_host_reaches_the_tool_and_nobody_else() {
    let upstream = server();
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let key = format!("ghp_{}", "a1B2".repeat(9));
    let fixed = json!({"api_key": key, "url": "https://api.example.com"});
    let patch = json!({"tools": {"version": {"fixed": fixed}}});
    gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
    assert_lacks(gateway.sandbox.config(), &key);
    for value in [json!(u64::MAX), json!(1e30), json!([null])] {
        let update = json!({"name": "up", "patch": {"fixed": {"count": value}}});
        assert_contains(
            gateway.rpc_error("source.update", update).await,
            "`count` cannot be fixed",
        );
    }

    gateway.agent("ann", Era::Legacy).await.call("up__version", "{}").await.text();
    assert_eq!(last_arguments(&upstream), fixed);
    let explained = gateway.sandbox.json("explain up.version --as ann").await;
    assert_eq!(explained["arguments"]["api_key"], "${secret:up-version-api_key}");
    assert_lacks(gateway.rpc("audit.list", json!({})).await, &key);
}

#[tokio::test]
async fn a_fixed_argument_leaves_a_schema_that_is_composed() {
    let arguments = json!({"properties": {"repo": {}, "n": {}}, "required": ["repo", "n"]});
    let tool = |name, schema: Value| json!({"name": name, "inputSchema": schema});
    let upstream = Upstream::new(
        Era::Legacy,
        [
            tool("a", json!({"type": "object", "allOf": [arguments]})),
            tool("b", json!({"type": "object", "$ref": "#/$defs/b", "$defs": {"b": arguments}})),
        ],
    );
    let gateway = Gateway::serving(&format!("{}\nfixed.repo = 'a'", upstream.over_http())).await;
    let listed = gateway.agent("ann", Era::Legacy).await.request("tools/list", "{}").await.result();
    let rest = json!({"properties": {"n": {}}, "required": ["n"]});
    assert_eq!(listed["tools"][0]["inputSchema"]["allOf"][0], rest);
    assert_eq!(listed["tools"][1]["inputSchema"]["required"], rest["required"]);
}

#[tokio::test]
async fn a_shape_that_misses_or_cannot_be_is_reported() {
    let upstream = server();
    for (shape, is_error, expected) in [
        ("fixed.repoo = 1", false, "did you mean `repo`"),
        ("fixed.repo = 2024", false, "not of type string, as `log` needs"),
        ("tools.lgo.name = 'a'", false, "has no tool `lgo`, named in `tools`"),
        ("tools.version.fixed.repo = 1", false, "no argument of `version`"),
        ("tools.log.name = 'commit'", false, "both get a suffix"),
        ("tools.log.name = 'a b'", true, "`a b` cannot name a tool"),
        ("tools.log.name = 'a'\ntools.commit.name = 'a'", true, "are both named `a`"),
        ("fixed.repo = 2026-01-01", true, "put it in quotes"),
        ("fixed.repo = ['${secret:gone}']", true, "there is no secret `gone`"),
    ] {
        let sandbox = Sandbox::new(format!("[sources.up]\n{}\n{shape}\n", upstream.over_http()));
        let checked = sandbox.run("check").await;
        assert_contains(&checked.stderr, expected);
        assert_eq!(checked.code, Some(is_error.into()), "{shape}");
    }
}

#[tokio::test]
async fn an_update_writes_a_table_for_each_tool_and_warns_of_a_typo() {
    let upstream = server();
    let source = format!("[sources.up]\n{}\n", upstream.over_http());
    let sandbox =
        Sandbox::new(format!("{source}\n[clients.ann]\ntoolsets = 'ALL'\nmode = 'search'\n"));
    sandbox
        .run("source update up --set tools.log.name=chronicle --set tools.version.name=v")
        .await
        .success();
    let updated = sandbox
        .run("source update up --set tools.commit.fixed.repoo=a --unset tools.version.name")
        .await;
    assert_contains(updated.success().stderr, "did you mean `repo`");
    let tables = "\n[sources.up.tools.log]\nname = \"chronicle\"\n\n[sources.up.tools.commit]\nfixed = { repoo = \"a\" }\n";
    assert_contains(sandbox.config(), &format!("{source}{tables}\n[clients.ann]"));

    let gateway = sandbox.serve().await;
    let agent = gateway.agent("ann", Era::Legacy).await;
    assert_contains(
        agent.call("search_tools", json!({"query": "chronicle"})).await.text(),
        "up__chronicle",
    );
}
