//! The process's own log, on standard error.

use std::io::IsTerminal;

use tracing::Level;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Text,
    /// An object on each line, with `timestamp`, `level` and `message`
    Json,
}

/// `TOOLCRIB_LOG` overrides `level`.
pub(crate) fn start(format: Format, level: Level) {
    let chosen = std::env::var("TOOLCRIB_LOG").ok().and_then(|level| level.parse().ok());
    let log = tracing_subscriber::fmt()
        .with_max_level(chosen.unwrap_or(level))
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let has_colours = std::io::stderr().is_terminal() && console::colors_enabled_stderr();
    match format {
        Format::Text => log.with_ansi(has_colours).init(),
        Format::Json => log.json().flatten_event(true).init(),
    }
}
