//! What a call's arguments are, going by their names: code, or whom a message goes to.

use std::collections::BTreeSet;

use toolcrib_json::Json;

use crate::guard::words;
use crate::sql::{is_statement, looks_like_sql};

const CODE: &str = "code script scripts sql statement statements stmt command commands cmd cmdline \
    argv expression expr function javascript js python bash shell program snippet cypher graphql \
    gql kql pipeline mutation";
/// In a tool's name, these say that it runs what it is given.
const RUNNERS: &str = "run exec execute eval evaluate sql shell bash terminal repl";
/// The same, for a tool that takes a `query`.
const DATABASES: &str = "query db database postgres mysql sqlite";
const PROSE: &str = "content contents old new body message subject title description comment note";
const RECIPIENTS: &str = "to cc bcc recipient recipients attendee attendees channel channels chat \
    room conversation email emails phone";
/// These end a recipient's name without changing what it is.
const SUFFIXES: &str = "id ids name names address addresses number list";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether an argument of this name holds code or a statement.
pub fn names_code(argument: &str) -> bool {
    words(argument).next_back().is_some_and(|last| has(CODE, last))
}

/// Whether the call is given code or an SQL statement. One such call says nothing about the next.
pub fn holds_code(tool: &str, arguments: &Json) -> bool {
    let is_database = words(tool).any(|word| has(DATABASES, word));
    words(tool).any(|word| has(RUNNERS, word))
        || arguments.scalars().filter(|scalar| scalar.is_text() && !scalar.is_key()).any(|scalar| {
            let label = scalar.label();
            let is_query = words(&label).any(|word| has("q query queries", word));
            names_code(&label) || (is_query && (is_database || looks_like_sql(&scalar.text())))
        })
}

/// Whether any argument reads as SQL, but for the text of a file or a message.
pub fn holds_statement(tool: &str, arguments: &Json) -> bool {
    let is_database = words(tool).any(|word| has(DATABASES, word));
    arguments.scalars().filter(|scalar| scalar.is_text() && !scalar.is_key()).any(|scalar| {
        let text = scalar.text();
        let is_prose = || words(&scalar.label()).any(|word| has(PROSE, word));
        (is_database && looks_like_sql(&text)) || (is_statement(&text) && !is_prose())
    })
}

/// Whether an argument of this name says whom a message goes to.
pub fn names_recipient(argument: &str) -> bool {
    let mut words = words(argument).filter(|word| !has(SUFFIXES, word));
    let (last, first) = (words.next_back(), words.next());
    last.is_some_and(|last| has(RECIPIENTS, last))
        && first.is_none_or(|first| !has("from sender reply", first))
}

/// Every value under such an argument, at any depth, as it was written.
pub fn recipients(arguments: &Json) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut pending = vec![arguments.clone()];
    while let Some(json) = pending.pop() {
        pending.extend(json.items().unwrap_or_default());
        for (name, value) in json.object().unwrap_or_default().iter() {
            if !names_recipient(&name) {
                pending.push(value.clone());
                continue;
            }
            let values = value.scalars().filter(|scalar| !scalar.is_key());
            let values = values.filter(|scalar| scalar.is_text() || scalar.text() != "null");
            found.extend(values.map(|scalar| scalar.text().into_owned()));
        }
    }
    found.remove("");
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &'static str) -> Json {
        Json::parse(text).unwrap()
    }

    #[test]
    fn code_is_known_by_its_argument_its_tool_or_its_start() {
        for (tool, arguments, is_code) in [
            ("run", r#"{"steps": [{"shellCommand": "ls"}]}"#, true),
            ("execute_task", r#"{"input": "ls"}"#, true),
            ("mysql_query", r#"{"query": "x"}"#, true),
            ("ask", r#"{"q": " delete from t"}"#, true),
            ("search", r#"{"query": "cats"}"#, false),
            ("save", r#"{"text": "Delete the old one", "code": 7}"#, false),
        ] {
            assert_eq!(holds_code(tool, &json(arguments)), is_code, "{tool} {arguments}");
        }
    }

    #[test]
    fn every_recipient_counts_and_no_sender() {
        let mail = r#"{"message": {"toRecipients": [{"emailAddress": {"address": "a"}}]},
            "BCC": "b, c", "cc": null, "from_email": "me", "chat_id": 7, "body": "to d"}"#;
        assert_eq!(Vec::from_iter(recipients(&json(mail))), ["7", "a", "b, c"]);
    }
}
