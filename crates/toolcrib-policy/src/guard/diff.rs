//! Keeps private files out of the diffs in a result, where no argument has named them.

use std::cell::LazyCell;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// It holds the mask's marker, so that the diff is not applied as if it were whole.
const NOTICE: &str = "[masked] toolcrib withholds the changes to this file, which may hold keys.\n";

/// A quick test, which also works on JSON text.
pub fn may_hold_diff(text: &str) -> bool {
    // Both kinds of header have these, so most text is read only once.
    static DASHES: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("--"));
    let has_new_name = LazyCell::new(|| text.contains("+++ "));
    DASHES.find_iter(text.as_bytes()).map(|at| text.split_at(at)).any(|(before, rest)| {
        before.ends_with("diff ") || (rest.starts_with("--- ") && *has_new_name)
    })
}

/// `text` without the sections whose header has a name that `is_withheld`. `None` if there are none.
pub fn withhold_diffs(text: &str, is_withheld: &dyn Fn(&str) -> bool) -> Option<String> {
    // Names can have spaces, and be in quotes. Each word is judged, since any may end one.
    let names_private_file = |header: &str| {
        let words = header.split_whitespace().skip(1).map(|word| word.trim_matches('"'));
        words.chain(header.split_once(' ').map(|(_, name)| name.trim())).any(is_withheld)
    };
    let mut kept = String::new();
    let mut has_withheld = false;
    let mut section: Option<WithheldSection> = None;
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let plain = without_colour(line);
        let is_in_hunk = section.as_ref().is_some_and(WithheldSection::is_in_hunk);
        let second = lines.next_if(|next| {
            !is_in_hunk && plain.starts_with("--- ") && without_colour(next).starts_with("+++ ")
        });
        if plain.starts_with("diff --") || second.is_some() {
            // Git's own header has named the file already.
            if second.is_some() && section.as_ref().is_some_and(|section| !section.has_body) {
                continue;
            }
            kept.extend([line].into_iter().chain(second));
            let is_private =
                [line].into_iter().chain(second).map(without_colour).any(names_private_file);
            section = is_private.then(|| WithheldSection {
                has_body: second.is_some(),
                ..WithheldSection::default()
            });
            if is_private {
                kept.push_str(NOTICE);
                has_withheld = true;
            }
        } else if !section.as_mut().is_some_and(|section| section.consume(plain)) {
            section = None;
            kept.push_str(line);
        }
    }
    has_withheld.then_some(kept)
}

/// A section that is being left out. Even its `index` line goes, which names the file's contents.
#[derive(Default)]
struct WithheldSection {
    has_body: bool,
    is_binary: bool,
    /// How many old and new lines are left in the current hunk.
    old: usize,
    new: usize,
}

impl WithheldSection {
    fn is_in_hunk(&self) -> bool {
        self.old > 0 || self.new > 0
    }

    /// Advances past `line`, and returns whether that belongs to this section.
    fn consume(&mut self, line: &str) -> bool {
        const HEADERS: &str =
            "index old new deleted similarity dissimilarity rename copy mode Binary";
        let sign = line.bytes().next().unwrap_or_default();
        if line.starts_with("@@") {
            let mut counts = line.split(' ').skip(1).map(|range| match range.split_once(',') {
                Some((_, count)) => count.parse().unwrap_or(0),
                None => 1,
            });
            // A merge's hunk has more than two sides, so only its lines' first characters count.
            let mut count = || counts.next().filter(|_| !line.starts_with("@@@")).unwrap_or(0);
            (self.old, self.new, self.has_body) = (count(), count(), true);
        } else if self.is_in_hunk() && sign != b'\\' {
            self.old = self.old.saturating_sub(usize::from(sign != b'+'));
            self.new = self.new.saturating_sub(usize::from(sign != b'-'));
        } else if line.starts_with("GIT binary patch") {
            (self.is_binary, self.has_body) = (true, true);
        } else if !self.has_body {
            return HEADERS.split(' ').any(|word| line.split(' ').next() == Some(word));
        } else {
            // Base85 has no spaces, so a line with one ends a binary patch.
            let is_data =
                !line.contains(' ') || line.starts_with("literal ") || line.starts_with("delta ");
            return b" +-\\".contains(&sign) || (self.is_binary && is_data);
        }
        true
    }
}

fn without_colour(line: &str) -> &str {
    let mut rest = line;
    while let Some((_, after)) = rest.strip_prefix("\x1b[").and_then(|code| code.split_once('m')) {
        rest = after;
    }
    rest.strip_suffix("\x1b[m\n").unwrap_or(rest)
}
