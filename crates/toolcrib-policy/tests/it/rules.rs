use toolcrib_policy::Outcome::{Allow, Ask, Block};
use toolcrib_policy::{
    ApprovalMode, Call, Client, Effect, Grant, Outcome, Rule, RuleSpec, Ruling, decide,
};

use crate::{json, strings, tool};

pub(crate) fn spec(when: &str, then: Outcome) -> RuleSpec {
    RuleSpec { when: Some(when.to_owned()), ..RuleSpec::new(then, strings(&["files.*"])) }
}

pub(crate) fn ruling(rule: RuleSpec, arguments: &str) -> Ruling {
    let client = Client::new("ci", Grant::All, ApprovalMode::Prompt);
    let tool = tool("files.write_file", Effect::Write);
    decide(&Call::new(&client, &tool, &json(arguments)), [&Rule::compile(1, rule).unwrap()])
}

#[test]
fn conditions_see_arguments_tool_and_client() {
    let arguments = r#"{"path":"docs/a.md","n":9007199254740993,"big":123456789012345678901234567890,
        "price":2.5,"to":["a@x.org","b@x.org"],"deep":{"on":true,"none":null}}"#;
    for when in [
        r#"within(args.path, "docs") && !within(args.path, "doc")"#,
        r#"client == "ci" && tool.startsWith("files.") && tool.contains("write")"#,
        "args.n == 9007199254740993 && args.n != 9007199254740992",
        "args.big > 1000 && args.price < 3 && args.price > 2.4",
        r#"args.to.all(to, to.endsWith("@x.org")) && size(args.to) == 2"#,
        r#"args.to.exists(to, to.matches("^b")) && args.to.filter(x, x == "").size() == 0"#,
        r#"matches(args.path, "md$") && !args.path.matches("^md") && "é".matches("^\\w$")"#,
        r#"args.deep.on && args.deep.none == null && !has(args.force) && "path" in args"#,
        r#"type(args.path) == string && int("4") == 4 && string(4) == "4" && double(1) == 1.0"#,
        r#"uint(1) == 1u && bool("true") && dyn(1) == 1 && size(bytes("é")) == 2"#,
    ] {
        let ruling = ruling(spec(when, Allow), arguments);
        assert_eq!(ruling.outcome, Allow, "{when}: {:?}", ruling.reasons);
    }
}

#[test]
fn a_rule_that_fails_counts_only_if_it_restricts() {
    let unmatchable = [r#"args.path.matches("(")"#, r#"size(args.path).matches("1")"#];
    let others = ["args.missing == 1", "args.path", r#"within(args.path, "/etc")"#];
    for when in others.into_iter().chain(unmatchable) {
        assert_eq!(ruling(spec(when, Block), r#"{"path":"a"}"#).outcome, Block);
        assert_eq!(ruling(spec(when, Allow), r#"{"path":"a"}"#).outcome, Ask);
    }
    let reasons = ruling(spec("args.missing == 1", Block), "{}").reasons;
    assert_eq!(
        reasons[0].to_string(),
        "rule 1 failed, so it blocks the call: `args.missing` is missing. Test for it with \
         `has(args.missing)`"
    );
    let reasons = ruling(spec("args.a == {} && args.a.a == 1", Ask), r#"{"a":{}}"#).reasons;
    assert_eq!(
        reasons[0].to_string(),
        "rule 1 failed, so it asks for approval: the key `a` is missing. Test for it with `has` or `in`"
    );
}

#[test]
fn arguments_that_an_upstream_could_confuse_count_against_the_call() {
    let arguments = r#"{"path":"docs/a.md","Path":"src/main.rs"}"#;
    assert_eq!(ruling(spec(r#"within(args.path, "docs")"#, Allow), arguments).outcome, Ask);
    assert_eq!(ruling(spec(r#"within(args.path, "src")"#, Block), arguments).outcome, Block);
    let nested = r#"{"path":"docs/a.md","env":{"http_proxy":"","HTTP_PROXY":""}}"#;
    assert_eq!(ruling(spec(r#"within(args.path, "docs")"#, Allow), nested).outcome, Allow);
}

#[test]
fn mistakes_are_found_when_a_rule_is_compiled() {
    for (when, expected) in [
        ("args.path ==", "at character 13"),
        ("arg.path == 1", "`arg` is not defined"),
        (r#"args.to.all(x, y == "")"#, "`y` is not defined"),
        (r#"args.to.all(x, x == "") && x == """#, "`x` is not defined"),
        (r#"witin(args.path, "docs")"#, "no function `witin`"),
        ("args.a ? true", "needs both answers"),
        ("args.a == True", "in lower case"),
        ("args.a == docs", "Put a text in quotes"),
        ("args.a.all(a > 1)", "takes a name for each item"),
        ("startsWith(args.a, 'b')", "follows the text that it tests"),
        ("size() > 1", "takes one value"),
        ("within(args.path)", "takes a path and a folder"),
        (r#"args.path.matches("a", "b")"#, "takes one pattern"),
        (r#"client.name == "ci""#, "`client` is a string"),
        ("", "does not compile"),
        (&"(".repeat(1999), "does not compile"),
        (&"!".repeat(2001), "longer than 2000"),
    ] {
        let error = Rule::compile(1, spec(when, Block)).unwrap_err().to_string();
        assert!(error.contains(expected), "{when}: {error}");
    }
}

#[test]
fn the_longest_condition_and_the_deepest_arguments_fit_the_stack() {
    let nested = format!("{}args.a == 1{}", "dyn(".repeat(22), ")".repeat(22));
    let alternatives = (0..100).map(|n| format!("args.a == {n}")).collect::<Vec<_>>().join(" || ");
    for when in [nested, alternatives] {
        assert_eq!(ruling(spec(&when, Allow), r#"{"a":1}"#).outcome, Allow);
    }
    assert!(Rule::compile(1, spec(&format!("1{} > 0", "+1".repeat(990)), Allow)).is_err());
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(125), "]".repeat(125));
    assert_eq!(ruling(spec("args.a == args.a", Allow), &deep).outcome, Allow);
}

#[test]
fn a_condition_may_have_2000_characters_and_be_nested_24_deep() {
    let compile =
        |when: String| Rule::compile(1, spec(&when, Block)).map(drop).map_err(|it| it.to_string());
    assert_eq!(compile(format!("{:2000}", "true")), Ok(()));
    assert!(compile(format!("{:2001}", "true")).unwrap_err().contains("longer than 2000"));
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(compile(nested(24)), Ok(()));
    let refusal = compile(nested(25)).unwrap_err();
    assert!(refusal.ends_with("nested deeper than 24"), "{refusal}");
}

#[test]
fn a_name_or_a_path_in_another_case_counts_against_the_call() {
    for (when, arguments) in [
        ("has(args.force) && args.force", r#"{"Force":true}"#),
        ("'force' in args", r#"{"FORCE":true}"#),
        ("has(args.skip)", "{\"s\u{212a}ip\":true}"),
        ("args.all.exists(it, has(it.force))", r#"{"all":[{"Force":true}]}"#),
        ("args.deep.force", r#"{"deep":{"Force":true,"force":false}}"#),
        ("within(args.path, '/private')", r#"{"path":"/Private/a"}"#),
        ("within(args.path, '/home/' + client)", r#"{"path":"/home/CI/a"}"#),
        ("args.to.startsWith('/private/')", r#"{"to":"/PRIVATE/a"}"#),
        (r"args.path.matches('[.]pem$')", r#"{"path":"A.PEM"}"#),
    ] {
        assert_eq!(ruling(spec(when, Block), arguments).outcome, Block, "{when}");
        assert_eq!(ruling(spec(&format!("!({when})"), Allow), arguments).outcome, Ask, "{when}");
    }
}

#[test]
fn case_that_changes_no_answer_or_is_in_other_text_does_not() {
    for (when, arguments) in [
        ("args.name == 'a'", r#"{"name":"b","other":{"Name":"a"}}"#),
        ("args.text.contains('DROP')", r#"{"text":"drop a note"}"#),
        ("within(args.path, 'docs')", r#"{"path":"src/DOCS.md"}"#),
    ] {
        assert_eq!(ruling(spec(when, Block), arguments).outcome, Ask, "{when}");
    }
}

#[test]
fn a_restriction_with_a_malformed_glob_does_not_compile() {
    for glob in ["files.{a,b", "files.a,b}", "files.[a", "files.[z-a]"] {
        for then in [Block, Ask] {
            let tools = RuleSpec { tools: strings(&[glob]), ..spec("true", then) };
            let clients = RuleSpec { clients: Some(strings(&[glob])), ..spec("true", then) };
            let keys = [tools, clients].map(|spec| Rule::compile(1, spec).unwrap_err().key());
            assert_eq!(keys, ["tools", "clients"], "{glob}");
        }
        let escaped = toolcrib_policy::Pattern::escape(glob);
        assert!(toolcrib_policy::Pattern::parse(&escaped).unwrap().matches(glob));
    }
}

#[test]
fn a_syntax_error_is_told_in_plain_words() {
    for (when, expected) in [
        ("args.path ==", "13: it ends after `==`, where more must follow"),
        ("args.a = 1", "8: write `==` instead of `=`"),
        ("args.a =! 1", "8: write `!=` instead of `=!`"),
        ("args.a > = 1", "10: leave out the space before `=`"),
        ("args.a not in [1]", "8: write !(a in b) instead of a not in b"),
        ("args?.a", "5: test with has(args.path) instead of `?.`"),
        ("args.a === 1", "8: write `==` instead of `===`"),
        ("args.a == 1 AND args.b", "13: write `&&` instead of `AND`"),
        ("args.a | args.b", "8: write `||` instead of `|`"),
        ("not args.a", "1: write `!` instead of `not`"),
        ("args.a == \"é", "11: this \" is never closed"),
        ("args.a == “x”", "11: write a straight \" instead of “"),
        ("args.a\u{a0}== 1", "7: write an ordinary space instead of this one"),
        ("within(args.a, 'b'", "7: this `(` is never closed"),
        ("(args.a in [1, 2)", "12: this `[` is never closed"),
        ("args.a)", "7: this `)` closes nothing"),
        ("'é' == args.a &&\nargs.b args.c", "25: `args` cannot follow `b`"),
        ("args.a contains 'x'", "8: `contains` cannot follow `a`"),
        ("&& args.a", "1: it cannot start with `&&`"),
        ("args.a == $b", "11: `$` cannot follow `==`"),
        (
            "args.a.all(p => p)",
            "14: write `>=`, or for each item of a list: args.paths.all(p, p != \"\")",
        ),
        (
            r#"args.a.matches("\d")"#,
            r#"16: a backslash starts an escape; write `\\`, or a raw text such as r"\d""#,
        ),
        ("has(args)", "5: `has` takes one field: has(args.force)"),
        (" ", "2: it is empty; leave `when` out for a rule that always applies"),
    ] {
        let error = Rule::compile(1, spec(when, Block)).unwrap_err().to_string();
        assert_eq!(error, format!("`when` does not compile: at character {expected}"), "{when}");
    }
}

#[test]
fn a_failed_evaluation_is_told_in_plain_words() {
    for (when, expected) in [
        ("args.text > 1", "`>` does not work on a text and a whole number"),
        ("args.list.startsWith('a')", "`startsWith` does not work on a list and a text"),
        ("args.text.length > 1", "a text has no such field or item. For a length, write size(…)"),
        ("args.zero * 1.5 > 1", "`*` does not work on a whole number and a decimal number"),
        ("int(args.text) > 1", "`int` was given something that is no such number"),
        ("args.text", "it gave a text, not true or false"),
        ("args.list[3] == 1", "it reads past the end of a list"),
        ("1 / args.zero == 1", "it divides by zero"),
        ("within(args.list, 'a')", "it found a list where it needs a text"),
        ("args.text.all(a, a)", "it found a text where it needs a list"),
        ("args.text.matches('(')", "`matches` failed: unclosed group"),
    ] {
        let ruling = ruling(spec(when, Ask), r#"{"text":"a","list":[],"zero":0}"#);
        let expected = format!("rule 1 failed, so it asks for approval: {expected}");
        assert_eq!(ruling.reasons[0].to_string(), expected, "{when}");
    }
}

#[test]
fn a_condition_can_leave_out_the_files_that_configure_agents() {
    let when = r#"within(args.path, ".") && !is_protected(args.path)"#;
    assert_eq!(ruling(spec(when, Allow), r#"{"path":"src/a.rs"}"#).outcome, Allow);
    assert_eq!(ruling(spec(when, Allow), r#"{"path":"src/../.github/a"}"#).outcome, Ask);
}
