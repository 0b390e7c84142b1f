//! How an app's settings name tools: exactly, or with the wildcards `*` and `?`.

use std::collections::BTreeSet;

use toolcrib_policy::Pattern;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ToolName {
    pub text: String,
    pub is_glob: bool,
}

impl ToolName {
    pub(super) fn all() -> Self {
        Self::glob("*")
    }

    pub(super) fn exact(text: &str) -> Self {
        Self { text: text.to_owned(), is_glob: false }
    }

    pub(super) fn glob(text: &str) -> Self {
        Self { text: text.to_owned(), is_glob: text.contains(['*', '?']) }
    }

    /// What `glob` says of the tools whose names the app starts with `prefix`: with `git_`, the
    /// glob `g*_log` gives `*_log` and `log`.
    pub(super) fn after(prefix: &str, glob: &str) -> Vec<Self> {
        let glob: Vec<_> = glob.chars().collect();
        let positions = advance(&glob, prefix);
        // A star that is still open covers what follows it.
        let is_covered = |at: &usize| at.checked_sub(1).and_then(|at| glob.get(at)) == Some(&'*');
        let rests = positions.into_iter().filter(|at| *at < glob.len() && !is_covered(at));
        let mut names: Vec<_> =
            rests.map(|at| Self::glob(&glob.iter().skip(at).collect::<String>())).collect();
        if names.contains(&Self::all()) {
            names = vec![Self::all()];
        }
        names
    }

    /// Whether it surely stands for all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        if !self.is_glob {
            return self == other;
        }
        let glob: Vec<_> = self.text.chars().collect();
        advance(&glob, &other.text).contains(&glob.len())
    }

    /// Whether some tool may have both names.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.is_glob && other.is_glob || self.covers(other) || other.covers(self)
    }

    /// As a toolset or a rule writes it, for the tools of `source`.
    pub(super) fn pattern(&self, source: &str) -> String {
        if !self.is_glob {
            return Pattern::escape(&self.id(source));
        }
        let escape = |c: char| match c {
            '[' | ']' | '{' | '}' => format!("[{c}]"),
            _ => c.to_string(),
        };
        let mut characters: Vec<_> = self.id(source).chars().collect();
        characters.dedup_by(|next, earlier| *next == '*' && *earlier == '*');
        characters.into_iter().map(escape).collect()
    }

    /// A glob, as a regular expression over ids.
    pub(super) fn regex(&self, source: &str) -> String {
        let translate = |c: char| match c {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            _ if r"\.+()|[]{}^$".contains(c) => format!(r"\{c}"),
            _ => c.to_string(),
        };
        format!("^{}$", self.id(source).chars().map(translate).collect::<String>())
    }

    pub(super) fn id(&self, source: &str) -> String {
        format!("{source}.{}", self.text)
    }
}

/// A name as Claude Code and OpenCode show it to the model, and so as their permissions have it.
pub(super) fn sanitized(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The positions in `glob` at which a match of `text` can end.
fn advance(glob: &[char], text: &str) -> BTreeSet<usize> {
    let with_empty_stars =
        |at: usize| at..=at + glob.iter().skip(at).take_while(|wanted| **wanted == '*').count();
    text.chars().fold(with_empty_stars(0).collect(), |positions: BTreeSet<_>, c| {
        let next = positions.into_iter().filter_map(|at| match *glob.get(at)? {
            '*' => Some(at),
            wanted => (wanted == c || wanted == '?' && c != '*').then_some(at + 1),
        });
        next.flat_map(with_empty_stars).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_over_qualified_names_is_narrowed_to_one_server() {
        for (glob, expected) in [
            ("git_log", &["log"][..]),
            ("git_", &[]),
            ("gitea_*", &[]),
            ("*", &["*"]),
            ("git*", &["*"]),
            ("g?t_diff_*", &["diff_*"]),
            ("g*_log", &["*_log", "log"]),
        ] {
            let names: Vec<_> =
                ToolName::after("git_", glob).into_iter().map(|name| name.text).collect();
            assert_eq!(names, expected, "{glob}");
        }
    }
}
