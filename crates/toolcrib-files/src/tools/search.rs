//! `search_files`: the lines that match a regular expression.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;

use cap_std::fs::File;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;

use super::read::ReadFile;
use super::{Operation, every_file, prompt, the_root};
use crate::boundary::{Leaf, Place};
use crate::fault::Fault;
use crate::glob::{Glob, LONGEST_PATTERN};
use crate::text::{MaskedDecoder, ends_lines_with_cr, shorten};
use crate::walk::{Found, Skip, Walk};

/// In one result.
const MOST_MATCHES: usize = 200;
/// Characters of a line that are shown.
const LONGEST_SHOWN: usize = 300;
/// Bytes of a long line that are shown before its first match.
const LEAD: usize = 100;
/// In bytes. A line is held whole while it is searched.
const LONGEST_LINE: usize = 2 << 20;
/// In bytes, compiled.
const LARGEST_REGEX: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchFiles {
    /// A regular expression, matched within each line. No look-around or back-references.
    pattern: String,
    /// The folder or file to search, relative to the root.
    #[serde(default = "the_root")]
    path: String,
    /// Which files in the folder: `*.rs` at any depth, or `src/**/*.rs` from the folder.
    #[serde(default = "every_file")]
    glob: String,
    /// Whether upper and lower case match each other.
    #[serde(default)]
    ignore_case: bool,
}

impl SearchFiles {
    fn prepare(&self, place: &Place<'_>) -> Result<(RegexMatcher, Glob), Fault> {
        if !matches!(place.leaf, Leaf::Folder) {
            place.file()?.1.ok_or(Fault::Missing)?;
        }
        let anywhere = if self.glob.contains('/') { "" } else { "**/" };
        Ok((self.regex()?, Glob::new("glob", &format!("{anywhere}{}", self.glob))?))
    }

    fn regex(&self) -> Result<RegexMatcher, Fault> {
        let invalid = |cause: &str| {
            Fault::Argument(format!("`pattern` is not a valid regular expression: {cause}"))
        };
        if self.pattern.len() > LONGEST_PATTERN {
            return Err(invalid(&format!("it has over {LONGEST_PATTERN} bytes")));
        }
        // The builder wraps the pattern in a group, where a stray `)` would pass.
        let mut parser = regex_syntax::ast::parse::Parser::new();
        parser.parse(&self.pattern).map_err(|error| invalid(&error.kind().to_string()))?;
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        builder.size_limit(LARGEST_REGEX).dfa_size_limit(LARGEST_REGEX);
        builder.build(&self.pattern).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => {
                invalid("lines are searched one by one, without their ends")
            }
            _ => invalid(&error.to_string()),
        })
    }
}

impl Operation for SearchFiles {
    const DESCRIPTION: Description<'static> = Description {
        name: "search_files",
        summary: "Search text files for a regular expression. Returns `path:line:text` for each \
                  matching line, with paths relative to the root. Leaves out `.git` and what \
                  `.gitignore` names.",
        effect: Effect::Read,
        tags: &["code-analysis"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn defaulted(&self) -> Object {
        Object::new().with("glob", &*self.glob).with("ignore_case", Json::of(&self.ignore_case))
    }

    fn preview(&self, place: &Place<'_>, _: &Mask) -> Result<Preview, Fault> {
        self.prepare(place)?;
        Ok(prompt(format!("Search for {} in {}", self.pattern, place.path())))
    }

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault> {
        let (regex, glob) = self.prepare(place)?;
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .bom_sniffing(false)
            .heap_limit(Some(LONGEST_LINE))
            .build();
        let mut search = Search { call, regex, searcher, lines: Vec::new() };
        let (trail, mut walk) = (&place.trail, Walk::new(place.trail.visit));
        if let Leaf::Entry { name, .. } = &place.leaf {
            let _ =
                search.file(&mut walk, &Found { path: &place.path(), relative: name, trail, name });
        } else {
            walk.run(trail, &glob, call.read_mask(), &mut |walk, file| search.file(walk, file))?;
        }
        let is_empty = search.lines.is_empty();
        let text = if is_empty { "No matches.".to_owned() } else { search.lines.join("\n") };
        Ok(walk.omissions.append_to(Output::text(&text), is_empty, "`path`, `glob` or `pattern`"))
    }
}

struct Search<'a> {
    call: &'a ClearedCall,
    regex: RegexMatcher,
    searcher: Searcher,
    lines: Vec<String>,
}

impl Search<'_> {
    fn file(&mut self, walk: &mut Walk<'_>, file: &Found<'_>) -> ControlFlow<()> {
        let reading = ReadFile::resolved(&file.trail.path_to(file.name));
        if !self.call.could_run(ReadFile::DESCRIPTION.name, &reading) {
            walk.omissions.skip(Skip::Withheld, file.path);
            return ControlFlow::Continue(());
        }
        let earlier = self.lines.len();
        let skip = match self.scan(walk, file) {
            Ok(()) if self.lines.len() > MOST_MATCHES => {
                self.lines.pop();
                return walk.omissions.cut(format!("at {MOST_MATCHES} matches"));
            }
            Ok(()) | Err(Fault::Denied | Fault::Missing) => return ControlFlow::Continue(()),
            Err(Fault::Cancelled) => return ControlFlow::Break(()),
            Err(Fault::Binary) => Skip::Binary,
            Err(Fault::InvalidUtf8 { .. } | Fault::InvalidUtf16 { .. }) => Skip::Undecodable,
            // No error of the system's has this kind, so it is the searcher's own limit.
            Err(Fault::Io(error)) if error.kind() == io::ErrorKind::Other => Skip::LongLine,
            Err(_) => Skip::Unreadable,
        };
        self.lines.truncate(earlier);
        walk.omissions.skip(skip, file.path);
        ControlFlow::Continue(())
    }

    /// Adds the file's matches, and stops at the first beyond the limit.
    fn scan(&mut self, walk: &mut Walk<'_>, file: &Found<'_>) -> Result<(), Fault> {
        let Self { call, regex, searcher, lines } = self;
        // Masked first, or which patterns match would spell out a key.
        let stream = call.read_mask().stream().keeping_lines();
        let decoder = MaskedDecoder::new(file.trail.open(file.name)?, stream)?;
        let text = Utf8 { decoder, walk, piece: Cursor::default(), has_cr_ends: None };
        let sink = sinks::Lossy(|number, line| {
            lines.push(format!(
                "{}:{number}:{}",
                file.path.replace('\n', "\\n"),
                excerpt(regex, line)
            ));
            Ok(lines.len() <= MOST_MATCHES)
        });
        Ok(searcher.search_reader(&*regex, text, sink)?)
    }
}

/// `line`, or as much of it as fits around its first match.
fn excerpt(regex: &RegexMatcher, line: &str) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    if line.chars().nth(LONGEST_SHOWN).is_none() {
        return line.to_owned();
    }
    let start = regex.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let (before, rest) = line.split_at(line.floor_char_boundary(start.saturating_sub(LEAD)));
    format!("{}{}", if before.is_empty() { "" } else { "…" }, shorten(rest, LONGEST_SHOWN))
}

/// A file as the searcher needs it: in UTF-8, with a line feed after each line.
struct Utf8<'w, 'a> {
    decoder: MaskedDecoder<'w, File>,
    walk: &'w mut Walk<'a>,
    piece: Cursor<String>,
    /// Settled by the first text.
    has_cr_ends: Option<bool>,
}

impl Read for Utf8<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            if self.walk.proceed().is_break() {
                return Err(io::Error::other(Fault::Cancelled));
            }
            let Some(piece) = self.decoder.piece().map_err(io::Error::other)? else { return Ok(0) };
            if piece.is_empty() {
                continue;
            }
            // A last CR may be half of a CRLF.
            let is_cr = || ends_lines_with_cr(piece.strip_suffix('\r').unwrap_or(&piece));
            let has_cr_ends = *self.has_cr_ends.get_or_insert_with(is_cr);
            self.piece = Cursor::new(if has_cr_ends { piece.replace('\r', "\n") } else { piece });
        }
        self.piece.read(buffer)
    }
}
