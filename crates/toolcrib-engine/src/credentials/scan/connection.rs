//! Connection strings of ADO, ODBC and JDBC, and logins without a scheme. Those of libpq are read
//! as a line of words.

use super::{Scanner, is_name_character, url};
use crate::credentials::names::{Kind, kind_of};
use crate::credentials::shapes::{is_amount, is_generated, is_path};
use crate::credentials::text::{Text, doubled};

/// Whether it is `Key=value;Other Key=value`, perhaps after an address.
pub(super) fn is_connection_string(text: &str) -> bool {
    let Some((first, rest)) = text.split_once(';') else { return false };
    let is_address = match first.split_once("://") {
        // Or else the semicolon is in a password.
        Some((_, address)) => url::has_host(address) && !address.contains('?'),
        None => true,
    };
    let has_start = after_key(first).is_some() || is_address && !first.contains([' ', '"', '\'']);
    has_start && (rest.is_empty() || rest.split(';').any(|item| after_key(item).is_some()))
        || after_key(first).is_some_and(|value| value.starts_with('{'))
}

/// What follows the `Key=` that `text` starts with.
fn after_key(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|c| is_name_character(c) || c == ' ');
    rest.strip_prefix('=').filter(|_| text.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// The `user:password` of a Go driver, or the `user/password` of Oracle's.
pub(super) fn driver_login(text: Text<'_>) -> Option<Text<'_>> {
    let oracle = || text.value.strip_prefix("jdbc:oracle:")?.split_once(':')?.1.rsplit_once('@');
    let go = || text.value.rsplit_once("@tcp(").or(text.value.rsplit_once("@unix("));
    let (login, _) = oracle().or_else(go)?;
    Some(text.part(login))
}

impl Scanner {
    pub(super) fn connection_string(&mut self, mut rest: Text<'_>) {
        while !rest.value.is_empty() {
            let Some(value) = after_key(rest.value) else {
                let (address, after) = rest.split_at_first(&[';']);
                self.scan(address);
                rest = after;
                continue;
            };
            let key = rest.split_at(rest.value.len() - value.len()).0.value.trim();
            let (value, is_quoted, after) = split_value(rest.part(value.trim_start()));
            // Here `PWD` is a password, and not the working folder.
            let kind = kind_of(key).or(key.eq_ignore_ascii_case("pwd=").then_some(Kind::Password));
            match kind {
                Some(kind) if is_quoted => self.credential(kind, value.decode(doubled).text()),
                Some(kind) => self.credential(kind, value),
                None => self.scan(value),
            }
            rest = after;
        }
    }

    /// A value whose name says that it is a connection.
    pub(super) fn connection(&mut self, text: Text<'_>) {
        match text.value.rsplit_once('@') {
            Some((login, _)) if !login.contains("://") && starts_with_user(login) => {
                self.login(driver_login(text).unwrap_or(text.part(login)));
            }
            _ => self.scan(text),
        }
    }

    /// `user:password` or `user/password`
    pub(super) fn login(&mut self, login: Text<'_>) {
        if let Some((_, password)) = login.split_once(&[':', '/']) {
            self.report(Kind::Password, password);
        }
    }

    /// The same, where `user:group`, an address or a path could stand too.
    pub(super) fn possible_login(&mut self, login: Text<'_>) {
        let Some((_, password)) = login.split_once(&[':']) else { return };
        let has_port = password.value.split('/').next().is_some_and(is_amount);
        if !(has_port || is_path(login.value) || url::is_url(login.value)) {
            self.report(Kind::Possible, password);
        }
    }
}

/// The `user:password` or `user/password` before `@host`, if the password looks generated.
pub(super) fn bare_login(text: Text<'_>) -> Option<Text<'_>> {
    let (login, _) = text.split_once(&['@'])?;
    let password = super::after_name(login.value)?.strip_prefix([':', '/'])?;
    (!password.contains('/') && is_generated(password)).then_some(login)
}

fn starts_with_user(login: &str) -> bool {
    super::after_name(login).is_some_and(|rest| rest.starts_with([':', '/']))
        && (!login.starts_with("jdbc:") || login.starts_with("jdbc:oracle:"))
}

/// A value, whether it was in quotes or braces, and the items after it.
fn split_value(text: Text<'_>) -> (Text<'_>, bool, Text<'_>) {
    let closing = match text.value.bytes().next() {
        Some(b'{') => b'}',
        Some(quote @ (b'"' | b'\'')) => quote,
        _ => {
            let (value, rest) = text.split_at_first(&[';']);
            return (value, false, rest);
        }
    };
    let inner = text.skip(1);
    let mut length = 0;
    for run in inner.value.as_bytes().chunk_by(PartialEq::eq) {
        length += run.len();
        // Two in a row stand for one.
        if run.first() == Some(&closing) && run.len() % 2 == 1 {
            length -= 1;
            break;
        }
    }
    let (value, rest) = inner.split_at(length);
    (value, true, rest.skip(1))
}
