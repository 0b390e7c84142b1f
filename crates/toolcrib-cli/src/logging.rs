//! The process's own log, on standard error or in a file of bounded size.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

/// Names a file to log to, in place of standard error.
pub(crate) const FILE_VARIABLE: &str = "TOOLCRIB_LOG_FILE";
const MAX_FILE_BYTES: u64 = 8 << 20;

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
    let file = std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty());
    let has_colours =
        file.is_none() && io::stderr().is_terminal() && console::colors_enabled_stderr();
    let writer = match file {
        Some(path) => BoxMakeWriter::new(Mutex::new(BoundedFile(path.into()))),
        None => BoxMakeWriter::new(io::stderr),
    };
    let log = tracing_subscriber::fmt()
        .with_max_level(chosen.unwrap_or(level))
        .with_writer(writer)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        Format::Text => log.with_ansi(has_colours).init(),
        Format::Json => log.json().flatten_event(true).init(),
    }
}

/// Where the older lines of the log at `path` are.
pub(crate) fn rotated_path(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

/// Opened for each line, so that it can be deleted at any time.
struct BoundedFile(PathBuf);

impl Write for BoundedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut file = toolcrib_state::home::platform::append_to_private_file(&self.0)?;
        if file.metadata()?.len() + line.len() as u64 > MAX_FILE_BYTES {
            // Not renamed, since standard error can be this file, and a panic is written there.
            let _ = fs::copy(&self.0, rotated_path(&self.0));
            File::create(&self.0)?;
        }
        file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
