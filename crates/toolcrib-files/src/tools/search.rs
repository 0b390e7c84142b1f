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
use super::{FileTool, default_glob, default_path, read_preview};
use crate::boundary::{Leaf, ResolvedPath};
use crate::chars::shorten;
use crate::error::FileError;
use crate::glob::{Glob, MAX_PATTERN_BYTES};
use crate::text::{MaskedDecoder, ends_lines_with_cr};
use crate::walk::{Skip, Walk, WalkedFile};

/// The most matches in one result.
const MAX_MATCHES: usize = 200;
/// Characters of a line that are shown.
const MAX_EXCERPT_CHARS: usize = 300;
/// Bytes of a long line that are shown before its first match.
const CONTEXT_BYTES: usize = 100;
/// In bytes. A line is held whole while it is searched.
const MAX_LINE_BYTES: usize = 2 << 20;
/// The size limit of the compiled regular expression.
const MAX_REGEX_BYTES: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchFiles {
    /// A regular expression, matched within each line. No look-around or back-references.
    pattern: String,
    /// The folder or file to search, relative to the root.
    #[serde(default = "default_path")]
    path: String,
    /// Which files in the folder: `*.rs` at any depth, or `src/**/*.rs` from the folder.
    #[serde(default = "default_glob")]
    glob: String,
    /// Whether upper and lower case match each other.
    #[serde(default)]
    ignore_case: bool,
}

impl SearchFiles {
    fn prepare(&self, resolved: &ResolvedPath<'_>) -> Result<(RegexMatcher, Glob), FileError> {
        if !matches!(resolved.leaf, Leaf::Folder) {
            resolved.file()?.1.ok_or(FileError::Missing)?;
        }
        let anywhere = if self.glob.contains('/') { "" } else { "**/" };
        Ok((self.regex()?, Glob::new("glob", &format!("{anywhere}{}", self.glob))?))
    }

    fn regex(&self) -> Result<RegexMatcher, FileError> {
        let invalid = |cause: &str| {
            FileError::Argument(format!("`pattern` is not a valid regular expression: {cause}"))
        };
        if self.pattern.len() > MAX_PATTERN_BYTES {
            return Err(invalid(&format!("it has over {MAX_PATTERN_BYTES} bytes")));
        }
        // The builder wraps the pattern in a group, where a stray `)` would pass.
        let mut parser = regex_syntax::ast::parse::Parser::new();
        parser.parse(&self.pattern).map_err(|error| invalid(&error.kind().to_string()))?;
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        builder.size_limit(MAX_REGEX_BYTES).dfa_size_limit(MAX_REGEX_BYTES);
        builder.build(&self.pattern).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => {
                invalid("lines are searched one by one, without their ends")
            }
            _ => invalid(&error.to_string()),
        })
    }
}

impl FileTool for SearchFiles {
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

    fn preview(&self, resolved: &ResolvedPath<'_>, _: &Mask) -> Result<Preview, FileError> {
        self.prepare(resolved)?;
        Ok(read_preview(format!("Search for {} in {}", self.pattern, resolved.path())))
    }

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError> {
        let (regex, glob) = self.prepare(resolved)?;
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .bom_sniffing(false)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        let mut search = Search { call, regex, searcher, lines: Vec::new() };
        let dirs = &resolved.dirs;
        let mut walk = Walk::new(resolved.dirs.access);
        if let Leaf::Entry { name, .. } = &resolved.leaf {
            let file = WalkedFile { path: &resolved.path(), relative: name, dirs, name };
            let _ = search.file(&mut walk, &file);
        } else {
            walk.run(dirs, &glob, call.read_mask(), &mut |walk, file| search.file(walk, file))?;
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
    fn file(&mut self, walk: &mut Walk<'_>, file: &WalkedFile<'_>) -> ControlFlow<()> {
        let reading = ReadFile::resolved_arguments(&file.dirs.path_to(file.name));
        if !self.call.could_run(ReadFile::DESCRIPTION.name, &reading) {
            walk.omissions.skip(Skip::Withheld, file.path);
            return ControlFlow::Continue(());
        }
        let earlier = self.lines.len();
        let skip = match self.scan(walk, file) {
            Ok(()) if self.lines.len() > MAX_MATCHES => {
                self.lines.pop();
                return walk.omissions.cut(format!("at {MAX_MATCHES} matches"));
            }
            Ok(()) | Err(FileError::Denied | FileError::Missing) => {
                return ControlFlow::Continue(());
            }
            Err(FileError::Cancelled) => return ControlFlow::Break(()),
            Err(FileError::Binary) => Skip::Binary,
            Err(FileError::InvalidUtf8 { .. } | FileError::InvalidUtf16 { .. }) => {
                Skip::Undecodable
            }
            // No system error has this kind, so it is the searcher's own limit.
            Err(FileError::Io(error)) if error.kind() == io::ErrorKind::Other => Skip::LongLine,
            Err(_) => Skip::Unreadable,
        };
        self.lines.truncate(earlier);
        walk.omissions.skip(skip, file.path);
        ControlFlow::Continue(())
    }

    /// Adds the file's matches, and stops at the first beyond the limit.
    fn scan(&mut self, walk: &mut Walk<'_>, file: &WalkedFile<'_>) -> Result<(), FileError> {
        let Self { call, regex, searcher, lines } = self;
        // Mask first, or an agent could guess a key from which patterns match.
        let stream = call.read_mask().stream().keeping_lines();
        let decoder = MaskedDecoder::new(file.dirs.open(file.name)?, stream)?;
        let text = Utf8 { decoder, walk, chunk: Cursor::default(), has_cr_ends: None };
        let sink = sinks::Lossy(|number, line| {
            let path = file.path.replace('\n', "\\n");
            lines.push(format!("{path}:{number}:{}", excerpt(regex, line)));
            Ok(lines.len() <= MAX_MATCHES)
        });
        Ok(searcher.search_reader(&*regex, text, sink)?)
    }
}

/// `line`, or as much of it as fits around its first match.
fn excerpt(regex: &RegexMatcher, line: &str) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    if line.chars().nth(MAX_EXCERPT_CHARS).is_none() {
        return line.to_owned();
    }
    let start = regex.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let (before, rest) =
        line.split_at(line.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES)));
    format!("{}{}", if before.is_empty() { "" } else { "…" }, shorten(rest, MAX_EXCERPT_CHARS))
}

/// A file as the searcher needs it: in UTF-8, with a line feed after each line.
struct Utf8<'w, 'a> {
    decoder: MaskedDecoder<'w, File>,
    walk: &'w mut Walk<'a>,
    chunk: Cursor<String>,
    /// Decided by the first chunk that is not empty.
    has_cr_ends: Option<bool>,
}

impl Read for Utf8<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            if self.walk.check_deadline().is_break() {
                return Err(io::Error::other(FileError::Cancelled));
            }
            let Some(chunk) = self.decoder.chunk().map_err(io::Error::other)? else { return Ok(0) };
            if chunk.is_empty() {
                continue;
            }
            // A last CR may be half of a CRLF.
            let is_cr = || ends_lines_with_cr(chunk.strip_suffix('\r').unwrap_or(&chunk));
            let has_cr_ends = *self.has_cr_ends.get_or_insert_with(is_cr);
            self.chunk = Cursor::new(if has_cr_ends { chunk.replace('\r', "\n") } else { chunk });
        }
        self.chunk.read(buffer)
    }
}
