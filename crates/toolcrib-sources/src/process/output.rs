//! Finds the cause of a failure in what a process wrote outside the protocol. The last lines
//! seldom have it, since most runtimes end on a stack trace or on advice.

use std::borrow::Cow;
use std::collections::VecDeque;

use regex::regex;

/// Reaches back past a page of usage.
const MAX_LINES_KEPT: usize = 60;
const MAX_LINES_QUOTED: usize = 3;
const MAX_QUOTED_CHARS: usize = 300;

/// How the lines of a stack trace start. What is indented below them belongs to it too.
const FRAMES: [&str; 6] =
    ["at ", "file \"", "from /", "traceback (most", "goroutine ", "stack backtrace:"];
/// What runtimes and package runners say whatever the cause.
const BOILERPLATE: [&str; 12] = [
    "node.js v",
    "npm warn",
    "npm notice",
    "a complete log of this run",
    "note that you can also install from",
    "tarball, folder, http url",
    "docker --help'",
    "docker run --help'",
    "rust_backtrace",
    "during handling of the above exception",
    "the above exception was the direct cause",
    "require stack:",
];
/// What a line has that announces an error.
const ERROR_MARKERS: [&str; 9] =
    ["error:", "error [", "[error]", "error ", "exception:", "fatal", "panic", "× ", "err!"];

struct Line {
    text: String,
    announces_error: bool,
}

#[derive(Default)]
pub(crate) struct ProcessOutput {
    lines: VecDeque<Line>,
    is_in_trace: bool,
    /// npm marks every line of its message as an error.
    is_in_npm_error: bool,
    /// After a script of its own has failed, npm adds only which one it was.
    has_npm_script_failed: bool,
}

impl ProcessOutput {
    /// Judges a line as it was `written`, and keeps it as it is to be `shown`.
    pub(crate) fn push(&mut self, written: &str, shown: &str) {
        let lower = without_ansi(written).to_lowercase();
        let npm = ["npm error", "npm err!"].iter().find_map(|mark| lower.strip_prefix(mark));
        // Python draws a margin around a group of exceptions.
        let margin = lower.trim_start().strip_prefix("| ");
        let line = margin.or(npm.and_then(|rest| rest.strip_prefix(' '))).or(npm).unwrap_or(&lower);
        let (is_indented, line) = (line.starts_with([' ', '\t']), line.trim());

        self.is_in_trace = FRAMES.iter().any(|frame| line.starts_with(frame))
            || self.is_in_trace && is_indented && !line.starts_with("[cause]");
        let is_wordless = !line.contains(char::is_alphabetic);
        self.has_npm_script_failed |= npm.is_some() && line.starts_with("lifecycle script");
        let is_npm_trailer = npm.is_some() && self.has_npm_script_failed && !self.lines.is_empty();
        if self.is_in_trace
            || is_wordless
            || is_npm_trailer
            || BOILERPLATE.iter().any(|phrase| line.contains(phrase))
        {
            return;
        }
        let announces_error = match npm {
            Some(_) => !self.is_in_npm_error || line.contains("error:"),
            None => !line.starts_with('-') && ERROR_MARKERS.iter().any(|sign| line.contains(sign)),
        };
        self.is_in_npm_error = npm.is_some();
        if self.lines.len() == MAX_LINES_KEPT {
            self.lines.pop_front();
        }
        let text = shown.trim().chars().take(MAX_QUOTED_CHARS).collect();
        self.lines.push_back(Line { text, announces_error });
    }

    pub(crate) fn has_error(&self) -> bool {
        self.lines.iter().any(|line| line.announces_error)
    }

    /// Whether it tells more than `other`: an error where that has none, or anything at all.
    pub(crate) fn says_more_than(&self, other: &Self) -> bool {
        let weight = |output: &Self| output.lines.iter().map(|line| line.announces_error).max();
        weight(self) > weight(other)
    }

    /// The last error with the line after it, and the last line, in case that error was survived.
    /// Without one, the last lines.
    pub(crate) fn cause(&self) -> String {
        let last = self.lines.len().saturating_sub(1);
        let error = self.lines.iter().rposition(|line| line.announces_error);
        let first = error.unwrap_or(self.lines.len().saturating_sub(MAX_LINES_QUOTED));
        let lines = self.lines.iter().enumerate().skip(first);
        let quoted =
            lines.filter(|(index, _)| index - first + 1 < MAX_LINES_QUOTED || *index == last);
        quoted.map(|(_, line)| line.text.as_str()).collect::<Vec<_>>().join(" / ")
    }
}

/// Without the codes that colour text or move a terminal's cursor.
pub(crate) fn without_ansi(line: &str) -> Cow<'_, str> {
    regex!(r"\x1b\[[0-?]*[@-~]").replace_all(line, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(stderr: &str) -> String {
        let mut output = ProcessOutput::default();
        stderr.lines().for_each(|line| output.push(line, line));
        output.cause()
    }

    #[test]
    fn the_cause_is_told_from_traces_and_advice() {
        for (stderr, expected) in [
            (
                "node:internal/modules/cjs/loader:1386\n  throw err;\n  ^\n\n\
                 Error: Cannot find module '/nope/index.js'\n    at Function._load (node:internal/x:1:2)\n    \
                 at node:internal/main/run_main_module:36:49 {\n  code: 'MODULE_NOT_FOUND',\n  \
                 requireStack: []\n}\n\nNode.js v22.1.0",
                "Error: Cannot find module '/nope/index.js'",
            ),
            (
                "Error: set WIDGET first\nnpm error Lifecycle script `start` failed with error:\n\
                 npm error code 1\nnpm error command failed",
                "Error: set WIDGET first",
            ),
            (
                "TypeError: fetch failed\n    at main (/a.js:1:1) {\n  \
                 [cause]: Error: connect ECONNREFUSED\n      at x (node:net:1:1) {\n    errno: -111\n  }\n}",
                "[cause]: Error: connect ECONNREFUSED",
            ),
            (
                "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    \
                 raise KeyError(name)\nKeyError: 'TOKEN'",
                "KeyError: 'TOKEN'",
            ),
            (
                "  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 1\n  \
                 |     run()\n  | ExceptionGroup: errors (1 sub-exception)\n  +-+---- 1 ----\n    \
                 | Traceback (most recent call last):\n    |   File \"a.py\", line 2\n    \
                 | ValueError: no such repository\n    +---------",
                "| ValueError: no such repository",
            ),
            (
                "npm warn exec The following package was not found\nnpm error code E404\n\
                 npm error 404 Not Found - GET https://registry.example/nope\nnpm error 404\n\
                 npm error 404  'nope@*' is not in this registry.\nnpm error 404\n\
                 npm error 404 Note that you can also install from a\n\
                 npm error 404 tarball, folder, http url, or git url.\n\
                 npm error A complete log of this run can be found in: /x.log",
                "npm error code E404 / npm error 404 Not Found - GET https://registry.example/nope / \
                 npm error 404  'nope@*' is not in this registry.",
            ),
            (
                "Resolving\n  × No solution found when resolving tool dependencies:\n  \
                 ╰─▶ Because nope was not found in the package registry, we can\n      conclude no more.",
                "× No solution found when resolving tool dependencies: / \
                 ╰─▶ Because nope was not found in the package registry, we can / conclude no more.",
            ),
            (
                "Unable to find image 'nope:latest' locally\n\
                 docker: Error response from daemon: pull access denied for nope\n\n\
                 Run 'docker run --help' for more information",
                "docker: Error response from daemon: pull access denied for nope",
            ),
            ("a\nb\nc\nsh: 1: nope: not found", "b / c / sh: 1: nope: not found"),
            ("error: retrying\none\ntwo\nthree\ndisk full", "error: retrying / one / disk full"),
            ("", ""),
        ] {
            assert_eq!(cause(stderr), expected);
        }
    }

    #[test]
    fn a_cause_is_sought_in_60_lines_and_quotes_300_characters_of_each() {
        let after = |lines| cause(&format!("error: a\n{}", "b\n".repeat(lines)));
        assert_eq!([after(59), after(60)], ["error: a / b / b", "b / b / b"]);
        assert_eq!(cause(&"x".repeat(301)), "x".repeat(300));
    }
}
