use std::path::Path;

use super::*;

const CONFIG: &str = "
[clients.ann]
toolsets = ['builtin-standard', 'Docs']
[clients.bob]
toolsets = ['One', 'Two', 'Three']
max_active_toolsets = 1
[sources.plain]
command = 'plain'
[sources.keyed]
command = 'keyed'
env.API_KEY = '${KEY}'
[sources.files]
root = '/project'
deny = ['a']
read_only = true
[[limits]]
calls = 5
seconds = 60
[[rules]]
tools = ['a']
then = 'allow'
[[rules]]
tools = ['b']
then = 'ask'
";

fn parsed(text: &str) -> Config {
    Config::parse(text, Path::new("toolcrib.toml")).unwrap()
}

#[test]
fn a_config_restricts_only_where_that_is_certain() {
    for (old, new, restricts) in [
        ("then = 'ask'", "then = 'ask' # A comment.\nreason = 'Why.'", true),
        ("then = 'ask'", "then = 'block'", true),
        ("then = 'ask'", "then = 'allow'", false),
        ("then = 'ask'", "then = 'ask'\nclients = ['ann']", false),
        ("then = 'ask'", "then = 'ask'\n[[rules]]\ntools = ['c']\nthen = 'block'", true),
        ("then = 'ask'", "then = 'ask'\n[[rules]]\ntools = ['c']\nthen = 'allow'", false),
        ("[[rules]]\ntools = ['a']\nthen = 'allow'", "", true),
        ("[[rules]]\ntools = ['b']\nthen = 'ask'", "", false),
        ("calls = 5", "calls = 4", true),
        ("calls = 5", "calls = 6", false),
        ("[[limits]]\ncalls = 5\nseconds = 60", "", false),
        ("'builtin-standard', 'Docs'", "'builtin-minimal'", true),
        ("'builtin-standard', 'Docs'", "'builtin-full'", false),
        ("'One', ", "", false),
        ("[clients.ann]", "[clients.ann]\napproval = 'reject_all'", true),
        ("[clients.ann]", "[clients.ann]\napproval = 'approve_all'", false),
        ("[clients.ann]", "[clients.cy]\n[clients.ann]", false),
        ("[clients.ann]\ntoolsets = ['builtin-standard', 'Docs']", "", true),
        ("[clients.ann]", "[approvals]\nself_approval = false\n[clients.ann]", true),
        ("[clients.ann]", "[audit]\nretention_days = 1\n[clients.ann]", false),
        ("read_only = true", "", false),
        ("command = 'plain'", "command = 'plain'\nread_only = true", true),
        ("command = 'plain'", "command = 'plain'\nwrite_approval = false", false),
        ("command = 'plain'", "command = 'plain'\ntimeout_seconds = 1", false),
        ("deny = ['a']", "deny = ['a', 'b']", true),
        ("deny = ['a']", "deny = ['a', '!.env']", false),
        ("deny = ['a']", "", false),
        ("[sources.plain]\ncommand = 'plain'", "", true),
        ("[sources.keyed]\ncommand = 'keyed'\nenv.API_KEY = '${KEY}'", "", false),
    ] {
        assert!(CONFIG.contains(old), "{old}");
        let after = parsed(&CONFIG.replace(old, new));
        assert_eq!(config(&parsed(CONFIG), &after), restricts, "{old} -> {new}");
    }
    assert!(!config(&parsed("[clients.ann]"), &parsed("# Settings\nversion = 1")));
}

#[test]
fn toolsets_restrict_only_if_no_tool_is_gained() {
    let store = |entries: &str| {
        let set = format!(r#"{{"id": "s", "name": "S", "tools": [{entries}]}}"#);
        let text = format!(r#"{{"version": 1, "toolsets": [{set}]}}"#);
        Toolsets::parse(&text, Path::new("toolsets.json")).unwrap()
    };
    let all = r#"{"toolId": "a.*", "enabled": true}"#;
    let reads = r#"{"toolId": "a.*", "enabled": true, "permissions": ["read"]}"#;
    let all_but_one = format!(r#"{all}, {{"toolId": "a.drop", "enabled": false}}"#);
    let settings = parsed("");
    for narrower in [store(""), store(reads), store(&all_but_one), Toolsets::default()] {
        assert!(toolsets(&store(all), &narrower, &settings), "{narrower:?}");
        assert!(!toolsets(&narrower, &store(all), &settings), "{narrower:?}");
    }
    assert!(!toolsets(&store(all), &Toolsets::default(), &parsed(CONFIG)));
}

#[test]
fn secrets_restrict_only_if_all_stay_masked() {
    let stored = |text: &str| Secrets::parse(text, Path::new("secrets.toml")).unwrap();
    let before = stored("a = 'one'\n'login:b' = 'two'");
    assert!(secrets(&before, &stored("a = 'one'\n'login:b' = 'two'\nc = 'three'")));
    for after in ["a = 'one'", "'login:b' = 'two'", "a = 'other'\n'login:b' = 'two'"] {
        assert!(!secrets(&before, &stored(after)), "{after}");
    }
}
