//! All printing. Data goes to standard output, and everything else to standard error. Much of the
//! text is untrusted, so control characters are escaped.

use std::fmt::Display;
use std::io::Write;

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use indicatif::ProgressBar;
use serde::Serialize;
use toolcrib_engine::{Problem, Severity, visible, visible_line};
use toolcrib_gateway::admin::sources::{Source, State};
use toolcrib_json::Json;
pub(super) use toolcrib_state::database::variant_name;

/// A closed pipe, as with `head`, ends the command quietly. Any other write error fails it, because
/// the output may be a backup.
fn write(text: impl Display) {
    let Err(error) = writeln!(std::io::stdout().lock(), "{text}") else { return };
    if error.kind() == std::io::ErrorKind::BrokenPipe {
        std::process::exit(0);
    }
    report(&Problem::new(format!("cannot write the output: {error}")));
    std::process::exit(1);
}

pub(super) fn line(text: impl Display) {
    write(visible(&text.to_string()));
}

/// A tool's output, which a pipe gets unchanged.
pub(super) fn data(text: &str) {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if console::user_attended() { line(text) } else { write(text) }
}

pub(super) fn json(value: &impl Serialize) {
    line(Json::of(value).pretty());
}

pub(super) fn heading(text: impl Display) {
    write(style(visible_line(&text.to_string())).bold());
}

pub(super) fn diff(diff: &str) {
    for text in diff.lines().map(visible) {
        match text.chars().next() {
            Some('+') => write(style(text).green()),
            Some('-') => write(style(text).red()),
            _ => write(text),
        }
    }
}

/// Aligned columns, or `empty` on standard error if there are no rows. On a terminal, the last
/// column is cut to fit.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) {
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| visible_line(&cell))).collect();
    if rows.is_empty() {
        return note(empty);
    }
    let header = header.map(str::to_owned);
    let mut widths = [0; N];
    for row in rows.iter().chain([&header]) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(cell).max(*width);
        }
    }
    let before_last: usize = widths.iter().rev().skip(1).map(|width| width + 2).sum();
    let size = console::Term::stdout().size_checked();
    let columns = size.map(|(_, columns)| usize::from(columns).max(before_last + 30));
    let render = |row: &[String; N]| {
        let pad =
            |(cell, width): (&String, _)| pad_str(cell, width, Alignment::Left, None).into_owned();
        let text = row.iter().zip(widths).map(pad).collect::<Vec<_>>().join("  ");
        truncate_str(text.trim_end(), columns.unwrap_or(usize::MAX), "…").into_owned()
    };
    write(style(render(&header)).bold());
    for row in &rows {
        write(render(row));
    }
}

/// Prints a message that is not data, on standard error.
pub(super) fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr().lock(), "{}", visible(&text.to_string()));
}

pub(super) fn report(problem: &Problem) {
    let label = match problem.severity {
        Severity::Error => style("error:").red(),
        Severity::Warning => style("warning:").yellow(),
    };
    let place = problem.place().map(|place| format!("{place}: ")).unwrap_or_default();
    let mut stderr = std::io::stderr().lock();
    let message = visible_line(&(place + &problem.message));
    let _ = writeln!(stderr, "{} {message}", label.bold().for_stderr());
    if let Some(hint) = &problem.hint {
        let _ = writeln!(stderr, "{} {}", style("hint:").cyan().for_stderr(), visible_line(hint));
    }
}

/// Reports a problem that does not stop this command.
pub(super) fn warn(problem: &Problem) {
    report(&Problem { severity: Severity::Warning, ..problem.clone() });
}

/// Shows on a terminal that `work` is under way.
pub(super) async fn with_progress<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_message(doing.to_owned());
    if spinner.is_hidden() {
        note(doing);
    }
    spinner.enable_steady_tick(std::time::Duration::from_millis(80));
    let done = work.await;
    spinner.finish_and_clear();
    done
}

/// In the local time zone.
pub(super) fn time(milliseconds: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Joins `items` with commas, or returns `-` if there are none.
pub(super) fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "-".to_owned() } else { items.join(", ") }
}

/// `text`, cut with an ellipsis if it is wider than `columns`.
pub(super) fn shortened(text: &str, columns: usize) -> String {
    truncate_str(&visible_line(text), columns, "…").into_owned()
}

/// `text`, with an ellipsis in place of anything past `max_chars`.
pub(super) fn truncated(text: &str, max_chars: usize) -> String {
    let start: String = text.chars().take(max_chars).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// `1 tool`, `2 tools`
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn definitions_size(bytes: usize) -> String {
    format!("{bytes} bytes, about {} tokens", bytes.div_ceil(4))
}

/// Such as `2 to review (a, b)`, unless nothing awaits review.
pub(super) fn to_review(source: &Source) -> Option<String> {
    let named = first_of(&source.unreviewed_names, source.unreviewed);
    (source.unreviewed > 0).then(|| format!("{} to review ({named})", source.unreviewed))
}

/// The first few `names`, and how many of the `total` are left out.
pub(super) fn first_of(names: &[impl ToString], total: usize) -> String {
    const MAX_NAMED: usize = 10;
    let first = list(names.iter().take(MAX_NAMED).map(ToString::to_string));
    if total > MAX_NAMED { format!("{first} and {} more", total - MAX_NAMED) } else { first }
}

/// A source's health, in a few words.
pub(super) fn health(source: &Source) -> String {
    let mut parts = vec![variant_name(&source.state)];
    match (&source.cause, source.state) {
        (Some(cause), _) => return format!("failed: {cause}"),
        (None, State::Idle) if source.per_session && source.tools > 0 => {
            parts = vec!["starts for each session".to_owned(), count(source.tools, "tool")];
        }
        (None, State::Idle) => parts = vec!["not running".to_owned()],
        (None, State::Ready) => parts.push(count(source.tools, "tool")),
        _ => {}
    }
    let sessions = source.sessions.iter().filter(|session| session.state == State::Ready).count();
    parts.extend((sessions > 0).then(|| count(sessions, "session")));
    parts.extend(to_review(source));
    parts.extend(source.protocol_version.as_ref().map(|version| format!("MCP {version}")));
    parts.join(", ")
}

pub(super) fn in_folder(folder: Option<&str>) -> String {
    folder.map(|folder| format!(" in {folder}")).unwrap_or_default()
}

/// Tells of a profile that a source could have. Setting it is left to the person, since it changes
/// which calls run without a question.
pub(super) fn note_profile(source: &Source) {
    if let Some(profile) = &source.suggested_profile {
        note(format!(
            "toolcrib has a profile for `{0}`, which tells its reads from its writes. To use it: \
             toolcrib source update {0} --set profile={profile}",
            source.name
        ));
    }
}
