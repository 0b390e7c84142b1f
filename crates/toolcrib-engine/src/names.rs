//! The names that tools are advertised under. They are looked up, never split.

use std::collections::{HashMap, HashSet};

use toolcrib_policy::ToolId;

use crate::{digest, truncate};

/// Fits the strictest client, under a server alias of up to 9 characters.
const MAX_NAME_BYTES: usize = 48;
const SUFFIX_DIGITS: usize = 8;

/// How a client wants its tools named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Naming {
    /// Advertise ids as they are, instead of `source__name` in safe characters.
    pub dotted: bool,
    /// Start names with their source's.
    pub prefix: bool,
}

impl Default for Naming {
    fn default() -> Self {
        Self { dotted: false, prefix: true }
    }
}

impl Naming {
    /// Assigns a distinct name to each `(id, whether its source wants a prefix)`. The names depend
    /// on the tools alone, so they are the same after a restart.
    pub(crate) fn assign(self, tools: &[(&ToolId, bool)]) -> Vec<String> {
        let natural: Vec<String> =
            tools.iter().map(|&(id, prefix)| self.natural(id, prefix)).collect();
        let safe: Vec<String> = natural.iter().map(|name| self.safe(name)).collect();
        let (natural_count, safe_count) = (count(&natural), count(&safe));
        // In a collision, the one tool whose name needed no change keeps it.
        let keeps = |natural: &str, safe: &str| {
            let uses = if natural == safe { natural_count.get(safe) } else { safe_count.get(safe) };
            uses == Some(&1) && !safe.is_empty() && (self.dotted || safe.len() <= MAX_NAME_BYTES)
        };
        let kept: Vec<Option<&String>> = natural
            .iter()
            .zip(&safe)
            .map(|(natural, safe)| keeps(natural, safe).then_some(safe))
            .collect();

        let mut taken: HashSet<String> = kept.iter().flatten().map(|&name| name.clone()).collect();
        let mut suffixed = |id: &ToolId, safe: &str| {
            let mut hash = id.to_string();
            loop {
                hash = digest(&[&hash]);
                let stem = truncate(safe, MAX_NAME_BYTES - SUFFIX_DIGITS - 1);
                let name = format!("{stem}_{}", truncate(&hash, SUFFIX_DIGITS));
                if taken.insert(name.clone()) {
                    return name;
                }
            }
        };
        (tools.iter().zip(&safe).zip(kept))
            .map(|((&(id, _), safe), kept)| kept.cloned().unwrap_or_else(|| suffixed(id, safe)))
            .collect()
    }

    fn natural(self, id: &ToolId, source_wants_prefix: bool) -> String {
        match (self.prefix && source_wants_prefix, self.dotted) {
            (false, _) => id.name().to_owned(),
            (true, true) => id.to_string(),
            (true, false) => format!("{}__{}", id.source(), id.name()),
        }
    }

    fn safe(self, name: &str) -> String {
        let is_safe = |c: char| self.dotted || c.is_ascii_alphanumeric() || c == '-';
        name.chars().map(|c| if is_safe(c) { c } else { '_' }).collect()
    }
}

fn count(names: &[String]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name.as_str()).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(naming: Naming, ids: &[(&str, &str)]) -> Vec<String> {
        let ids: Vec<_> = ids.iter().map(|(source, name)| ToolId::new(source, name)).collect();
        naming.assign(&ids.iter().map(|id| (id, true)).collect::<Vec<_>>())
    }

    #[test]
    fn a_suffix_is_added_only_where_one_is_needed_and_never_changes() {
        let ids = [("s", "x.y"), ("s", "x/y"), ("s", "x_y"), ("s", "a.b")];
        assert_eq!(
            names(Naming::default(), &ids),
            ["s__x_y_77403f25", "s__x_y_8492e6e1", "s__x_y", "s__a_b"]
        );
        assert_eq!(names(Naming { dotted: true, prefix: true }, &ids)[..2], ["s.x.y", "s.x/y"]);
    }

    proptest! {
        #[test]
        fn names_are_distinct_and_safe(
            ids in prop::collection::btree_set(("a|a_|b", "[_./é]{0,3}|x{44}[ab]{0,3}"), 0..20),
            prefix: bool,
        ) {
            let ids: Vec<_> = ids.iter().map(|(source, name)| (&**source, &**name)).collect();
            let names = names(Naming { dotted: false, prefix }, &ids);
            prop_assert_eq!(names.iter().collect::<HashSet<_>>().len(), ids.len());
            for name in names {
                prop_assert!((1..=48).contains(&name.len()));
                prop_assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
            }
        }
    }
}
