//! The names that tools are advertised under. They are looked up, never split.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use toolcrib_policy::ToolId;

use crate::{Catalog, Tool, digest, truncate};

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
    pub(crate) const COUNT: usize = 4;

    /// Its own of one value for each naming.
    pub(crate) fn pick<T>(self, [plain, bare, dotted, both]: &[T; Self::COUNT]) -> &T {
        match (self.dotted, self.prefix) {
            (false, true) => plain,
            (false, false) => bare,
            (true, true) => dotted,
            (true, false) => both,
        }
    }

    /// The name that [`assign`](Self::assign) gives a tool that collides with no other.
    pub(crate) fn alone(self, id: &ToolId, source_wants_prefix: bool) -> String {
        let safe = self.safe(&self.natural(id, source_wants_prefix));
        if self.fits(&safe) { safe } else { suffixed(id, &safe, |_| true) }
    }

    /// Assigns a distinct name to each `(id, whether its source wants a prefix)`, and no suffix that
    /// makes one `is_taken`. The names depend on the tools alone, so they are the same after a restart.
    pub(crate) fn assign(
        self,
        tools: &[(&ToolId, bool)],
        is_taken: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let natural: Vec<String> =
            tools.iter().map(|&(id, prefix)| self.natural(id, prefix)).collect();
        let safe: Vec<String> = natural.iter().map(|name| self.safe(name)).collect();
        let (natural_count, safe_count) = (count(&natural), count(&safe));
        // In a collision, the one tool whose name needed no change keeps it.
        let keeps = |natural: &str, safe: &str| {
            let uses = if natural == safe { natural_count.get(safe) } else { safe_count.get(safe) };
            uses == Some(&1) && self.fits(safe)
        };
        let kept: Vec<Option<&String>> = natural
            .iter()
            .zip(&safe)
            .map(|(natural, safe)| keeps(natural, safe).then_some(safe))
            .collect();

        let mut taken: HashSet<String> = kept.iter().flatten().map(|&name| name.clone()).collect();
        let mut claim = |name: &str| !is_taken(name) && taken.insert(name.to_owned());
        (tools.iter().zip(&safe).zip(kept))
            .map(|((&(id, _), safe), kept)| {
                kept.cloned().unwrap_or_else(|| suffixed(id, safe, &mut claim))
            })
            .collect()
    }

    fn fits(self, safe: &str) -> bool {
        !safe.is_empty() && (self.dotted || safe.len() <= MAX_NAME_BYTES)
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

/// The first name with a suffix that `claim` accepts.
fn suffixed(id: &ToolId, safe: &str, mut claim: impl FnMut(&str) -> bool) -> String {
    let mut hash = id.to_string();
    loop {
        hash = digest(&[&hash]);
        let stem = truncate(safe, MAX_NAME_BYTES - SUFFIX_DIGITS - 1);
        let name = format!("{stem}_{}", truncate(&hash, SUFFIX_DIGITS));
        if claim(&name) {
            return name;
        }
    }
}

/// A catalog's tools by their names. Nearly all have the same name whatever else is granted, so a
/// view has to name only the others.
pub(crate) struct Routes {
    pub settled: HashMap<Arc<str>, Arc<Tool>>,
    /// The tools that collide with another, in the order of their ids.
    pub contested: Vec<Arc<Tool>>,
}

impl Routes {
    pub(crate) fn new(naming: Naming, catalog: &Catalog) -> Self {
        let tools: Vec<_> = catalog.tools().filter(|tool| !tool.id().is_stand_in()).collect();
        let safe =
            |tool: &&Arc<Tool>| naming.safe(&naming.natural(&tool.public_id, tool.settings.prefix));
        let safe: Vec<_> = tools.iter().map(safe).collect();
        let mut claims = count(&safe);
        for (tool, _) in tools.iter().zip(&safe).filter(|(_, safe)| !naming.fits(safe)) {
            *claims.entry(tool.usual_name(naming)).or_default() += 1;
        }
        let mut routes =
            Self { settled: HashMap::with_capacity(tools.len()), contested: Vec::new() };
        for (&tool, safe) in tools.iter().zip(&safe) {
            let usual = tool.usual_name(naming);
            if [&**usual, safe].iter().all(|name| claims.get(name) == Some(&1)) {
                routes.settled.insert(usual.clone(), tool.clone());
            } else {
                routes.contested.push(tool.clone());
            }
        }
        routes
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
        naming.assign(&ids.iter().map(|id| (id, true)).collect::<Vec<_>>(), |_| false)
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
