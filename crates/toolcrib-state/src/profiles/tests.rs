use std::collections::BTreeSet;

use toolcrib_policy::Effect;

use super::*;

fn detected(line: &str) -> Option<&'static str> {
    let mut words = line.split(' ').map(str::to_owned);
    if line.starts_with("http") {
        return detect(&SourceSpec { url: words.next(), ..SourceSpec::default() });
    }
    detect(&SourceSpec { command: words.next(), args: words.collect(), ..SourceSpec::default() })
}

#[test]
fn every_file_is_a_profile_that_names_each_tool_and_package_once() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles")).unwrap();
    let names: BTreeSet<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(names, all().keys().map(|name| format!("{name}.toml")).collect());
    let mut origins = BTreeSet::new();
    for (name, profile) in all() {
        assert!(!profile.title.is_empty() && !profile.checked.is_empty(), "{name}");
        let mut tools = BTreeSet::new();
        for tool in [&profile.read, &profile.write, &profile.destructive, &profile.execute]
            .into_iter()
            .flatten()
        {
            assert!(tools.insert(tool), "{name}: {tool}");
        }
        let special = profile.selects.keys().chain(profile.read_with.values().flatten());
        special.for_each(|tool| assert!(tools.contains(tool), "{name}: {tool}"));
        assert!(profile.outputs.iter().all(|output| profile.paths.contains(output)), "{name}");
        let lists = [
            &profile.npm,
            &profile.pypi,
            &profile.modules,
            &profile.programs,
            &profile.images,
            &profile.urls,
        ];
        for (kind, list) in lists.into_iter().enumerate() {
            for origin in list {
                assert!(origins.insert((kind, origin)), "{origin}");
            }
        }
    }
}

#[test]
fn a_package_is_found_behind_each_launcher() {
    for (line, profile) in [
        ("npx -y @playwright/mcp@latest --headless", "playwright"),
        (r"cmd /c C:\nodejs\npx.cmd --yes @playwright/mcp", "playwright"),
        ("pnpm dlx @modelcontextprotocol/server-memory@^1.2", "memory"),
        (
            "node /a/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js .",
            "filesystem",
        ),
        ("node node_modules/.bin/mcp-server-filesystem", "filesystem"),
        ("uvx --python 3.12 mcp-server-git==2026.1.1 --repository .", "git"),
        ("uvx --with mcp<2 --from mcp_server_sqlite@1 mcp-server-sqlite", "sqlite"),
        ("python3.12 -m mcp_server_fetch", "fetch"),
        ("uv --directory /a run python -u -m mcp_server_git", "git"),
        ("uv run postgres-mcp", "postgres-pro"),
        ("env A=1 pnpm --silent exec playwright-mcp", "playwright"),
        ("/opt/venv/bin/mcp-server-time", "time"),
        (
            "docker run -i --rm -e mcp/git --pull=always ghcr.io/github/github-mcp-server:v1",
            "github",
        ),
        ("https://api.githubcopilot.com/mcp/x/issues?a=${secret:b}", "github"),
        ("npx mcp-remote https://mcp.context7.com/mcp", "context7"),
    ] {
        assert_eq!(detected(line), Some(profile), "{line}");
    }
}

#[test]
fn a_command_that_only_mentions_a_package_has_no_profile() {
    for line in [
        "npx other @playwright/mcp",
        "npx -p other @playwright/mcp",
        "npx --registry https://example.com @playwright/mcp",
        "npx @playwright/mcp@npm:other",
        "npx @playwright/mcp@github:a/b",
        "npx @playwright/mcp-other",
        "npx mcp-server-git",
        "python other.py -m mcp_server_git",
        "uvx --from other mcp-server-git",
        "uvx mcp-server-git@git+https://example.com/a",
        "node other.js node_modules/@playwright/mcp/cli.js",
        "node node_modules/@playwright/mcp/../../other.js",
        "docker run --entrypoint sh mcp/git",
        "docker run example.com/mcp/git",
        "http://api.githubcopilot.com/mcp",
        "https://api.githubcopilot.com.example.com/mcp",
        "https://api.githubcopilot.com@example.com/mcp",
        "https://api.githubcopilot.com/mcp-other",
    ] {
        assert_eq!(detected(line), None, "{line}");
    }
}

#[test]
fn a_flag_makes_a_read_only_if_it_comes_last() {
    for (args, effect) in [
        ("", Effect::Execute),
        ("--access-mode=restricted", Effect::Read),
        ("--access-mode restricted a", Effect::Read),
        ("--access-mode=restricted --access-mode unrestricted", Effect::Execute),
    ] {
        let args: Vec<_> = args.split(' ').map(str::to_owned).collect();
        let profile = all()["postgres-pro"].clone().started_with(&args);
        assert_eq!(profile.effect_of("execute_sql"), effect, "{args:?}");
    }
}
