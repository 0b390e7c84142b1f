//! What the guards take for a path, for a host and for a diff of a private file.

use toolcrib_json::Json;
use toolcrib_policy::guard::{
    Labels, Targets, Watchlist, may_hold_diff, normal_names, path_readings, withhold_diffs,
};
use toolcrib_policy::is_private;

use crate::json;

fn targets(name: &str, value: &str) -> Targets {
    let schema =
        r#"{"properties":{"page":{"anyOf":[{"format":"hostname"}]},"it":{"format":"path"}}}"#;
    let arguments = format!(r#"{{"deep":[{{{}:{}}}]}}"#, Json::string(name), Json::string(value));
    Targets::of(&json(&arguments), &Labels::of(&json(schema)), &Watchlist::EMPTY)
}

fn hosts(targets: &Targets) -> String {
    targets.destinations.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

fn names_private_file(targets: &Targets) -> bool {
    let mut readings = targets.paths.iter().flat_map(|path| path_readings(path));
    readings.any(|path| is_private(&normal_names(&path)))
}

#[test]
fn a_host_is_found_however_it_is_written() {
    for (name, value, expected) in [
        ("x", "https://Example.COM./a?b=c d", "example.com"),
        ("query", "https://example.com/a", "example.com"),
        ("x", " hT\ttp:example.com", "example.com"),
        ("x", "https://good.example@evil.example/", "evil.example"),
        ("x", r"https://good.example\@evil.example/", "good.example evil.example"),
        ("x", "https://bücher.example", "xn--bcher-kva.example"),
        ("x", "http://2130706433:8080", "127.0.0.1:8080"),
        ("x", "http://localhost/", "localhost:80"),
        ("x", "http://[::1]:9/", "[::1]:9"),
        ("x", "jdbc:postgresql://db/main", "db"),
        ("x", "view-source:https://example.com", "example.com"),
        ("x", "git@example.com:team/repo.git", "example.com"),
        ("x", r#"["https://a.example", {"u": "https://b.example"}]"#, "a.example b.example"),
        ("urls", "https://a.example/, https://b.example/", "a.example b.example"),
        ("url", "\u{feff}https://example.com", "example.com"),
        ("url", "see https://example.com", "example.com"),
        ("startUrl", "example.com/a?b", "example.com"),
        ("url", "//example.com/a", "example.com"),
        ("host_name", "intranet", "intranet"),
        ("domain", "example.com", "example.com"),
        ("page", "example.com", "example.com"),
    ] {
        assert_eq!(hosts(&targets(name, value)), expected, "{name}: {value}");
    }
    let with_port = json(r#"{"host":"localhost","port":5432}"#);
    assert_eq!(
        hosts(&Targets::of(&with_port, &Labels::default(), &Watchlist::EMPTY)),
        "localhost:5432"
    );
}

#[test]
fn json_within_strings_is_unpacked_3_deep() {
    let wrap = |text: String, _| format!("[{}]", Json::string(&text));
    for (depth, expected) in [(3, "a.example"), (4, "")] {
        let value = (0..depth).fold("https://a.example".to_owned(), wrap);
        assert_eq!(hosts(&targets("x", &value)), expected);
    }
}

#[test]
fn prose_names_and_filters_hold_no_host() {
    for (name, value) in [
        ("query", "what is at https://example.com/a"),
        ("query", "https://example.com is down"),
        ("x", "see https://example.com"),
        ("query", "example.com"),
        ("path", "notes.md"),
        ("uri", "memo://notes"),
        ("uri", "issue://42"),
        ("uri", "file:///srv/a.txt"),
        ("url", "/api/items"),
        ("url", "about:blank"),
        ("email_address", "ann@example.com"),
        ("address", "12 Main St., Springfield"),
        ("includeDomains", "example.com"),
    ] {
        assert_eq!(hosts(&targets(name, value)), "", "{name}: {value}");
    }
}

#[test]
fn a_private_file_is_found_however_it_is_written() {
    for (name, value) in [
        ("path", ".env"),
        ("fileName", ".ENV.local"),
        ("it", ".env"),
        ("x", "app/.env"),
        ("x", "/srv/my app/.env/"),
        ("x", r"C:\Users\ann\.ssh\config"),
        ("x", "HEAD~3:.env"),
        ("revision", "HEAD@{2026-01-01 10:00:00}:.env"),
        ("x", "file:///srv/%2Eenv?x=1"),
        ("path", " '.env' "),
        ("x", "\u{feff}~/my app/.env"),
        ("x", "--file=/srv/.env"),
        ("path", ".env.example/../.env"),
        ("path", ".env::$DATA"),
        ("path", "https://example.com/../../.env"),
        ("paths", r#"["a", ".env"]"#),
        ("content", "/home/ann/.aws/credentials"),
    ] {
        assert!(names_private_file(&targets(name, value)), "{name}: {value}");
    }
    for (name, value) in [
        ("content", ".env"),
        ("content", "node_modules/\n.env\n.ssh/\n"),
        ("content", "// see ../.env"),
        ("content", "/.env\n"),
        ("newText", "'./.env'"),
        ("pattern", "**/*.pem"),
        ("branch_name", "fix/api.key"),
        ("query", "filename:.env"),
        ("path", "app/.env.example"),
        ("path", ".env.sample"),
        ("path", "src/environment.rs"),
        ("url", "https://example.com/.env"),
        ("url", "https://example.com/compare/v1...v2/.env"),
        ("excludePatterns", "**/.env"),
    ] {
        assert!(!names_private_file(&targets(name, value)), "{name}: {value}");
    }
}

#[test]
fn only_the_sections_about_private_files_are_withheld() {
    let open = "diff --git a/a.txt b/a.txt\nindex 1..2\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n";
    let hunks = "@@ -1,3 +1,3 @@ HIDDEN\n HIDDEN\n--- HIDDEN\n+++ HIDDEN\n\n@@ -9 +9 @@\n-HIDDEN\n\\ No newline\n+HIDDEN\n";
    for header in [
        "diff --git a/.env b/.env\nindex HIDDEN..HIDDEN 100644\n--- a/.env\n+++ b/.env\n",
        "diff --git a/.env b/b.txt\nrename from .env\nrename to b.txt\n--- a/.env\n+++ b/b.txt\n",
        "diff --git \"a/\\303\\244 b/.env\" \"b/\\303\\244 b/.env\"\n--- x\n+++ x\n",
        "\x1b[1mdiff --git a/.env b/.env\x1b[m\n",
        "--- /dev/null\n+++ .env\n",
        "--- old/id_rsa\t2026-01-01\r\n+++ new/id_rsa\t2026-01-01\r\n",
    ] {
        let text = format!("commit 1\n{open}{header}{hunks}\ncommit 2\n{open}");
        let kept = withhold_diffs(&text, &|name| is_private(&normal_names(name))).unwrap();
        assert!(may_hold_diff(Json::string(&format!("--\n{header}{hunks}")).as_str()), "{header}");
        assert!(!kept.contains("HIDDEN"), "{kept}");
        assert_eq!(kept.matches(open).count(), 2, "{kept}");
        assert_eq!(kept.matches("withholds").count(), 1, "{kept}");
        assert!(kept.contains("\ncommit 2\n"), "{kept}");
    }
    assert!(!may_hold_diff("| --- | git diff - c++ --force"));
    assert_eq!(withhold_diffs(open, &|name| is_private(&normal_names(name))), None);
}
