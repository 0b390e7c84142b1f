//! Configs as people really write and save them.

use crate::support::{Era, Sandbox, assert_contains};

#[tokio::test]
async fn a_mistake_is_named_with_file_line_and_remedy() {
    let mut reports = String::new();
    for config in [
        "[sources.git]\ncomand = 'uvx'",
        "[client.ann]",
        "[clients.ann]\napproval = 'aprove_all'",
        "[clients.ann]\ntoolsets = 3",
        "[sources.files]\nroot = '.'\nread_only = 'yes'",
        "[sources.git]\ncommand = 'uvx'\nargs = 'mcp-server-git'",
        "[sources.git]\ncommand = 'uvx'\nenv = { PORT = 80 }",
        "[sources.git]\ncommand = 'uvx'\ntimeout_seconds = '60'",
        "[sources.git]\ncommand = 'uvx'\ntimeout_seconds = -1",
        "[sources.git]\ncommand = 'uvx'\nurl = 'http://localhost'",
        "[sources.files]\nroot = '.'\neffects = { '*_file' = 'read' }",
        "[sources.'a.b']\ncommand = 'uvx'",
        "[sources.files]\nroot = \"C:\\Users\\me\"",
        "[sources.files]\nroot = “notes”",
        "[sources.files]\nroot\u{a0}= 'notes'",
        "```toml\n[server]\n```",
        "[clients.ann]\n[clients.ann]",
        "[server]\nlisten = '7878'",
        "[server]\nallowed_hosts = ['https://crib.test']",
        "[server]\nallowed_origins = ['*']",
        "version = 2\nfuture = true",
    ] {
        let said = Sandbox::new(config).run("check").await.failure().stderr;
        reports.push_str(&said.replace("Found 1 error.\n", "").replace("~/.toolcrib/", ""));
    }
    insta::assert_snapshot!(reports, @r#"
    error: toolcrib.toml:2: unknown key `comand`
    hint: did you mean `command`?
    error: toolcrib.toml:1: unknown key `client`
    hint: did you mean `clients`?
    error: toolcrib.toml:2: unknown value `aprove_all`
    hint: did you mean `approve_all`?
    error: toolcrib.toml:2: `clients.ann.toolsets` must be "ALL" or a list of toolsets
    error: toolcrib.toml:3: `sources.files.read_only` must be true or false, without quotes
    error: toolcrib.toml:3: `sources.git.args` must be a list in square brackets
    error: toolcrib.toml:3: `sources.git.env.PORT` must be text in quotes
    error: toolcrib.toml:3: `sources.git.timeout_seconds` must be a number, without quotes
    error: toolcrib.toml:3: expected a number from 0 to 1000000
    error: toolcrib.toml:1: source `git`: exactly one of `command`, `url` and `root` must be set
    hint: `command` starts a server, `url` reaches one, `root` offers a folder
    error: toolcrib.toml:3: source `files`: a tool that writes files cannot have the effect `read`
    hint: to let it run unasked, switch the source's write approval off
    error: toolcrib.toml:1: `a.b` cannot name a source
    hint: use up to 64 characters: letters a to z, digits, and any of _-
    error: toolcrib.toml:2: too few unicode value digits, expected unicode hexadecimal value
    hint: write Windows paths in single quotes: 'C:\Users\me'
    error: toolcrib.toml:2: string values must be quoted, expected literal string
    hint: this line has curly quotes; retype them as straight ones
    error: toolcrib.toml:2: invalid unquoted key, expected letters, numbers, `-`, `_`
    hint: this line has a no-break or other special space; retype it as a plain one
    error: toolcrib.toml:1: key with no value, expected `=`
    hint: remove the ``` lines, which belong to Markdown
    error: toolcrib.toml:2: duplicate key
    hint: each key and each [table] may stand only once
    error: toolcrib.toml:2: cannot listen on `7878`
    hint: give an IP address and a port, such as 127.0.0.1:7878
    error: toolcrib.toml:2: `https://crib.test` cannot stand in `allowed_hosts`
    hint: write each like tools.example.com, without a path or a wildcard
    error: toolcrib.toml:2: `*` cannot stand in `allowed_origins`
    hint: write each like https://app.example.com, without a path or a wildcard
    error: toolcrib.toml:1: this config was written by a newer toolcrib
    hint: upgrade toolcrib
    "#);
}

#[tokio::test]
async fn an_unknown_toolset_or_unset_variable_disables_only_what_names_it() {
    let sandbox = Sandbox::new(
        "[clients.ann]\ntoolsets = [\n  'builtin-minimal',\n  'builtin-ful',\n]\n\
         [sources.files]\nroot = '~/project'\n\
         [sources.other]\nroot = '${PROJECT_ROT}'\n\
         [sources.keyed]\ncommand = 'x'\nenv.KEY = '${secret:trakcer}'",
    )
    .env("PROJECT_ROOT", "~/project");
    sandbox.write(".toolcrib/secrets.toml", "tracker = 'hush'");
    let gateway = sandbox.serve().await;
    gateway.settle().await;
    let tools = gateway.agent("ann", Era::Modern).await.tools().await;
    assert_eq!(tools, ["files__list_files", "files__read_file", "files__search_files"]);
    insta::assert_snapshot!(sandbox.run("check").await.failure().stderr, @"
    Starting the sources…
    error: ~/.toolcrib/toolcrib.toml:4: client `ann` is granted unknown toolset `builtin-ful`
    hint: did you mean `builtin-full`?
    error: ~/.toolcrib/toolcrib.toml:9: source `other` is off: the variable `PROJECT_ROT` is not set
    hint: did you mean `PROJECT_ROOT`?
    error: ~/.toolcrib/toolcrib.toml:12: source `keyed` is off: there is no secret `trakcer`
    hint: did you mean `tracker`?
    Found 3 errors.
    ");
}

#[tokio::test]
async fn a_gateway_does_not_start_on_a_config_that_it_cannot_read() {
    let sandbox = Sandbox::new("[server]\nlisen = ''");
    let refused = sandbox.run("serve --listen 127.0.0.1:0").await.failure();
    assert_contains(refused.stderr, "toolcrib.toml:2: unknown key `lisen`");
    sandbox.run("client add ann").await.failure();
    assert_eq!(sandbox.config(), "[server]\nlisen = ''");
}

#[tokio::test]
async fn marks_line_ends_and_encodings_read_as_a_clean_file() {
    let clean = "# Grüße\n[clients.ann]\ntoolsets = [\n  'Minimal',\n]\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let expected = Sandbox::new(clean).json("client list").await;
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        let sandbox = Sandbox::empty();
        sandbox.write(".toolcrib/toolcrib.toml", bytes);
        assert_eq!(sandbox.json("client list").await, expected);
    }

    let sandbox = Sandbox::empty();
    sandbox.write(".toolcrib/toolcrib.toml", b"\n# Gr\xfc\xdfe");
    let refused = sandbox.run("check").await.failure();
    assert_contains(refused.stderr, "toolcrib.toml:2: the file is not UTF-8 text");
}

#[tokio::test]
async fn an_empty_file_does_not_replace_the_config() {
    let config = "[clients.ann]\n";
    let sandbox = Sandbox::new(config).env("EDITOR", "truncate --size 0");
    for line in ["config apply - --yes", "config edit"] {
        assert_contains(sandbox.run(line).await.failure().stderr, "the file is empty");
        assert_eq!(sandbox.config(), config);
    }
    sandbox.command("config apply - --yes").input("version = 1\n").output().await.success();
    assert_eq!(sandbox.config(), "version = 1\n");
}
