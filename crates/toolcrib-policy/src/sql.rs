//! Recognises SQL by its words. It parses nothing, so whatever it is unsure of is no plain `SELECT`.

use crate::word_list::has;

const READ_STARTS: &str = "select with explain show table values";
const OTHER_STARTS: &str = "insert update delete merge replace create alter drop truncate grant \
    revoke begin commit pragma attach vacuum copy call exec execute";
const WRITES: &str = "insert update delete merge into create execute";
/// A function can also be called as `row.name`, so these are refused with or without brackets.
const RISKY_PREFIXES: &str =
    "pg_ lo_ dblink ts_stat ts_rewrite query_to http_get http_post http_put http_delete http_head";
const CATALOGS: &str = "pg_catalog pg_class pg_namespace pg_attribute pg_type pg_index pg_indexes \
    pg_tables pg_views pg_matviews pg_constraint pg_enum pg_database pg_extension pg_description \
    pg_stat_user_tables pg_stat_user_indexes pg_size_pretty pg_relation_size pg_total_relation_size \
    pg_database_size pg_table_size pg_indexes_size pg_typeof pg_get_indexdef pg_get_constraintdef pg_get_viewdef";
/// What may stand before a bracket. A read-only transaction does not stop other functions from
/// reading the server's files or reaching other machines.
const CALLABLE: &str = "select from where and or not in exists any all some as on using join lateral \
    by having when then else case between like ilike is union intersect except values over filter \
    group distinct limit offset materialized explain array row cast rollup cube sets numeric decimal \
    char varchar timestamp count sum avg min max stddev variance bool_and bool_or array_agg \
    string_agg json_agg jsonb_agg percentile_cont percentile_disc mode row_number rank dense_rank \
    ntile lag lead first_value last_value coalesce nullif greatest least abs round trunc ceil floor \
    mod power sqrt random lower upper initcap length char_length trim ltrim rtrim btrim lpad rpad left \
    right substr substring position strpos replace concat concat_ws split_part format md5 \
    regexp_replace regexp_match now date age extract date_part date_trunc to_char to_date to_number \
    to_timestamp unnest generate_series array_length array_to_string cardinality to_json to_jsonb \
    row_to_json json_build_object jsonb_build_object jsonb_array_elements jsonb_array_length \
    jsonb_each jsonb_object_keys jsonb_typeof jsonb_pretty version current_database current_schema \
    format_type obj_description col_description to_regclass varying character timestamptz time \
    interval ceiling ln log exp sign div width_bucket corr stddev_samp stddev_pop var_samp var_pop \
    percent_rank cume_dist nth_value every grouping timezone make_date make_interval date_bin \
    justify_interval reverse repeat translate starts_with octet_length encode regexp_matches \
    regexp_split_to_array regexp_split_to_table string_to_array array_position array_remove \
    array_append json_object_agg jsonb_object_agg json_build_array jsonb_build_array json_each \
    json_array_elements json_array_length jsonb_each_text jsonb_array_elements_text \
    jsonb_extract_path jsonb_extract_path_text jsonb_path_query to_tsvector to_tsquery \
    plainto_tsquery websearch_to_tsquery ts_rank";

const MAX_SHAPE_WORDS: usize = 200;

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || !character.is_ascii()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_part(c)).filter(|word| !word.is_empty())
}

/// Whether `text` starts as a statement does.
pub(crate) fn looks_like_sql(text: &str) -> bool {
    let mut words = words(text);
    let first = words.next().unwrap_or_default().to_ascii_lowercase();
    text.trim_start().starts_with("--")
        || text.trim_start().starts_with("/*")
        || (words.next().is_some() && (has(READ_STARTS, &first) || has(OTHER_STARTS, &first)))
}

/// Whether `text` is a statement whatever its argument is called. Prose can start with `select`.
pub(crate) fn is_statement(text: &str) -> bool {
    const SHAPES: [(&str, &str); 7] = [
        ("select", "from"),
        ("delete", "from"),
        ("insert", "into"),
        ("update", "set"),
        ("drop", "table"),
        ("alter", "table"),
        ("truncate", "table"),
    ];
    let mut words = words(text).take(MAX_SHAPE_WORDS);
    let first = words.next().unwrap_or_default();
    let shape = SHAPES.iter().find(|(verb, _)| verb.eq_ignore_ascii_case(first));
    let distance =
        shape.and_then(|(_, then)| words.position(|word| word.eq_ignore_ascii_case(then)));
    let starts_sentence =
        first.starts_with(char::is_uppercase) && first.ends_with(char::is_lowercase);
    distance.is_some_and(|distance| distance == 0 || !starts_sentence)
}

/// Passes one statement that only reads and calls only well-known functions, and otherwise says why
/// not.
pub(crate) fn check_select(sql: &str) -> Result<(), String> {
    let code = without_literals(&sql.to_ascii_lowercase()).ok_or("its quoting is unusual")?;
    let code = code.trim().trim_end_matches(';');
    if code.contains(';') {
        return Err("it has several statements".to_owned());
    }
    let first = words(code).next().ok_or("it is empty")?;
    let is_risky = |word: &&str| {
        has(WRITES, word)
            || (!has(CATALOGS, word)
                && RISKY_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix)))
    };
    let risky =
        Some(first).filter(|first| !has(READ_STARTS, first)).or_else(|| words(code).find(is_risky));
    if let Some(word) = risky {
        return Err(format!("it has `{word:.40}`"));
    }
    for before in code.split('(').rev().skip(1) {
        let (rest, name) = last_word(before);
        // After these, the brackets hold a table's columns or a type's size.
        let is_declared = has("as with recursive", last_word(rest).1);
        if !(name.is_empty() || is_declared || has(CALLABLE, name) || has(CATALOGS, name)) {
            return Err(format!("it calls `{name:.40}`"));
        }
    }
    Ok(())
}

/// The word that `code` ends in, if any, after all that stands before it.
fn last_word(code: &str) -> (&str, &str) {
    let code = code.trim_end();
    code.split_at(code.trim_end_matches(is_word_part).len())
}

/// `sql` without its strings and comments, and with quoted names bare. `None` for the quoting whose
/// end depends on a prefix or a setting: `\'`, dollars and Unicode escapes.
fn without_literals(sql: &str) -> Option<String> {
    if sql.contains("\\'") || sql.contains("u&\"") || sql.contains('\0') {
        return None;
    }
    let (mut code, mut rest) = (String::new(), sql);
    while let Some(first) = rest.chars().next() {
        let after = rest.get(first.len_utf8()..)?;
        rest = match (first, after.chars().next()) {
            ('\'', _) => {
                code.push_str(" '' ");
                after.split_once('\'')?.1
            }
            ('"', _) => {
                let (name, after) = after.split_once('"')?;
                let is_keyword = has(WRITES, name) || has("as with recursive", name);
                let name = if is_keyword { "name" } else { name };
                code.extend([" ", &name.replace(|c| !is_word_part(c), "_"), " "]);
                after
            }
            ('$', _) => return None,
            ('-', Some('-')) => {
                code.push(' ');
                after.split_once(['\n', '\r']).map_or("", |(_, after)| after)
            }
            ('/', Some('*')) => {
                code.push(' ');
                let (comment, after) = after.get(1..)?.split_once("*/")?;
                // Comments nest.
                (!comment.contains("/*") && !comment.ends_with('/')).then_some(after)?
            }
            _ => {
                code.push(first);
                after
            }
        };
    }
    Some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_queries_are_plain() {
        for sql in [
            "SELECT 1",
            " select * from orders where note = 'delete; it''s (done)' ;\n",
            "-- open ones\nSELECT count(*), max(\"Total\") FROM t /* all */ GROUP BY (a)",
            "WITH last AS (SELECT id FROM t ORDER BY updated_at DESC LIMIT 5) SELECT * FROM last",
            "EXPLAIN (ANALYZE) SELECT a::numeric(5,2), (b + 1) * (c) FROM t WHERE a IN (1, 2)",
            "SELECT tablename FROM pg_catalog.pg_tables",
            r#"SELECT http_status, "update", to_char(a, '$9') FROM t WHERE b ~ '\d$'"#,
            "WITH RECURSIVE t(n) AS (SELECT n::character varying(9) FROM unnest(a) AS g(n)) TABLE t",
        ] {
            assert_eq!(check_select(sql), Ok(()), "{sql}");
        }
    }

    #[test]
    fn whatever_may_leave_the_transaction_is_not() {
        for sql in [
            "",
            "DELETE FROM t",
            "COMMIT; DELETE FROM t",
            "SELECT 1; COMMIT; DROP TABLE t",
            "SELECT 1 -- \r; COMMIT",
            "SELECT 1 /* /* */ ' */; COMMIT; -- '",
            "SELECT 1 /* /*/ ' */ */; COMMIT; -- '",
            r"SELECT E'\''; COMMIT; -- '",
            "SELECT $$'$$; COMMIT; -- '",
            "SELECT \"'\"; COMMIT; -- '",
            "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
            "SELECT * INTO copy FROM t",
            "COPY t TO PROGRAM 'true'",
            "SELECT pg_read_file('.env')",
            "SELECT \"pg_read_file\" /**/ ('.env')",
            "SELECT x.pg_read_file FROM unnest(array['.env']) x",
            "SELECT U&\"pg!005fread!005ffile\" UESCAPE '!' ('.env')",
            "SELECT send_mail ('a')",
            "SELECT DISTINCT ON (a) send_mail(a) FROM t",
            "SELECT 1 AS x, own.send_mail('a')",
            "SELECT 'open",
        ] {
            assert!(check_select(sql).is_err(), "{sql}");
        }
    }
}
