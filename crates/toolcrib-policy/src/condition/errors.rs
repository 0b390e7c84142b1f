//! Puts the errors of CEL's parser and interpreter into words for a rule's author.

use cel::{ExecutionError, Value};

/// What people bring from other languages, and CEL's spelling of it.
const SPELLINGS: [(&str, &str); 11] = [
    ("===", "=="),
    ("!==", "!="),
    ("<>", "!="),
    ("=<", "<="),
    ("=!", "!="),
    ("=", "=="),
    ("&", "&&"),
    ("|", "||"),
    ("and", "&&"),
    ("or", "||"),
    ("not", "!"),
];
const OPERATOR_PARTS: &str = "=<>!&|~";

/// The position, in characters from 1, and the cause of the error that the parser gave as `message`
/// at a line and column of `source`.
pub(crate) fn syntax(
    source: &str,
    (line, column): (isize, isize),
    message: &str,
) -> (usize, String) {
    let [line, column] = [line, column].map(|number| usize::try_from(number - 1).unwrap_or(0));
    let before: usize = source.split_inclusive('\n').take(line).map(|l| l.chars().count()).sum();
    let at = before + column;
    let tokens = tokens(source);
    if let Some((at, cause)) = misspelling(&tokens).or_else(|| unbalanced(&tokens)) {
        return (at + 1, cause);
    }
    let index = tokens.iter().position(|(start, text)| start + text.chars().count() > at);
    let previous = index.unwrap_or(tokens.len()).checked_sub(1).and_then(|index| tokens.get(index));
    let cause = match (index.and_then(|index| tokens.get(index)), previous) {
        (None, None) => "it is empty; leave `when` out for a rule that always applies".to_owned(),
        _ if message.contains("has()") => "`has` takes one field: has(args.force)".to_owned(),
        _ if message.contains("simple name") => {
            "a name for each item comes first: args.paths.all(p, within(p, \"docs\"))".to_owned()
        }
        _ if message.starts_with("invalid") && message.ends_with("literal") => {
            "this number is too large, or this text has an escape that does not exist".to_owned()
        }
        _ if message.contains("_?_:_") => "a `?` needs both answers: a ? b : c".to_owned(),
        _ if message.starts_with("reserved") => message.to_owned(),
        (None, Some((_, last))) => format!("it ends after `{last:.40}`, where more must follow"),
        (Some((_, text)), _) if text.starts_with(['"', '\'']) && text.contains('\\') => {
            "a backslash starts an escape; write `\\\\`, or a raw text such as r\"\\d\"".to_owned()
        }
        (Some((_, text)), None) => format!("it cannot start with `{text:.40}`"),
        (Some((_, text)), Some((_, last))) => format!("`{text:.40}` cannot follow `{last:.40}`"),
    };
    (at + 1, cause)
}

/// The words, texts and signs of `source`, each with the number of characters before it.
fn tokens(source: &str) -> Vec<(usize, String)> {
    let mut characters = source.chars().enumerate().peekable();
    let mut tokens: Vec<(usize, String)> = Vec::new();
    while let Some((start, first)) = characters.next() {
        let mut text = String::from(first);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if matches!(first, '"' | '\'') {
            let is_raw = tokens.last().is_some_and(|(_, last)| last.eq_ignore_ascii_case("r"));
            while let Some((_, next)) = characters.next() {
                text.push(next);
                if next == '\\' && !is_raw {
                    text.extend(characters.next().map(|(_, escaped)| escaped));
                } else if next == first {
                    break;
                }
            }
        }
        let continues = |&(_, next): &(usize, char)| {
            (is_word(first) && is_word(next))
                || (OPERATOR_PARTS.contains(first) && OPERATOR_PARTS.contains(next))
        };
        text.extend(std::iter::from_fn(|| characters.next_if(continues)).map(|(_, next)| next));
        if !first.is_ascii_whitespace() {
            tokens.push((start, text));
        }
    }
    tokens
}

fn misspelling(tokens: &[(usize, String)]) -> Option<(usize, String)> {
    tokens.iter().enumerate().find_map(|(index, (at, text))| {
        let near = |index: Option<usize>| tokens.get(index?).map(|(_, text)| text.as_str());
        let (previous, next) = (near(index.checked_sub(1)), near(Some(index + 1)));
        let is_field = previous == Some(".");
        let first = text.chars().next()?;
        let known =
            SPELLINGS.iter().find(|(wrong, _)| !is_field && wrong.eq_ignore_ascii_case(text));
        let cause = match (known, first) {
            _ if text == "=" && matches!(previous, Some("<" | ">" | "!" | "=")) => {
                "leave out the space before `=`".to_owned()
            }
            _ if text == "not" && next == Some("in") => {
                "write !(a in b) instead of a not in b".to_owned()
            }
            _ if text == "?" && next == Some(".") => {
                "test with has(args.path) instead of `?.`".to_owned()
            }
            (Some((_, right)), _) => format!("write `{right}` instead of `{text}`"),
            (_, '"' | '\'') if text.len() == 1 || !text.ends_with(first) => {
                format!("this {first} is never closed")
            }
            (_, '“' | '”' | '„' | '‘' | '’') => {
                format!("write a straight \" instead of {first}")
            }
            _ if first.is_whitespace() => "write an ordinary space instead of this one".to_owned(),
            _ if text == "=>" => {
                "write `>=`, or for each item of a list: args.paths.all(p, p != \"\")".to_owned()
            }
            _ if text == "=~" => "match with args.branch.matches(\"^release/\")".to_owned(),
            _ => return None,
        };
        Some((*at, cause))
    })
}

fn unbalanced(tokens: &[(usize, String)]) -> Option<(usize, String)> {
    let mut open = Vec::new();
    for (at, text) in tokens {
        match (text.as_str(), open.last()) {
            (opening @ ("(" | "[" | "{"), _) => open.push((*at, opening)),
            (")", Some((_, "("))) | ("]", Some((_, "["))) | ("}", Some((_, "{"))) => _ = open.pop(),
            (")" | "]" | "}", None) => return Some((*at, format!("this `{text}` closes nothing"))),
            (")" | "]" | "}", Some(_)) => break,
            _ => {}
        }
    }
    open.pop().map(|(at, opening)| (at, format!("this `{opening}` is never closed")))
}

/// Why a condition could not be evaluated.
pub(crate) fn evaluation(error: &ExecutionError) -> String {
    let kind = |value: &Value| kind(&value.type_of().to_string());
    let text = match error {
        ExecutionError::NoSuchOverload(overload)
            if matches!(overload.function(), "_[_]" | "_._") =>
        {
            let owner = overload.argument_types().first().map_or("this", |name| self::kind(name));
            format!("{owner} has no such field or item. For a length, write size(…)")
        }
        ExecutionError::NoSuchOverload(overload) => {
            let kinds: Vec<_> =
                overload.argument_types().iter().map(|name| self::kind(name)).collect();
            format!("{} does not work on {}", operation(overload.function()), kinds.join(" and "))
        }
        ExecutionError::ValuesNotComparable(left, right) => {
            format!("{} cannot be compared with {}", kind(left), kind(right))
        }
        ExecutionError::UnsupportedBinaryOperator(name, left, right) => {
            format!("{} does not work on {} and {}", operation(name), kind(left), kind(right))
        }
        ExecutionError::UnexpectedType { got, want } => {
            format!("it found {} where it needs {}", self::kind(got), self::kind(want))
        }
        ExecutionError::UnsupportedTargetType { target: value }
        | ExecutionError::NotSupportedAsMethod { target: value, .. }
        | ExecutionError::UnsupportedKeyType(value)
        | ExecutionError::UnsupportedIndex(value, _) => {
            format!("it found {} where it needs another kind of value", kind(value))
        }
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
            "it divides by zero".to_owned()
        }
        ExecutionError::Overflow(..) => "a number in it grows too large".to_owned(),
        ExecutionError::IndexOutOfBounds(_) => "it reads past the end of a list".to_owned(),
        ExecutionError::FunctionError { function, message } if function == "within" => {
            message.clone()
        }
        ExecutionError::FunctionError { function, .. }
            if ["int", "uint", "double"].contains(&function.as_str()) =>
        {
            format!("`{function}` was given something that is no such number")
        }
        ExecutionError::FunctionError { function, message } => {
            format!("`{function}` failed: {message}")
        }
        other => other.to_string(),
    };
    text.chars().take(200).collect()
}

/// Why a regular expression does not compile. The lines before the last draw the pattern and a caret.
pub(crate) fn pattern(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

/// For one of CEL's names of a type.
pub(crate) fn kind(name: &str) -> &'static str {
    let name = name.to_ascii_lowercase();
    let kinds = [
        ("string", "a text"),
        ("bool", "true or false"),
        ("list", "a list"),
        ("iterable", "a list"),
        ("vec<", "a list"),
        ("map", "an object"),
        ("null", "null"),
        ("double", "a decimal number"),
        ("float", "a decimal number"),
        ("int", "a whole number"),
    ];
    let found = kinds.into_iter().find(|(part, _)| name.contains(part));
    found.map_or("another kind of value", |(_, words)| words)
}

/// CEL names an operator as `_>_` or `@in`.
fn operation(name: &str) -> String {
    match name {
        "add" => "`+`".to_owned(),
        "sub" => "`-`".to_owned(),
        "mul" => "`*`".to_owned(),
        "div" => "`/`".to_owned(),
        "rem" => "`%`".to_owned(),
        _ => format!("`{}`", name.replace(['_', '@'], "")),
    }
}
