//! Mistakes in `[identity]` and `[[limits]]`. What works is tested end to end, with a real provider.

use crate::support::Sandbox;

async fn reports(configs: &[&str]) -> String {
    let mut reports = String::new();
    for config in configs {
        let said = Sandbox::new(config).run("check").await.failure().stderr;
        let lines = said.lines().filter(|it| it.starts_with("error") || it.starts_with("hint"));
        reports.extend(lines.map(|line| line.replace("~/.toolcrib/", "") + "\n"));
    }
    reports
}

#[tokio::test]
async fn a_limit_that_would_not_do_what_it_says_is_reported() {
    let limit = "[[limits]]\ncalls = 5\nseconds = 60\n";
    let files = "[sources.files]\nroot = '~'\n[clients.anonymous]\n";
    let reports = reports(&[
        "[[limits]]\ncalls = 0\nseconds = 60",
        "[[limits]]\ncalls = 5",
        &format!("{limit}tools = []"),
        &format!("{limit}per = 'person'"),
        &format!("{limit}{limit}"),
        &format!("{limit}tools = ['files.raed_file']\nclients = ['anonymus']\n{files}"),
    ])
    .await;
    insta::assert_snapshot!(reports, @r"
    error: toolcrib.toml:2: limit 1: `calls` must be more than 0; to allow no calls, write a rule that blocks them
    error: toolcrib.toml:1: missing key `seconds`
    error: toolcrib.toml:4: limit 1: `tools` is empty, so the limit would never apply; leave it out for all
    error: toolcrib.toml:4: unknown value `person`
    hint: valid here: subject, client, gateway
    error: toolcrib.toml:5: limit 2: it differs from limit 1 in `calls` at most
    hint: keep one of the two
    error: toolcrib.toml:4: limit 1 names `files.raed_file`, which matches no tool
    hint: did you mean `files.read_file`?
    error: toolcrib.toml:5: limit 1 names `anonymus`, which matches no client
    hint: did you mean `anonymous`?
    ");
}

#[tokio::test]
async fn an_identity_that_would_admit_too_many_or_nobody_is_reported() {
    let identity = "[identity]\nissuer = 'http://127.0.0.1:1'\n";
    let operators = "operators = [{ claims = { sub = 'ana' }, scopes = ['operator.read'] }]";
    let reports = reports(&[
        "[identity]\nissuer = 'login'",
        &format!("{identity}algorithms = ['HS256']"),
        &format!("{identity}required_scopes = ['a b']"),
        &format!("{identity}advertised_scopes = ['a\"']"),
        &format!("{identity}extra_issuers = ['login']"),
        &format!("{identity}extra_audiences = ['a']\nconsole = {{ client_id = 'a' }}\n{operators}"),
        &format!("{identity}{operators}"),
        &format!("{identity}console = {{ client_id = 'crib' }}"),
        &format!("{identity}audience = 'crib'\nconsole = {{ client_id = 'crib' }}\n{operators}"),
        "[clients.all]\nclaims = {}",
        "[clients.all]\nclaims = { realm_access.roles = 'lead' }",
        "[clients.all]\nclaims = { groups = 'staff' }",
        "[clients.all]\nowner = ''",
    ])
    .await;
    insta::assert_snapshot!(reports, @r#"
    error: toolcrib.toml:2: `issuer` must be an https:// URL without a query
    hint: write it exactly as the provider does; only on loopback will http:// do
    error: toolcrib.toml:3: unknown value `HS256`
    hint: did you mean `ES256`?
    error: toolcrib.toml:3: `required_scopes` must list single words, without quotes in them
    error: toolcrib.toml:3: `advertised_scopes` must list single words, without quotes in them
    error: toolcrib.toml:3: `extra_issuers` must list https:// URLs
    error: toolcrib.toml:4: `client_id` is also the `audience` of agents' tokens
    hint: register the console by itself, so that its ID tokens cannot pass for those
    error: toolcrib.toml:3: `operators` sign in only with [identity.console]
    error: toolcrib.toml:3: `console` admits nobody without [[identity.operators]]
    error: toolcrib.toml:4: `client_id` is also the `audience` of agents' tokens
    hint: register the console by itself, so that its ID tokens cannot pass for those
    error: toolcrib.toml:2: client `all`: `claims` must name a claim, and a value for each
    hint: such as { groups = "engineering" }, or { sub = "*" } for everyone
    error: toolcrib.toml:2: a claim takes text or a list of texts, and a name with dots needs quotes
    error: toolcrib.toml:2: the claims of client `all` admit nobody
    hint: name the provider that makes them, as `issuer` under [identity]
    error: toolcrib.toml:2: client `all`: `owner` must be 1 to 256 bytes of visible text
    "#);
}
