//! Everything that is printed. Data goes to standard output, and all else to standard error.
//! Much of it comes from strangers, so control characters are spelled out on the way.

use std::fmt::Display;
use std::io::Write;

use console::{measure_text_width, style, truncate_str};
use indicatif::ProgressBar;
use serde::Serialize;
use toolcrib_engine::{Problem, Severity, visible, visible_line};
use toolcrib_json::Json;
pub(super) use toolcrib_state::database::word;

/// A reader that has gone, as `head` does, ends the command quietly. Any other failure must not
/// pass for success: the output may be a backup.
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
        return aside(empty);
    }
    let header = header.map(str::to_owned);
    let mut widths = [0; N];
    for row in rows.iter().chain([&header]) {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = measure_text_width(cell).max(*width));
    }
    let before_last: usize = widths.iter().rev().skip(1).map(|width| width + 2).sum();
    let columns = console::Term::stdout()
        .size_checked()
        .map(|(_, columns)| usize::from(columns).max(before_last + 30));
    let render = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - measure_text_width(cell)));
        let text = padded.collect::<Vec<_>>().join("  ");
        truncate_str(text.trim_end(), columns.unwrap_or(usize::MAX), "…").into_owned()
    };
    write(style(render(&header)).bold());
    for row in &rows {
        write(render(row));
    }
}

/// What is said beside the data.
pub(super) fn aside(text: impl Display) {
    let _ = writeln!(std::io::stderr().lock(), "{}", visible(&text.to_string()));
}

pub(super) fn report(problem: &Problem) {
    let label = match problem.severity {
        Severity::Error => style("error:").red(),
        Severity::Warning => style("warning:").yellow(),
    };
    let place = problem.place().map(|place| format!("{place}: ")).unwrap_or_default();
    let mut stderr = std::io::stderr().lock();
    let _ = writeln!(
        stderr,
        "{} {}",
        label.bold().for_stderr(),
        visible_line(&(place + &problem.message))
    );
    if let Some(hint) = &problem.hint {
        let _ = writeln!(stderr, "{} {}", style("hint:").cyan().for_stderr(), visible_line(hint));
    }
}

/// For a fault that does not stop this command.
pub(super) fn warn(problem: &Problem) {
    report(&Problem { severity: Severity::Warning, ..problem.clone() });
}

/// Shows on a terminal that `work` is under way.
pub(super) async fn with_progress<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_message(doing.to_owned());
    if spinner.is_hidden() {
        aside(doing);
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

pub(super) fn list(items: &[impl ToString]) -> String {
    if items.is_empty() {
        "-".to_owned()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
}

/// `text`, cut with an ellipsis if it is wider than `columns`.
pub(super) fn shortened(text: &str, columns: usize) -> String {
    truncate_str(&visible_line(text), columns, "…").into_owned()
}

/// `1 tool`, `2 tools`
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn definitions_size(bytes: usize) -> String {
    format!("{bytes} bytes, about {} tokens", bytes.div_ceil(4))
}

/// Says that something was removed, or fails because it was not there.
pub(super) fn removal(
    admin: &super::Admin,
    what: &str,
    name: &str,
    removed: toolcrib_gateway::admin::Removed,
) -> super::Outcome {
    if !removed.removed {
        return Err(Problem::new(format!("{what} not found: {name}")));
    }
    admin.show(removed, |_| line(format!("Removed {what} `{name}`.")))
}
