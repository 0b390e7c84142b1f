//! JSON as people save it, with comments and trailing commas.

use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::de::DeserializeOwned;
use toolcrib_engine::Problem;

use crate::config::paste_hint;

/// Parses `text`. An error names the line.
pub fn read_json<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new("the file is empty").at(path, None));
    }
    serde_json::from_str(&to_plain(text)).map_err(|error| {
        let problem = Problem::new(format!("not JSON: {}", cause(&error)));
        let hint = paste_hint(text, error.line()).map(str::to_owned);
        Problem { hint, ..problem }.at(path, Some(error.line()))
    })
}

/// Blanks out comments and trailing commas. Everything else, mistakes included, keeps its line.
pub fn to_plain(text: &str) -> String {
    let mut plain = text.as_bytes().to_vec();
    let mut blank = |range: std::ops::Range<usize>| {
        let bytes = plain.get_mut(range).unwrap_or_default();
        bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    };
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut comma = None;
    while let Ok(Some(token)) = scanner.scan() {
        let range = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => blank(range),
            Token::Comma => comma = Some(range),
            Token::CloseBrace | Token::CloseBracket => {
                comma.take().into_iter().for_each(&mut blank);
            }
            _ => comma = None,
        }
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// Serde's message without the position, which a [`Problem`] carries apart.
pub fn cause(error: &serde_json::Error) -> String {
    toolcrib_engine::without_position(&error.to_string()).to_owned()
}

/// Like [`cause`], prefixed with the path of the value.
pub fn cause_at(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let place = Some(error.path().to_string()).filter(|path| path != ".").map(|path| path + ": ");
    place.unwrap_or_default() + &cause(error.inner())
}
