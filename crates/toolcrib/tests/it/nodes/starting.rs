//! Joining a store: the key, the URL, TLS, the schema's version, and who is first.

use super::*;

const SECRET: &str = "a-value-to-keep";

async fn refusal(machine: &Sandbox) -> String {
    machine.run("serve --listen 127.0.0.1:0").await.failure().to_string()
}

#[tokio::test]
async fn nodes_that_start_together_found_one_store_and_issue_one_first_token() {
    let postgres = Postgres::start().await;
    let nodes = futures_util::future::join_all((0..4).map(async |_| {
        let machine = Postgres::machine();
        machine.configure(format!("[clients.default]\ntoolsets = 'ALL'{}", postgres.setting()));
        machine.serve().await
    }))
    .await;
    let tokens: Vec<_> = nodes.iter().filter_map(|node| node.greeting["token"].as_str()).collect();
    assert_eq!(tokens.len(), 1);
    for node in &nodes {
        eventually("the token", async || problems(node).await == json!([])).await;
        Agent::connect(node.request("POST", "/mcp").bearer(tokens[0]), Era::Legacy).await;
    }
}

#[tokio::test]
async fn secrets_are_encrypted_and_a_wrong_or_missing_key_changes_nothing() {
    let postgres = Postgres::start().await;
    let machine = Postgres::machine();
    machine.configure(postgres.setting());
    machine.command("secret set mine").input(SECRET).output().await.success();
    let contents =
        || postgres.dump().lines().filter(|it| !it.contains("restrict ")).collect::<String>();
    let before = contents();
    assert_contains(&before, "secrets.toml");
    for shown in [SECRET, &hex::encode(SECRET), Postgres::KEY] {
        assert_lacks(&before, shown);
    }
    assert_eq!(machine.home_files_holding(SECRET), [""; 0]);

    let other = Postgres::KEY.replace('0', "1");
    for (key, cause) in
        [("", "is not set"), ("abc", "is not 64 hex digits"), (&other, "is not the key of")]
    {
        let told = refusal(&machine.clone().env("TOOLCRIB_SECRET_KEY", key)).await;
        assert_contains(told, &format!("TOOLCRIB_SECRET_KEY {cause}"));
    }
    assert_eq!(contents(), before);
    assert_eq!(machine.json("secret list").await["secrets"], json!(["mine"]));

    postgres.sql("UPDATE toolcrib.store SET version = version + 1").await;
    assert_contains(refusal(&machine).await, "upgraded by a newer toolcrib");
}

#[tokio::test]
async fn a_home_that_was_a_node_does_not_fall_back_on_its_old_files() {
    let postgres = Postgres::start().await;
    let machine = Postgres::machine();
    machine.configure(postgres.setting());
    machine.run("client add cy").await.success();
    postgres.sql("DROP SCHEMA toolcrib CASCADE").await;
    assert_contains(refusal(&machine).await, "/postgres is empty");
    machine.configure("");
    assert_contains(refusal(&machine).await, "its config has no [store]");
    std::fs::remove_file(machine.path(".toolcrib/store.joined")).unwrap();
    machine.run("check").await.success();
}

#[tokio::test]
async fn a_home_does_not_join_a_store_that_would_leave_its_tokens_behind() {
    let (postgres, machine) = (Postgres::start().await, Postgres::machine());
    machine.run("operator add auth0|123 --scope operator.read").await.success();
    let _first = Postgres::node_at(&postgres.url()).await;
    machine.configure(postgres.setting());
    assert_contains(refusal(&machine).await, "without this home's tokens");

    std::fs::rename(machine.path(".toolcrib/state.db"), machine.path("old.db")).unwrap();
    assert_eq!(machine.json("operator list").await["operators"], json!([]));
}

#[tokio::test]
async fn tls_is_verified_and_the_password_is_never_shown() {
    const PASSWORD: &str = "p@ss/word-1";
    let [right, wrong] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let files = [
        ("server.crt", &*right.cert.pem()),
        ("server.key", &right.signing_key.serialize_pem()),
        ("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"),
    ];
    let postgres = Postgres::with(port, &["listen_addresses=127.0.0.1", "ssl=on"], &files).await;
    postgres.sql(&format!("CREATE USER team PASSWORD '{PASSWORD}'")).await;
    postgres.sql("CREATE SCHEMA toolcrib AUTHORIZATION team").await;
    let machine = Postgres::machine().env("DB", PASSWORD);
    machine.write("project/right.pem", right.cert.pem());
    machine.write("project/wrong.pem", wrong.cert.pem());

    let at = |rest: &str| Postgres::setting_for(&format!("postgres://team:${{DB}}{rest}"));
    for (config, cause) in [
        (at(&format!("@localhost:{port}/postgres?sslrootcert=wrong.pem")), "its authority"),
        (at(&format!("@127.0.0.1:{port}/postgres?sslrootcert=right.pem")), "write the host"),
        (at(&format!("@localhost:{port}/postgres?sslmode=disable")), "no encryption"),
        (
            at(&format!("x@localhost:{port}/postgres?sslrootcert=right.pem")),
            "authentication failed",
        ),
        (at("@localhost:port/postgres"), "the store's URL cannot be used"),
        (
            Postgres::setting_for("postgres://team:word-1/postgres"),
            "the store's URL cannot be used",
        ),
        (format!("store = 'postgres://team:{PASSWORD}@localhost'"), "`store` must be a table"),
    ] {
        machine.configure(config);
        let told = refusal(&machine).await;
        assert_contains(&told, cause);
        assert_lacks(&told, "word-1");
    }

    let upstream = Upstream::new(Era::Modern, [reading("echo")]);
    let store =
        at(&format!("@localhost:{port}/postgres?sslmode=verify-full&sslrootcert=right.pem"));
    machine.configure(format!(
        "[clients.ann]\ntoolsets = 'ALL'\n[sources.up]\nguards.keys = false\n{}{store}",
        upstream.over_http()
    ));
    let node = machine.serve().await;
    let echoed = node
        .agent("ann", Era::Modern)
        .await
        .call("up__echo", json!({"a": PASSWORD, "b": Postgres::KEY}))
        .await;
    assert_eq!(echoed.text(), r#"echo {"a":"[masked]","b":"[masked]"}"#);
    assert_contains(
        machine.run("status").await.success(),
        &format!("Shared store: localhost:{port}/postgres"),
    );
    assert_lacks(node.stop().await.success(), "word-1");
}
