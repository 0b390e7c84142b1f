//! Keys that are known by their format.

use toolcrib_policy::find_keys;

fn keys(text: &str) -> Vec<&str> {
    find_keys(text).map(|key| text.get(key.range).unwrap()).collect()
}

fn frame(word: &str, label: &str) -> String {
    format!("-----{word} {label}-----")
}

#[test]
fn a_key_is_found_wherever_a_word_can_start() {
    let body = "a1B2".repeat(9);
    for key in ["ghp_", "sk-", "sk-ant-api03-", "xoxb-1-", "npm_"].map(|it| format!("{it}{body}")) {
        for before in ["", "KEY=", "\"", "a\\n", "\\u0022", "token%3D", "\x1b[32m", "é"] {
            assert_eq!(keys(&format!("{before}{key}. And so on")), [&key], "after {before}");
        }
    }
}

#[test]
fn ordinary_text_and_public_identifiers_are_no_keys() {
    let body = "a1B2".repeat(9);
    for text in [
        &format!("task-{body}"),
        &format!("pk_live_{body}"),
        "sk-learn-is-a-library-with-a-rather-long-name",
        "ghp_YOUR_TOKEN_GOES_HERE_AND_NOWHERE_ELSE",
        &format!("ghp_{}", "x".repeat(36)),
        "sk-ant-api03-your-key-goes-here-xxxx and .sk-admin-dashboard-navigation-header",
        "npm_config_registry and hf_hub_download",
        &format!("AKIA{}", "A1".repeat(8)),
        &format!("{}\n{body}\n{}", frame("BEGIN", "PUBLIC KEY"), frame("END", "PUBLIC KEY")),
        &format!("strip('{}', '{}')", frame("BEGIN", "PRIVATE KEY"), frame("END", "PRIVATE KEY")),
    ] {
        assert_eq!(keys(text), [""; 0], "{text}");
    }
}

#[test]
fn a_private_key_is_found_whole_or_cut_at_either_end() {
    let line = "Zm9v+/".repeat(10);
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]
    {
        let (begin, end) = (frame("BEGIN", label), frame("END", label));
        for newline in ["\n", "\r\n", "\\n", "\n-", "\n  ", "\n# ", "\\n\" +\n\"", "\na.txt:2:"] {
            let head = [&*begin, &line, &line].join(newline);
            let tail = [&*line, &line, &end].join(newline);
            let whole = format!("é {head}{newline}{tail}");
            for text in [whole, format!("{head}, {head}"), format!("{tail}, {tail}")] {
                assert_eq!(keys(&text).concat().matches(&line).count(), 4, "{text}");
            }
        }
        let body = format!("{line}\n{line}\nZm9v");
        assert_eq!(keys(&format!("{begin}\n{body}\n{end}")), [&body]);
        assert_eq!(keys(&format!("{begin}\n{body}\n(cut){:80}{line}", "")), [&body]);
        assert_eq!(keys(&format!("(cut)\n{body}\n{end}\n")), [&body]);
        assert_eq!(keys(&format!("{begin}\n{line}; rm -r ~\n{end}")), [&line]);
    }
}
