//! What a condition may cost. Without its budget, each costly case here would run for minutes.

use toolcrib_policy::Outcome::{Allow, Ask, Block};
use toolcrib_policy::{Reason, quickly};

use crate::rules::{ruling, spec};

fn numbers(count: usize) -> String {
    (0..count).map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

/// Why a `block` rule with this condition fails, if it does.
fn failure(when: &str, arguments: &str) -> Option<String> {
    match ruling(spec(when, Block), arguments).reasons.remove(0) {
        Reason::Rule { failure, .. } => failure,
        _ => None,
    }
}

#[test]
fn a_condition_that_runs_out_of_its_budget_counts_against_the_call() {
    let arguments = format!(r#"{{"n":[{}]}}"#, numbers(30_000));
    // `|| true` must not hide it.
    let when = "args.n.exists(a, args.n.exists(b, a + b < 0)) || true";
    assert_eq!(ruling(spec(when, Allow), &arguments).outcome, Ask);
    assert_eq!(
        ruling(spec(when, Block), &arguments).reasons[0].to_string(),
        "rule 1 failed, so it blocks the call: it takes too much work on these arguments"
    );
}

#[test]
fn every_way_to_multiply_work_is_charged() {
    let patterns: Vec<_> = (900..1000).map(|count| format!(r#""\\w{{{count}}}""#)).collect();
    let (text, patterns) = ("ab".repeat(1 << 19), patterns.join(","));
    let (numbers, classes) = (numbers(30_000), r"[\\x00-\\x{10FFFF}]{0}".repeat(1000));
    // Too varied for an automaton of the allowed size.
    let bits = (1 << 15..1 << 16)
        .map(|number| format!("{number:b}"))
        .collect::<Vec<_>>()
        .concat()
        .repeat(2);
    let arguments = format!(
        r#"{{"n":[{numbers}],"s":"{text}","bits":"{bits}","p":[{patterns}],"classes":"{classes}"}}"#
    );
    for when in [
        "args.n.exists(a, -1 - a in args.n)",
        "args.n.exists(a, args.n != args.n)",
        r#"args.n.exists(a, args["s"] + "x" == "")"#,
        r#"args.n.exists(a, args.s.contains("c"))"#,
        "args.n.exists(a, size(args.s) == 0)",
        "args.n.map(a, args.s).size() == 0",
        "args.n.filter(a, [args].size() == 0).size() > 0",
        &format!("[args.s]{}.size() == 0", ".map(a, a + a + a + a)".repeat(10)),
        r#"args.p.exists(p, "".matches(p))"#,
        r#"args.s.matches("(a|b)*a(a|b){2000}c")"#,
        r#"args.bits.matches("1[01]{200}2")"#,
        "args.n.exists(a, is_protected(args.s))",
        r#"args.n.exists(a, within(args.s, "c"))"#,
        r#""".matches("(?i)" + args.classes)"#,
    ] {
        let failure = failure(when, &arguments);
        assert_eq!(failure.as_deref(), Some("it takes too much work on these arguments"), "{when}");
    }
}

#[test]
fn plain_conditions_have_room_for_large_arguments() {
    let arguments = format!(r#"{{"n":[{}],"s":"{}"}}"#, numbers(100_000), "x".repeat(8 << 20));
    for when in [
        r#"args.n.all(a, a >= 0 && size(args.n) > a && "s" in args && has(args.n))"#,
        r#"args.s.contains("secret") || args.s.matches("^AKIA[0-9A-Z]{16}")"#,
        r#"args.s.matches("(?s)BEGIN.{0,1000}END")"#,
    ] {
        assert_eq!(failure(when, &arguments), None, "{when}");
    }
    // Compiled once, where 100 times would exceed the budget.
    let paths = format!(r#"{{"p":"\\w{{30}}","paths":[{}"a"]}}"#, r#""a","#.repeat(99));
    assert_eq!(failure("args.paths.exists(path, path.matches(args.p))", &paths), None);
}

#[test]
fn a_quick_decision_gives_up_on_loops_and_on_patterns_from_the_call() {
    let arguments = format!(r#"{{"n":[{}],"p":"^a","s":"abc"}}"#, numbers(100));
    for (when, is_quick) in [
        ("args.n.all(a, a >= 0)", true),
        (r#"args.s.matches("^\\w{3,30}$")"#, true),
        (r#"["^x", "^a"].exists(p, args.s.matches(p))"#, true),
        ("args.s.matches(args.p)", false),
        (r#"args.n.all(a, !is_protected("a/a/a/a/a/a/a/a/" + args.s))"#, false),
        ("args.n.all(a, args.n.exists(b, a == b))", false),
    ] {
        let outcome = || ruling(spec(when, Allow), &arguments).outcome;
        assert_eq!(quickly(outcome), is_quick.then_some(Allow), "{when}");
        assert_eq!(outcome(), Allow, "{when}");
    }
}
