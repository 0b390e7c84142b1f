//! Changes a TOML array item by item, so that the comments between its items stay with them.

use toml_edit::{Array, RawString, Value};

pub(super) fn update(array: &mut Array, new: &Array) {
    let is_same = |one: &Value, other: &Value| one.is_str() && one.as_str() == other.as_str();
    // Without a comma after the last item, its comment would be inside it.
    if let Some(last) = array.iter_mut().last() {
        let suffix = text(last.decor().suffix());
        last.decor_mut().set_suffix("");
        array.set_trailing(suffix + &text(Some(array.trailing())));
    }
    for (index, wanted) in new.iter().enumerate() {
        while array.len() > new.len() && array.get(index).is_some_and(|item| !is_same(item, wanted))
        {
            remove(array, index);
        }
        match array.get(index) {
            Some(item) if is_same(item, wanted) => {}
            Some(_) if array.len() == new.len() => drop(array.replace(index, wanted.clone())),
            _ => insert(array, index, wanted.clone()),
        }
    }
    while array.len() > new.len() {
        remove(array, new.len());
    }
}

fn remove(array: &mut Array, index: usize) {
    let (before, after) = (gap(array, index), gap(array, index + 1));
    array.remove(index);
    let joined = match (before.split_once('\n'), after.split_once('\n')) {
        (Some((previous, _)), Some((_, next))) => format!("{previous}\n{next}"),
        (None, _) if index == array.len() => after,
        _ => before,
    };
    set_gap(array, index, joined);
}

fn insert(array: &mut Array, index: usize, item: Value) {
    let before = gap(array, index);
    let (own, after) = match (before.split_once('\n'), gap(array, 0).rsplit_once('\n')) {
        (Some((previous, next)), first) => {
            let indent = first.map_or("", |(_, indent)| indent);
            (format!("{previous}\n{indent}"), format!("\n{next}"))
        }
        (None, _) if index == array.len() => (" ".repeat(index.min(1)), before),
        (None, _) => (before, " ".to_owned()),
    };
    array.insert_formatted(index, item.decorated(own, ""));
    set_gap(array, index + 1, after);
}

/// The whitespace and comments before the item at `index`, or before the closing bracket. Its first
/// line is the end of the previous item's line.
fn gap(array: &Array, index: usize) -> String {
    text(array.get(index).map_or(Some(array.trailing()), |item| item.decor().prefix()))
}

fn set_gap(array: &mut Array, index: usize, gap: String) {
    match array.get_mut(index) {
        Some(item) => item.decor_mut().set_prefix(gap),
        None => array.set_trailing(gap),
    }
}

fn text(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn updated(written: &str, new: &[&str]) -> String {
        let mut written: Value = written.parse().unwrap();
        update(written.as_array_mut().unwrap(), &new.iter().copied().collect());
        written.to_string()
    }

    #[test]
    fn comments_stay_with_their_items() {
        let written = "[\n  'a', # first\n  # above\n  'b', # second\n]";
        assert_eq!(updated(written, &["a"]), "[\n  'a', # first\n]");
        assert_eq!(updated(written, &["b"]), "[\n  # above\n  'b', # second\n]");
        assert_eq!(updated(written, &["a", "c"]), written.replace("'b'", "\"c\""));
        assert_eq!(updated(written, &["a", "b", "c"]), written.replace(']', "  \"c\",\n]"));
        assert_eq!(updated("[\n  'a' # first\n]", &["a", "b"]), "[\n  'a', # first\n  \"b\"\n]");
    }

    #[test]
    fn one_line_stays_one_line() {
        assert_eq!(updated("['a', 'b']", &["b"]), "['b']");
        assert_eq!(updated("['a', 'b']", &[]), "[]");
        assert_eq!(updated("['a']", &["x", "a", "y"]), r#"["x", 'a', "y"]"#);
        assert_eq!(updated("[]", &["a", "b"]), r#"["a", "b"]"#);
    }
}
