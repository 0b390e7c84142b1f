//! Values as people type them, and what they pipe or answer.

use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use toolcrib_engine::{Problem, blocking, now_ms};
use toolcrib_json::{Json, Kind};
use toolcrib_state::home::disk::{self, Text};

const MAX_INPUT_BYTES: u64 = 16 << 20;

/// Parses an enum variant by its serde name. `-` can stand for `_`.
pub(super) fn variant<T: DeserializeOwned>(typed: &str) -> Result<T, String> {
    let read = |word: String| serde_json::from_value(word.into());
    let with_underscores = |error| read(typed.replace('-', "_")).map_err(|_| error);
    read(typed.to_owned())
        .or_else(with_underscores)
        .map_err(|error: serde_json::Error| error.to_string().replace("variant", "value"))
}

/// `KEY=VALUE`
pub(super) fn pair(typed: &str) -> Result<(String, String), String> {
    let (key, value) = typed.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// `Name: value`, or `Name=value`.
pub(super) fn header(typed: &str) -> Result<(String, String), String> {
    let (name, value) = typed.split_once([':', '=']).ok_or("expected 'Name: value'")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// `90s`, `15m`, `1h30m`, `7d`, `2w`
pub(super) fn duration(typed: &str) -> Result<Duration, String> {
    let span: Option<jiff::Span> = typed.parse().ok();
    let duration =
        span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    duration
        .and_then(|duration| duration.try_into().ok())
        .ok_or_else(|| "expected a length of time, such as 90s, 15m, 2h or 7d".to_owned())
}

/// Parses a time ago, or a date or time (local unless it names a zone), into Unix milliseconds.
pub(super) fn timestamp(typed: &str) -> Result<i64, String> {
    let ago = || Some(now_ms() - i64::try_from(duration(typed).ok()?.as_millis()).ok()?);
    let local = || {
        let time: jiff::civil::DateTime = typed.parse().ok()?;
        Some(time.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?.timestamp())
    };
    (ago().or_else(|| typed.parse().ok().or_else(local).map(jiff::Timestamp::as_millisecond)))
        .ok_or_else(|| "expected a time ago, such as 2h or 7d, or a date, such as 2026-03-01 or 2026-03-01T14:30".to_owned())
}

/// The text of a file, or of standard input for `-`.
pub(super) async fn file(path: &Path) -> Result<String, Problem> {
    if path != Path::new("-") {
        let missing = || Problem::new(format!("there is no file {}", path.display()));
        return Ok(disk::read(path)?.ok_or_else(missing)?.clean);
    }
    let name = Path::new("standard input");
    let read = blocking(|| {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = read.await.map_err(|error| Problem::io("read", name, &error))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(Problem::new("standard input is larger than 16 MiB"));
    }
    Ok(Text::decode(&bytes, name)?.clean)
}

/// A JSON object that was typed, or piped in for `-`. None is an empty one.
pub(super) async fn object(typed: Option<String>) -> Result<Json, Problem> {
    let text = match typed {
        None => return Ok(Json::EMPTY_OBJECT),
        Some(typed) if typed == "-" => file(Path::new("-")).await?,
        Some(typed) => typed,
    };
    let cause = match Json::parse(text) {
        Ok(json) if json.kind() == Kind::Object => return Ok(json),
        Ok(_) => "the JSON is not an object".to_owned(),
        Err(error) => format!("the argument is not JSON: {error}"),
    };
    Err(Problem::new(cause)
        .hint(r#"write it like '{"path": "notes.md"}', or give - and pipe it in"#))
}

pub(super) fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Asks a yes-or-no question. Without a terminal, the answer is no.
pub(super) async fn confirms(question: &str) -> bool {
    if !is_interactive() {
        return false;
    }
    let _ = console::Term::stderr().write_str(&format!("{question}? [y/N] "));
    let line = blocking(|| std::io::stdin().lines().next()?.ok()).await.unwrap_or_default();
    matches!(line.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Absolute, because the gateway has another working folder.
pub(super) fn folder(typed: &str) -> Result<String, String> {
    let path = std::path::absolute(typed).map_err(|error| error.to_string())?;
    let folder = path.is_dir().then(|| path.to_string_lossy().into_owned());
    folder.ok_or_else(|| "there is no such folder".to_owned())
}
