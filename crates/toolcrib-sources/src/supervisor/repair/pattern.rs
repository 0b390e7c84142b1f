//! Whether JavaScript takes a pattern, which the TypeScript SDK compiles with the flag `u`.

use std::collections::HashSet;

use regex::regex;

/// Compiling recurses into each group and each alternative, on our own stack.
const MAX_GROUPS: usize = 100;
const MAX_ALTERNATIVES: usize = 500;
const MAX_PATTERN_BYTES: usize = 16 << 10;

pub(super) fn is_portable(pattern: &str) -> bool {
    // Node.js 22 has neither modifiers, as in `(?i:a)`, nor two groups of one name.
    let has_modifiers = regex!(r"\(\?[-ims]+:").is_match(pattern);
    // `regress` lets a word boundary be repeated, and JavaScript does not.
    let repeats_boundary = regex!(r"\\[bB][*+?{]").is_match(pattern);
    let mut names = HashSet::new();
    let mut named_groups = regex!(r"\(\?<[^=!>]+>").find_iter(pattern);
    pattern.len() <= MAX_PATTERN_BYTES
        && pattern.matches('(').count() <= MAX_GROUPS
        && pattern.split('|').count() <= MAX_ALTERNATIVES
        && !has_modifiers
        && !repeats_boundary
        && named_groups.all(|group| names.insert(group.as_str()))
        && regress::Regex::with_flags(pattern, regress::Flags { no_opt: true, .."u".into() })
            .is_ok()
}
