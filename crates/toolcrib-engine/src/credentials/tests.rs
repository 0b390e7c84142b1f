//! In these tables `«` and `»` enclose what must be stored, and `KEY` stands for a generated key.

use serde_json::{Value, json};

use super::*;

fn key() -> String {
    ["q7Zr2", "Lm9Xc4", "Vb8Nt1", "Hk5Wd3"].concat()
}

/// The stored form is the written one, so putting it back must give what was typed.
fn check(cases: impl IntoIterator<Item = Value>) {
    let mut wrong = Vec::new();
    for case in cases {
        let expected = case.to_string().replace("=KEY", "=§").replace("«KEY", "«§");
        let expected = expected.replace("/KEY", "/§").replace('§', &key());
        let mut settings: Value = expected.replace(['«', '»'], "").parse().unwrap();
        Settings::scan(&mut settings)
            .without_ordinary()
            .replace(|_, credential| format!("«{}»", literal(credential)));
        if settings != expected.parse::<Value>().unwrap() {
            wrong.push(format!("expected {expected}\n   found {settings}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each as an argument, and as a variable whose name tells nothing.
fn check_texts(texts: &[&str]) {
    check(texts.iter().flat_map(|text| [json!({"args": [text]}), json!({"env": {"A": text}})]));
}

fn check_variables(lines: &[&str]) {
    let pairs = lines.iter().map(|line| line.split_once('=').unwrap());
    check(pairs.map(|(name, value)| json!({"env": {name: value}})));
}

#[test]
fn a_name_tells() {
    check_variables(&[
        "MYSQL_PWD=«hunter2»",
        "KEY_PASSPHRASE=«correct horse battery»",
        "DB_PASSWORD=«a=b;c=d»",
        "API_TOKEN=«your-horse-is-here»",
        "JWT_SECRET=«my-dog-needed-seven-walks»",
        "DB_PASSWORD=«Bearer of bad news»",
        "DB_PASSWORD_PROD=«swordfish»",
        "DB_PASS=«pa$${ss}»",
        "GITHUB_TOKEN_USER=«KEY»",
        "SSHPASS=«my.secret.txt»",
        "SESSION_ARGS=--token «abc1»",
        "Authorization=Token token=«abc1»",
        "GITHUB_PAT=«s3»",
        "API_TOKENS=«a1,b2»",
        "AWS_SECRET_ACCESS_KEY=«/q7/Zr+2Lm9Xc4Vb8Nt==»",
        "AUTH_HEADER=Bearer «KEY»",
        "HEADER=Bearer «KEY»",
        "Authorization=SSWS «KEY»",
        "Cookie=theme=dark; sid=«KEY»",
        "TELEGRAM_SESSION=«KEY»",
        "DSN=Server=db;Pwd=«hunter2»;",
        "SENTRY_DSN=https://«0123456789abcdef0123456789abcdef»@o1.ingest.example.com/42",
        "ORACLE_CONNECTION_STRING=scott/«ti@ger1»@db:1521/main",
        r#"CREDENTIALS={"type":"service_account","project_id":"shop-2024","p":"«hunter22»"}"#,
        r#"API_KEYS=["«first-1»", "«second-2»"]"#,
    ]);
}

#[test]
fn ordinary_values_stay() {
    check_variables(&[
        "PWD=/srv/project1",
        "OLDPWD=/srv/project2",
        "AUTHOR=someone-1",
        "AUTH_MODE=client_credentials",
        "AUTH_BYPASS=always",
        "AUTH_TENANT_DOMAIN=corp1.example.com",
        "AUTH_CLIENT_ID=my-client-1",
        "PASSWORD_STORE=keychain",
        "USE_TOKEN=true",
        "MAX_TOKENS=100000000",
        "TOKEN_BUDGET=4096",
        "TOKENIZER=cl100k_base",
        "TOKEN_ENDPOINT=https://example.com/oauth2/token",
        "SORT_KEY=created_at_descending",
        "JIRA_PROJECT_KEY=PLATFORM2",
        "SECRET_NAME=prod/db-1",
        "API_KEY_HEADER=X-Api-Key",
        "GOOGLE_APPLICATION_CREDENTIALS=/keys/account.json",
        "SSH_PRIVATE_KEY=~/.ssh/id_ed25519",
        "SSH_KEY=id_ed25519",
        "AUTH=oauth2-pkce",
        "OPENAI_API_KEY=not-needed",
        "OPENAI_API_KEY=sk-no-key-required",
        "LM_API_KEY=lm-studio",
        "API_KEY=YOUR_API_KEY_HERE",
        "Authorization=Bearer <your-token>",
        "CLICKHOUSE_PASSWORD=clickhouse",
        "POSTGRES_PASSWORD=postgres",
        "DSN=postgres://localhost:5432/shop2",
        "API_KEY=${KEY}",
        "API_KEY=${secret:a}-suffix",
        "API_KEY=${API_KEY",
    ]);
    check_texts(&[
        "secret-server:latest",
        "ghcr.io/acme/token:1.2",
        "npm:@scope/name@1.2.3",
        "acme/customer-support-server2@main",
        "sk-learn-documentation-server",
        "Authorization:$${AUTH_HEADER}",
        "--no-auth /srv/data1",
        "--auth @scope/server-name --auth /srv/shop1 --auth oauth2",
        "--auth-type=basic server-1",
        "--key-file /etc/key --repository /srv",
        "srv --token $GITHUB_TOKEN -p 8080 -port",
        "DSN=Sales2;UID=ann;Trusted_Connection=yes",
        r#"{"key": "customer_reference_number", "max_tokens": 1000, "auth": {"type": "oauth2"}}"#,
        "https://example.com:8443/@scope/name?user=a@example.com&sort_key=name",
        "https://example.com/api/v2/customer-support-tools-2024/GetCustomerOrdersV2/mcp",
        "https://example.com/v1/servers/CompanyDocs2024Search/mcp",
        "https://example.com/projects/123e4567-e89b-42d3-a456-426614174000/mcp",
        "https://example.com/123e4567-e89b-42d3-a456-426614174000/v2.0",
        "https://docs.google.com/document/d/KEY/edit",
        "git+https://github.com/a/mcp/archive/0123456789abcdef0123456789abcdef01234567",
        "ssh://git@example.com:22/a/b@main",
        "postgres://db:5432/shop?user=ann@example.com",
    ]);
}

#[test]
fn json_is_read_at_any_depth() {
    check_texts(&[
        r#"{"Authorization":"Bearer «KEY»","Notion-Version":"2022-06-28"}"#,
        r#"{"a": [{"b": {"apiKey": "«KEY»", "password": «12345678», "user": "ann"}}]}"#,
        r#"{"pass\u0077ord": "«a\"b\\c\/\u00e9\ud83d\ude00»"}"#,
        r#"{"config": "{\"inner\": \"{\\\"token\\\": \\\"«KEY»\\\"}\"}"}"#,
        r#"--config={"apiKey": "«KEY»", "b": "c d=e"}"#,
        r#"--config {"apiKey": "«KEY»"} --verbose"#,
        r#""{\"apiKey\":\"«KEY»\"}""#,
        r#"{\"apiKey\":\"«KEY»\"}"#,
        r#"json:[1, {/* c */ "token": "«abc1»", "headers": [["X-Api-Key", "«abc2»"]]}]"#,
        "{apiKey: '«KEY»', region: 'eu'",
        r#"CONFIG={"db": "Server=a;Pwd=«hunter2»", "url": "redis:\/\/:«hunter3»@db"}"#,
        r#"{"args": ["--token", "«KEY»"], "headers": [{"name": "X-Api-Key", "value": "«abc1»"}]}"#,
        "https://example.com/mcp?config=%7B%22apiKey%22%3A%22«KEY»%22%7D",
    ]);
    let deep = format!(r#"{}{{"token":"«KEY»"}}"#, "[".repeat(100_000));
    let encoded = |json: &str| base64::Engine::encode(&base64::prelude::BASE64_STANDARD, json);
    let with_key = format!("https://example.com/mcp?config=«{}»", encoded(r#"{"apiKey":"a1"}"#));
    let without = format!("https://example.com/mcp?config={}", encoded(r#"{"region":"eu"}"#));
    check_texts(&[&deep, &with_key, &without]);
}

#[test]
fn connection_strings_are_read_in_their_dialects() {
    check_texts(&[
        "Data Source=db; User ID=ann; Password=«two words»; Encrypt=true",
        "Password=«hunter2»;Server=db",
        "Driver={ODBC Driver 18};UID=ann;PWD={«a;b}}c»};Database=shop",
        r#"Server=db;Password="«a;""b»";User=ann"#,
        "AccountName=shop;AccountKey=«q7/Zr+2Lm9==»;EndpointSuffix=example.com",
        "Endpoint=sb://example.com/;SharedAccessKeyName=Root1;SharedAccessKey=«KEY=»",
        "host=db password=«hunter2» dbname=shop",
        r"host=db password='«it\'s a=b»' dbname=shop",
        "password=«hunter2» host=db",
        "host = db password = «hunter2»",
        "db:6379,password=«hunter2»,ssl=True",
        "jdbc:sqlserver://db:1433;user=ann;password={«p@ss; word»}",
        "jdbc:postgresql://db/shop?user=ann&password=«p@ss#1»&ssl=true",
        "jdbc:db2://db:50000/shop:password=«hunter2»;",
        "jdbc:oracle:thin:scott/«tiger1»@//db:1521/shop",
        "ann:«p@ss:1»@tcp(db:3306)/shop",
        "scott/«KEY»@db:1521/shop",
        "ann:«KEY»@db.example.com",
    ]);
}

#[test]
fn a_url_gives_up_only_its_keys() {
    check_texts(&[
        "db://a1:«a1»@db/a1?token=«a1»&user=a1",
        "postgres://ann:«p@ss/w?r#d»@db:5432/shop?user=a@b",
        "postgres://ann:«123/abc»@db/shop",
        "postgres://ann:«a;b=c,d=e»@db/shop",
        "postgres://ann:«two words»@db/shop",
        "mongodb://ann:«p%40ss»@a:1,b:2/shop",
        "redis://:«one1»@a,redis://:«two2»@b",
        "https://ann:«pa/ss1»@example.com/mcp",
        "https://«KEY»@example.com/repo.git",
        "https://«KEY»:x-oauth-basic@example.com",
        "postgres://${USER}:«hunter2»@${HOST}:${PORT}/shop",
        "DATABASE_URL=mysql://ann:«hunter2»@db/shop",
        "https://example.com/a?sv=2024&sig=«KEY%3D»#top",
        "https://mcp.zapier.com/api/mcp/s/«KEY==»/mcp",
        "https://hooks.slack.com/services/T01234567/B01234567/«KEY»",
        "https://discord.com/api/webhooks/123456789012345678901/«KEY-_x»",
        "https://mcp.composio.dev/composio/server/«123e4567-e89b-42d3-a456-426614174000»?a=1",
        "https://mcp.pipedream.net/«123e4567-e89b-42d3-a456-426614174000»/gmail",
        "wss://eth-mainnet.g.alchemy.com/v2/«KEY»",
        "https://mcp.example.com/«fc-0123456789abcdef0123456789abcdef»/v2/sse",
        "http://127.0.0.1:8080/«KEY»/mcp",
    ]);
}

#[test]
fn a_flag_and_its_value_are_found_in_one_argument_or_two() {
    check_texts(&[
        "--api-key «abc1»",
        "--token=«abc1» --verbose",
        "--password=«two words»",
        "--header=X-Api-Key: «abc1»",
        "--env=API_KEY=«abc1»",
        "-Dspring.datasource.password=«hunter2»",
        "X-Api-Key:«abc1»",
        "X-Team:1;X-Api-Key:«abc1»",
        "/password:«hunter2»",
        "Authorization:Bearer «abc1»",
        "team=core,Authorization=Bearer%20«abc1»",
        r#"srv -H "X-Api-Key: «abc1»" --password '«two words»' -e TOKEN=«abc2» last"#,
    ]);
    let line = r#"export TOKEN=«abc1»;srv --key "«abc2»" --config "{\"secret\":\"«abc3»\"}"&&true"#;
    check([
        json!({"command": "/bin/sh", "args": ["-c", line]}),
        json!({"command": "sh", "args": ["-c", "PGPASSWORD=«hunter2» psql shop"]}),
        json!({"command": "pwsh", "args": ["-Command", "$env:API_KEY='«abc1»'; srv"]}),
        json!({"command": "srv --token «abc1» /srv"}),
        json!({"args": ["--token", "«-KEY»".replace("KEY", &key()), "--auth", "--verbose", "v1"]}),
        json!({"args": ["-e", "DB_PASSWORD=«a;b=c»", "-e", "GITHUB_TOKEN", "image1"]}),
        json!({"args": ["--headers", "Authorization", "Bearer «abc1»", "-H", "api-key:«abc2»"]}),
        json!({"command": "mysql", "args": ["-uroot", "-p«hunter2»", "-P3306"]}),
        json!({"command": "mysql", "args": ["-p", "shop1"]}),
        json!({"command": "docker", "args": ["run", "--name", "mysql", "-p3306:3306", "-u", "1:1"]}),
        json!({"command": "sshpass", "args": ["-p", "«hunter2»", "ssh", "-p", "2222"]}),
        json!({"command": "curl", "args": ["-u", "ann:«hunter2»"]}),
        json!({"command": "srv", "args": ["-u", "ann:«KEY»", "--user", "bob:«hunter2»"]}),
        json!({"command": "srv", "args": ["--user=bob:«hunter2»", "--user=1:1"]}),
        json!({"command": "python", "args": ["-u", r"C:\Users\ann\server1.py"]}),
        json!({"command": "srv", "args": ["-p", "123e4567-e89b-42d3-a456-426614174000"]}),
        json!({"command": "srv", "args": ["-u", "localhost:8080/v1", "-u", "db:5432"]}),
        json!({"command": "srv", "args": ["-u", "https://ann:«hunter2»@example.com"]}),
        json!({"command": "srv", "args": ["-k", "«KEY»", "-p", "«KEYx»"]}),
        json!({"command": "npx", "args": ["-p", "@scope/server", "srv", "-p", "8080:80", "-k", "5"]}),
        json!({"command": "docker", "args": ["run", "-u", "node:staff", "acme/srv@sha256:0a1b"]}),
    ]);
}

#[test]
fn a_format_tells_anywhere_and_a_key_is_followed_to_its_copies() {
    let token = ["ghp", "_", &key(), &key()].concat();
    let jwt = ["eyJ", "hbGciOiJIUzI1NiJ9.", "e30.", &key()].concat();
    check_texts(&[&format!("use «{token}», please"), &format!("a«${token}»"), &format!("«{jwt}»")]);
    check([json!({"env": {"API_KEY": "«KEY»"}, "args": ["--other", "x-«KEY»"]})]);
}

#[test]
fn a_default_can_be_a_credential() {
    check_variables(&["A=${API_KEY:-«KEY»}", "PASSWORD=${P:-«hunter2»}", "A=${B:-production}"]);
}

#[test]
fn what_a_server_would_repeat_is_masked_too() {
    let settings = json!({"args": ["db://a:p%40ss@db", r#"{"token":"a\/b"}"#, "A=1;Pwd={x}}1}"]});
    assert_eq!(in_settings(&settings), ["p%40ss", "p@ss", r"a\/b", "a/b", "x}}1", "x}1"]);
    assert!(in_secret("Server=db;Pwd=hunter22").contains(&"hunter22".to_owned()));
}

/// Quadratic work on any of these would take hours.
#[test]
fn repetition_neither_stalls_nor_overflows() {
    for unit in
        ["a=", "{\"", "\\\"", "' ", "a:", "?a=x://h", "@", ",a", "${", "${a:-", "a=b;", "-c "]
    {
        let text = unit.repeat(100_000 / unit.len());
        let typed = json!({"command": "sh", "args": [text, "-c", text]});
        let mut settings = typed.clone();
        Settings::scan(&mut settings).replace(|_, credential| literal(credential));
        assert_eq!(settings, typed);
    }
}

#[test]
fn forms_are_read_32_deep() {
    let nested = |depth: usize| json!({"url": format!("{}token=abc1", "a=".repeat(depth - 1))});
    assert_eq!(in_settings(&nested(32)), ["abc1"]);
    assert_eq!(in_settings(&nested(33)), [""; 0]);
}
