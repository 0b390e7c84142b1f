//! The rows of `docs/reference/limits.md` that no other topic tests, and the check of that table.

mod admin;
mod approvals;
mod commands;
mod library;
#[cfg(feature = "postgres-tests")]
mod nodes;
mod sources;

use std::fs;
use std::path::Path;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The text of every file below `folder` that can hold a test.
fn code_in(folder: &Path) -> String {
    let read = |entry: std::io::Result<fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => code_in(&path),
        path if path.extension().is_some_and(|it| it == "rs" || it == "ts") => {
            fs::read_to_string(path).unwrap()
        }
        _ => String::new(),
    };
    fs::read_dir(folder).unwrap().map(read).collect()
}

#[test]
fn each_row_of_the_table_names_its_tests() {
    let root = Path::new(ROOT);
    let code = ["crates", "console/tests"].map(|folder| code_in(&root.join(folder))).concat();
    let page = fs::read_to_string(root.join("docs/reference/limits.md")).unwrap();
    let is_row = |line: &&str| line.starts_with("| ") && !line.starts_with("| What |");
    let rows: Vec<_> = page.lines().filter(is_row).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let named = row.split_once("<!-- ").and_then(|(_, rest)| rest.split_once(" -->"));
        for name in named.unwrap_or_else(|| panic!("{row}")).0.split("; ") {
            let exists = code.contains(&format!("fn {name}()"))
                || code.contains(&format!("test(\"{name}\""));
            assert!(exists, "there is no test `{name}`");
        }
    }
}
