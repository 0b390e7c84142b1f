//! Credentials in a source's settings: found or marked, stored apart, and delivered unchanged.

use serde_json::{Value, json};

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, eventually, reading,
};

/// In every credential here, and in nothing else.
const TELLTALE: &str = "Value0123";

fn key(number: usize) -> String {
    format!("madeUp{number}{TELLTALE}456789")
}

/// Settings with the keys 0 to 9, each in another kind of place.
fn settings_for(upstream: &Upstream) -> Value {
    let [command, address] = upstream.command();
    let headers = json!({"Authorization": format!("Bearer {}", key(0)), "Version": "2022-06-28"});
    let nested = json!({"inner": json!({"password": format!("{}\"\\é", key(1))}).to_string()});
    json!({
        "command": command,
        "args": [address, "--config", nested.to_string(), format!("--api-key {}", key(2)),
                 "-e", format!("DB_PASS={}$${{x}}", key(3))],
        "env": {
            "OPENAPI_MCP_HEADERS": headers.to_string(),
            "MYSQL_PWD": key(4),
            "DSN": format!("Server=db.example.com;Pwd={{{}}};", key(5)),
            "DATABASE": format!("postgres://ann:{}%40/x@db/shop", key(6)),
            "HOOK": format!("https://hooks.slack.com/services/T0123/B0123/{}", key(7)),
            "OTHER": format!("${{UNSET_TOKEN:-{}}}", key(8)),
        },
        "clients": {"bob": {"env": {"DSN": format!("host=db password={}", key(9))}}},
    })
}

/// All that an operator who may only read can learn.
async fn readable(gateway: &Gateway) -> String {
    let token = gateway.operator("reader", &["operator.read"]).await;
    let mut seen = String::new();
    for method in ["source.list", "audit.list", "gateway.status", "source.log"] {
        let params = if method == "source.log" { json!({"name": "up"}) } else { json!({}) };
        seen += &gateway.rpc_as(&token, method, params).await.unwrap().to_string();
    }
    seen
}

fn echoing() -> Upstream {
    let upstream = Upstream::new(Era::Legacy, [reading("echo")]);
    let mut words: Vec<_> = (0..10).map(key).collect();
    words[1] += "\"\\é";
    words[3] += "${x}";
    words[6] += "@/x";
    let text = format!("db.example.com 2022-06-28 {}", words.join(" "));
    upstream.script(|script| {
        let result = json!({"content": [{"type": "text", "text": text}]});
        script.results.insert("echo".to_owned(), result.into());
    });
    upstream
}

async fn assert_only_keys_are_masked(gateway: &Gateway) {
    let echoed = gateway.agent("ann", Era::Legacy).await.call("up__echo", "{}").await.text();
    assert_eq!(echoed, format!("db.example.com 2022-06-28{}", " [masked]".repeat(10)));
}

const CLIENTS: &str = "clients.ann.toolsets = 'ALL'\nclients.bob.toolsets = 'ALL'\n";

#[tokio::test]
async fn keys_are_cut_out_of_their_text_and_the_server_gets_it_whole() {
    let upstream = echoing();
    let gateway = Sandbox::new(CLIENTS).env("TOOLCRIB_LOG", "trace").serve().await;
    let settings = settings_for(&upstream);
    gateway.rpc("source.add", json!({"name": "up", "settings": settings})).await;
    gateway.settle().await;
    assert_only_keys_are_masked(&gateway).await;

    let mut launches = upstream.seen(|seen| seen.launches.clone()).into_iter();
    let launch = launches.find(|launch| launch["env"]["DSN"] == settings["env"]["DSN"]).unwrap();
    assert_eq!(launch["args"].to_string(), settings["args"].to_string().replace("$${", "${"));
    for (name, typed) in settings["env"].as_object().unwrap() {
        assert_eq!(
            launch["env"][name],
            if name == "OTHER" { json!(key(8)) } else { typed.clone() }
        );
    }

    let sandbox = gateway.sandbox.clone();
    assert_contains(sandbox.config(), "Server=db.example.com;Pwd={${secret:up-DSN}};");
    assert_lacks(readable(&gateway).await, TELLTALE);
    assert_lacks(gateway.stop().await, TELLTALE);
    assert_eq!(sandbox.home_files_holding(TELLTALE), ["secrets.toml"]);
}

#[tokio::test]
async fn keys_in_a_hand_written_config_are_masked_and_hidden() {
    let upstream = echoing();
    let config = json!({"sources": {"up": settings_for(&upstream)}});
    let config = format!("{CLIENTS}{}", toml_edit::ser::to_string(&config).unwrap());
    let gateway = Gateway::with(config).await;
    assert_only_keys_are_masked(&gateway).await;
    assert_lacks(readable(&gateway).await, TELLTALE);
    assert_lacks(gateway.sandbox.run("config show").await.success(), TELLTALE);

    assert_lacks(gateway.sandbox.run("config apply").await.failure(), TELLTALE);
    gateway.sandbox.run("config apply --yes").await.success();
    assert_eq!(gateway.sandbox.home_files_holding(TELLTALE), ["secrets.toml"]);
    assert_only_keys_are_masked(&gateway).await;
}

#[tokio::test]
async fn a_key_inside_a_secret_or_a_variable_is_masked_by_itself() {
    let upstream = Upstream::new(Era::Legacy, [reading("echo")]);
    let sandbox = Sandbox::new(format!(
        "{CLIENTS}[sources.up]\n{}\nenv = {{ A = '${{secret:a}}', B = 'db://ann:${{B}}@db', AUTH_MODE = '${{C}}' }}",
        upstream.over_stdio()
    ));
    let gateway = sandbox.env("B", key(1)).env("C", "interactive").serve().await;
    let stored = json!({"apiKey": key(0)}).to_string();
    gateway.rpc("secret.set", json!({"name": "a", "value": stored})).await;
    gateway.settle().await;
    let text = format!("{} {} interactive", key(0), key(1));
    upstream.script(|script| {
        let result = json!({"content": [{"type": "text", "text": text}]});
        script.results.insert("echo".to_owned(), result.into());
    });
    let echoed = gateway.agent("ann", Era::Legacy).await.call("up__echo", "{}").await.text();
    assert_eq!(echoed, "[masked] [masked] interactive");
}

#[tokio::test]
async fn a_command_that_is_not_found_is_named_without_its_password() {
    let sandbox = Sandbox::new("[sources.up]\ncommand = 'no-srv --password abc12'");
    let checked = sandbox.run("check").await.failure();
    assert_contains(&checked, "`no-srv --password [masked]` was not found");
    assert_lacks(&checked, "abc12");
}

#[tokio::test]
async fn any_value_or_part_of_one_can_be_marked() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let [command, address] = upstream.command();
    let sandbox = Sandbox::new("");
    let [whole, part, later] = [0, 1, 2].map(key);
    let line = format!(
        "source add up --env TEAM={whole} --secret TEAM --secret args.1={part} -- {command} {address} a${part}/b"
    );
    sandbox.run(&line).await.success();
    assert_contains(sandbox.config(), "a${secret:up-args}/b");
    let launch = upstream.seen(|seen| seen.launches[0].clone());
    assert_eq!([&launch["env"]["TEAM"], &launch["args"][1]], [&whole, &format!("a${part}/b")]);

    let line = format!("source update up --set env.SITE={later} --secret env.SITE --secret TEAM");
    sandbox.run(&line).await.success();
    assert_eq!(sandbox.home_files_holding(TELLTALE), ["secrets.toml"]);
}

#[tokio::test]
async fn a_value_that_is_marked_later_leaves_the_config_and_what_was_recorded() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.script(|script| script.banner = vec![format!("stderr:team {}", key(0))]);
    let [command, address] = upstream.command();
    let gateway = Gateway::with("").await;
    let settings = json!({"command": command, "args": [address], "env": {"TEAM": key(0)}});
    gateway.rpc("source.add", json!({"name": "up", "settings": settings})).await;
    let log = async || gateway.rpc("source.log", json!({"name": "up"})).await.to_string();
    eventually("its line", async || log().await.contains(TELLTALE)).await;

    gateway.sandbox.run("source update up --secret env.TEAM").await.success();
    assert_contains(gateway.sandbox.config(), "${secret:up-TEAM}");
    assert_lacks(gateway.sandbox.config() + &readable(&gateway).await, TELLTALE);
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
}

#[tokio::test]
async fn a_refused_change_names_its_cause_and_leaves_no_key_behind() {
    let gateway =
        Gateway::with("[sources.up]\ncommand = 'x'\nenabled = false\nenv.A = '${A}'").await;
    let before = gateway.sandbox.config();
    let team = json!({"env": {"TEAM": key(0)}});
    for (patch, secrets, cause) in [
        (team.clone(), json!([{"setting": "env.TAEM"}]), "marked as secret does not exist"),
        (team.clone(), json!([{"setting": key(0)}]), "marked as secret does not exist"),
        (team, json!([{"setting": "TEAM", "part": key(1)}]), "`env.TEAM` does not hold the text"),
        (json!({}), json!([{"setting": "A"}]), "`env.A` has no value of its own"),
        (json!({}), json!(vec![json!({"setting": "A"}); 101]), "at most 100"),
        (json!({"args": format!("--token {}", key(4))}), json!([]), "expected a sequence"),
        (json!({"envs": {"API_KEY": key(2)}}), json!([]), "unknown field `envs`"),
        (json!({"headers": {"X-Api-Key": key(3)}}), json!([]), "goes only with `url`"),
    ] {
        let params = json!({"name": "up", "patch": patch, "secrets": secrets});
        let refused = gateway.rpc_error("source.update", params).await;
        assert_contains(&refused, cause);
        assert_lacks(&refused, TELLTALE);
    }
    let sandbox = gateway.sandbox.clone();
    gateway.stop().await;
    assert_eq!(sandbox.config(), before);
    assert_eq!(sandbox.home_files_holding(TELLTALE), [""; 0]);
}

#[tokio::test]
async fn an_import_shows_no_key_and_knows_its_source_again() {
    let mut server = settings_for(&echoing());
    server.as_object_mut().unwrap().shift_remove("clients");
    server["disabled"] = json!(true);
    let sandbox = Sandbox::new("");
    sandbox.write("project/servers.json", json!({"mcpServers": {"up": server}}).to_string());
    let preview = sandbox.run("import servers.json --dry-run").await.success();
    assert_contains(&preview, "kept as secrets: args, OPENAPI_MCP_HEADERS, MYSQL_PWD, DSN");
    assert_lacks(&preview, TELLTALE);
    assert_lacks(sandbox.json("import servers.json").await, TELLTALE);
    assert_eq!(sandbox.home_files_holding(TELLTALE), ["secrets.toml"]);
    assert_eq!(sandbox.json("import servers.json").await["servers"][0]["fate"], "present");
}
