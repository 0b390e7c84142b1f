//! What a listing or a search left out, so that its result is never taken for the whole.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use toolcrib_engine::Output;

/// How many paths are named for each reason.
const MAX_NAMED: usize = 3;

/// Why an entry was skipped. Denied ones are not among them: they leave no trace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub(crate) enum Skip {
    #[display("files that read_file may not read without approval, or at all")]
    Withheld,
    #[display("files that are not valid UTF-8 or UTF-16")]
    Undecodable,
    #[display("files with a line too long to search (use read_file)")]
    LongLine,
    #[display("binary files")]
    Binary,
    #[display("files or folders that could not be opened, or lie too deep")]
    Unreadable,
    #[display("links that do not lead to a file in the root (give a folder as `path`)")]
    Link,
    #[display("FIFOs, sockets or devices")]
    Special,
    #[display("names that are not Unicode")]
    NotUnicode,
    #[display(
        "files that match but for their Unicode form or an unusual space (put `*` in place of \
         accents and spaces)"
    )]
    Lookalike,
    #[display("the rules of .gitignore files that could not be read")]
    Rules,
}

#[derive(Default)]
pub(crate) struct Omissions {
    pub(super) cut: Option<String>,
    /// How many, and the first few.
    skipped: BTreeMap<Skip, (usize, Vec<String>)>,
    pub(super) has_ignored: bool,
}

impl Omissions {
    /// Notes where the walk was first stopped short.
    pub(crate) fn cut(&mut self, when: String) -> ControlFlow<()> {
        self.cut.get_or_insert(when);
        ControlFlow::Break(())
    }

    pub(crate) fn skip(&mut self, reason: Skip, path: &str) {
        let (count, named) = self.skipped.entry(reason).or_default();
        *count += 1;
        // Whoever may not read a file may not be meant to know of it. That was not asked of a
        // lookalike.
        if named.len() < MAX_NAMED && !matches!(reason, Skip::Withheld | Skip::Lookalike) {
            named.push(format!("`{path}`"));
        }
    }

    /// Adds a block that lists them, if there are any. `narrower` names the arguments to change.
    pub(crate) fn append_to(self, output: Output, is_empty: bool, narrower: &str) -> Output {
        let cut =
            self.cut.map(|when| format!("The result was cut {when}. Narrow it with {narrower}."));
        let skipped = self.skipped.into_iter().map(|(reason, (count, named))| {
            let more = if count > named.len() { ", …" } else { "" };
            let named = if named.is_empty() {
                String::new()
            } else {
                format!(" ({}{more})", named.join(", "))
            };
            format!("Skipped {reason}: {count}{named}.")
        });
        // Nearly every walk ignores something, so this is said only where it may be the cause.
        let ignored = (is_empty && self.has_ignored).then(|| {
            "What .gitignore names was left out. To look in an ignored folder, give it as `path`.".to_owned()
        });
        let notes: Vec<_> = cut.into_iter().chain(skipped).chain(ignored).collect();
        if notes.is_empty() { output } else { output.and_text(&notes.join("\n")) }
    }
}
