//! Command lines, as a list of arguments or as one text.

use super::{QUOTES, Scanner, after_name, is_one_value, json, pair};
use crate::credentials::names::{Kind, is_among, is_connection, kind_of};
use crate::credentials::shapes::{ends_in_uuid, is_generated, is_scheme};
use crate::credentials::text::{Text, TextBuf, backslash};

/// What an argument says of the next one.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Unknown,
    Credential(Kind),
    /// The `=` of `password = value`.
    Equals(Kind),
    Connection,
    Header,
    Variable,
    /// `user:password`
    Login,
    /// After `-p`, which can also name a project or a port.
    PasswordOrId,
    /// A user or a URL, after a flag that can mean either.
    User,
    ShellLine,
}

const MYSQL: &str = "mysql mariadb mysqldump mysqladmin mysqlsh";
/// Programs, and their flags that mean something else to others.
const SHORT_FLAGS: [(&str, &str, Next); 6] = [
    ("sh bash zsh dash cmd powershell pwsh", "-c -lc -ic -ec /c /C -Command", Next::ShellLine),
    ("sshpass mongo mongosh", "-p", Next::Credential(Kind::Password)),
    ("redis-cli valkey-cli", "-a", Next::Credential(Kind::Password)),
    ("sqlcmd", "-P", Next::Credential(Kind::Password)),
    ("curl", "-u --user", Next::Login),
    // Here the password is joined to `-p`, and the next argument is a database.
    (MYSQL, "-p", Next::Unknown),
];

/// Reads the arguments of one command, in order.
#[derive(Default)]
pub(in crate::credentials) struct Arguments {
    next: Next,
    follows_flag: bool,
    program: Option<(&'static str, &'static str, Next)>,
}

impl Arguments {
    /// For a header's name and value.
    pub(super) fn header() -> Self {
        Self { next: Next::Header, ..Self::default() }
    }

    pub(in crate::credentials) fn read(&mut self, scanner: &mut Scanner, text: Text<'_>) {
        let word = text.value;
        match std::mem::take(&mut self.next) {
            Next::Credential(kind @ (Kind::Authorization | Kind::Token)) if is_scheme(word) => {
                self.next = Next::Credential(kind);
            }
            Next::Equals(kind) if word == "=" => self.next = Next::Credential(kind),
            _ if is_flag(word) => self.flag(scanner, text),
            Next::Credential(kind) => scanner.credential(kind, text),
            Next::Connection => scanner.connection(text),
            Next::Login => scanner.login(text),
            Next::User => {
                scanner.possible_login(text);
                self.operand(scanner, text);
            }
            Next::PasswordOrId if !ends_in_uuid(word) => scanner.credential(Kind::Generated, text),
            Next::ShellLine => scanner.nested(|scanner| scanner.line(text, true)),
            Next::Variable if let Some((name, value)) = pair(text, &['=']) => {
                scanner.named(name, value);
            }
            Next::Header
                if let Some((name, value)) = pair(text, &[':', '='])
                    && kind_of(name).is_some_and(|kind| is_one_value(value.value, kind))
                    && !value.value.trim().is_empty()
                    && !is_scheme(value.value) =>
            {
                scanner.named(name, value);
            }
            Next::Header if after_name(word) == Some("") => {
                self.next = kind_of(word).map_or(Next::Unknown, Next::Credential);
            }
            _ => self.operand(scanner, text),
        }
        self.follows_flag = is_flag(word);
    }

    fn flag(&mut self, scanner: &mut Scanner, text: Text<'_>) {
        let flag = text.value;
        if let Some((_, _, next)) = self.program.take_if(|(_, flags, _)| is_among(flags, flag)) {
            self.next = next;
        } else if let Some(("--user", login)) = pair(text, &['=']) {
            scanner.possible_login(login);
            scanner.scan(login);
        } else if after_name(flag) != Some("") {
            scanner.scan(text);
        } else {
            self.next = match flag {
                "-H" | "--header" | "--headers" => Next::Header,
                "-e" | "--env" => Next::Variable,
                "-k" => Next::Credential(Kind::Generated),
                "-p" => Next::PasswordOrId,
                "-u" | "--user" => Next::User,
                _ if let Some(kind) = kind_of(flag) => Next::Credential(kind),
                _ if is_connection(flag) => Next::Connection,
                _ => Next::Unknown,
            };
        }
        self.joined_password(scanner, text);
    }

    fn operand(&mut self, scanner: &mut Scanner, text: Text<'_>) {
        let word = text.value;
        if let Some((_, _, next)) = self.program.take_if(|(_, flags, _)| is_among(flags, word)) {
            self.next = next;
            return;
        }
        if !self.follows_flag {
            let file = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe");
            let known = SHORT_FLAGS.into_iter().find(|(programs, ..)| is_among(programs, file));
            self.program = known.or(self.program);
        }
        let announces_token = word.rsplit_once([':', '=']).is_some_and(|(name, scheme)| {
            is_scheme(scheme) && name.to_ascii_lowercase().ends_with("authorization")
        });
        self.next = match after_name(word) {
            _ if announces_token => Next::Credential(Kind::Token),
            _ if word == "Bearer" && !self.follows_flag => Next::Credential(Kind::Possible),
            Some(":") => kind_of(word).map_or(Next::Unknown, Next::Credential),
            Some("") => kind_of(word).map_or(Next::Unknown, Next::Equals),
            _ => Next::Unknown,
        };
        scanner.scan(text);
        self.joined_password(scanner, text);
    }

    fn joined_password(&self, scanner: &mut Scanner, text: Text<'_>) {
        if self.program.is_some_and(|(programs, ..)| programs == MYSQL)
            && let Some(password) = text.value.strip_prefix("-p")
        {
            scanner.report(Kind::Password, text.part(password));
        }
    }
}

/// A leading dash is not enough, since a key or a password can start with one too.
fn is_flag(word: &str) -> bool {
    let ends_well = |rest: &str| rest.is_empty() || rest.starts_with(['=', ' ']);
    word.starts_with("--")
        || word.starts_with('-')
            && after_name(word).is_some_and(ends_well)
            && (word.contains('=') || !is_generated(word))
}

impl Scanner {
    /// Scans the words of `line`, split at white space and, if `is_shell`, at shell operators.
    pub(super) fn line(&mut self, line: Text<'_>, is_shell: bool) {
        let (mut arguments, mut rest) = (Arguments::default(), line);
        while !rest.value.is_empty() {
            let (word, after) = next_word(rest, is_shell);
            if word.value.len() == line.value.len() && !is_shell {
                return self.word(line);
            }
            if !word.value.is_empty() {
                arguments.read(self, word.text());
            }
            rest = after.skip(1);
        }
    }
}

/// The first word without its quotes, and the rest from the separator on.
fn next_word(mut rest: Text<'_>, is_shell: bool) -> (TextBuf, Text<'_>) {
    let mut word = TextBuf::default();
    while let Some(first) = rest.value.chars().next() {
        let ends_item = ";,".contains(first) && rest.skip(1).value.starts_with(char::is_whitespace);
        if first.is_whitespace() || ends_item || is_shell && ";&|".contains(first) {
            break;
        }
        let starts_value = word.value.is_empty() || word.value.ends_with(['=', ':']);
        if QUOTES.contains(&first) && (starts_value || is_shell) {
            let has_escapes = first == '"' || !is_shell;
            let (quoted, after) = rest.split_quoted(has_escapes);
            word.push(quoted.decode(if has_escapes { backslash } else { |_| None }).text());
            rest = after;
        } else if is_shell && first == '\\' {
            let (escape, after) = rest.split_at(2);
            word.push(escape.decode(backslash).text());
            rest = after;
        } else {
            let is_json = starts_value && json::is_json(rest.value);
            let (head, after) = if is_json { json::split_value(rest) } else { rest.split_at(1) };
            word.push(head);
            rest = after;
        }
    }
    (word, rest)
}
