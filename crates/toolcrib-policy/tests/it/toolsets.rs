use toolcrib_policy::Effect::{Execute, Read, Unknown, Write};
use toolcrib_policy::{Effect, Pattern, Selection, ToolsetEntry, builtin_toolsets};

use crate::{entry, strings, tool};

fn effects_granted(entries: &[ToolsetEntry]) -> Vec<Effect> {
    let set = Selection::new("set", entries);
    [Read, Write, Execute, Unknown].into_iter().filter(|&e| set.contains(&tool("a.b", e))).collect()
}

#[test]
fn builtins_widen_from_reading_to_everything() {
    let granted = builtin_toolsets().map(|set| effects_granted(&set.tools));
    assert_eq!(granted, [vec![Read], vec![Read, Write], vec![Read, Write, Execute, Unknown]]);
}

#[test]
fn permission_words_narrow_an_entry() {
    let granted = |words| effects_granted(&[entry("a.b", true, Some(words))]);
    assert_eq!(granted(&["analyze"]), [Read]);
    assert_eq!(granted(&["send"]), [Write]);
    assert_eq!(granted(&["generate", "read"]), [Read, Write]);
    assert_eq!(granted(&["execute"]), [Execute, Unknown]);
    assert_eq!(granted(&["admin", "read"]), [Read]);
    assert_eq!(granted(&[]), []);
}

#[test]
fn a_disabled_entry_wins_and_a_slip_in_it_withholds_everything() {
    let left = |words| effects_granted(&[entry("a.*", false, words), entry("a.b", true, None)]);
    assert_eq!(left(None), []);
    assert_eq!(left(Some(&["write", "execute"])), [Read]);
    assert_eq!(left(Some(&["wirte"])), []);
    assert_eq!(left(Some(&[])), []);
}

#[test]
fn an_entry_leaves_its_exceptions_alone() {
    let off = |id| ToolsetEntry { except: strings(&[id]), ..entry("a.*", false, None) };
    assert_eq!(effects_granted(&[entry("*", true, Some(&["read"])), off("a.b")]), [Read]);
    assert_eq!(effects_granted(&[entry("*", true, None), off("a.*")]), []);
    assert_eq!(effects_granted(&[off("a.b")]), []);
}

#[test]
fn entries_that_cover_nothing_are_reported() {
    let mut search = tool("web.search", Read);
    search.tags.push("web-search".to_owned());
    let entries = [
        entry("web-search", true, None),
        entry("email", true, None),
        entry("web.*", true, Some(&["write"])),
    ];
    let set = Selection::new("set", &entries);
    assert!(set.contains(&search));
    assert_eq!(set.unmatched_entries(&[&search].into_iter()), ["email", "web.*"]);
}

#[test]
fn patterns_treat_names_as_text() {
    for (pattern, name, expected) in [
        ("git.*", "git.a/b.c", true),
        ("git.*", "git.@prompts", true),
        ("git.*", "github.x", false),
        ("*.search_*", "web.a/b.search_all", true),
        ("git.{log,show}", "git.show", true),
        ("a.x[1]", "a.x[1]", true),
        ("a.x[", "a.x[", true),
        ("Git.*", "git.log", false),
    ] {
        assert_eq!(Pattern::new(pattern).matches(name), expected, "{pattern} on {name}");
    }
}

#[test]
fn a_disabled_entry_with_a_malformed_glob_withholds_all_that_it_may_have_meant() {
    for glob in ["files.{write_file,edit_file", "files.write_file,edit_file}"] {
        let set = Selection::new("set", &[entry("*", true, None), entry(glob, false, None)]);
        assert!(!set.contains(&tool("files.edit_file", Effect::Write)), "{glob}");
        assert!(set.contains(&tool("mail.send", Effect::Write)), "{glob}");
    }
}
