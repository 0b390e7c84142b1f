//! Changes a TOML file the way a careful person would: comments, order and layout stay.

use serde::Serialize;
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};
use toolcrib_engine::Problem;

use super::arrays;

pub struct Editor(DocumentMut);

impl Editor {
    pub fn new(text: &str) -> Result<Self, Problem> {
        text.parse().map(Self).map_err(|error: toml_edit::TomlError| Problem::new(error.message()))
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }

    /// Sets or removes a string at the top level.
    pub fn set_string(&mut self, key: &str, value: Option<&str>) {
        set(self.0.as_table_mut(), key, value.map(Value::from));
    }

    /// Makes `[section.name]` hold `new`, touching only the keys in which it differs from `old`.
    pub fn set_entry<T: Serialize>(&mut self, section: &str, name: &str, old: &T, new: &T) {
        let section = self.0.entry(section).or_insert_with(|| {
            let mut section = Table::new();
            section.set_implicit(true);
            section.into()
        });
        let blank =
            if section.is_inline_table() { InlineTable::new().into() } else { toml_edit::table() };
        if let Some(entries) = section.as_table_like_mut() {
            update(entries.entry(name).or_insert(blank), &to_table(old), &to_table(new));
        }
    }

    pub fn remove_entry(&mut self, section: &str, name: &str) {
        let entries = self.0.get_mut(section).and_then(Item::as_table_like_mut);
        if let Some(Item::Table(removed)) = entries.and_then(|entries| entries.remove(name)) {
            self.keep_comments_above(&removed);
        }
    }

    pub(super) fn remove_section(&mut self, section: &str) {
        if let Some(Item::Table(removed)) = self.0.remove(section) {
            self.keep_comments_above(&removed);
        }
    }

    /// `[section]`, if there is one.
    pub(super) fn section(&mut self, section: &str) -> Option<&mut dyn TableLike> {
        self.0.get_mut(section)?.as_table_like_mut()
    }

    pub(super) fn ensure_section(&mut self, section: &str) -> Option<&mut dyn TableLike> {
        self.0.entry(section).or_insert_with(toml_edit::table).as_table_like_mut()
    }

    /// Adds a `[[section]]` table after the others.
    pub fn push(&mut self, section: &str, new: &impl Serialize) {
        let item = self.0.entry(section).or_insert_with(|| ArrayOfTables::new().into());
        if let Some(tables) = item.as_array_of_tables_mut() {
            tables.push(to_table(new).into_table());
        } else if let Some(values) = item.as_array_mut() {
            values.push(to_table(new));
        }
    }

    /// Like [`set_entry`](Self::set_entry), for the `[[section]]` table at `index`.
    pub fn set_at<T: Serialize>(&mut self, section: &str, index: usize, old: &T, new: &T) {
        if let Some(item) = self.0.get_mut(section).and_then(|item| item.get_mut(index)) {
            update(item, &to_table(old), &to_table(new));
        }
    }

    pub fn remove_at(&mut self, section: &str, index: usize) {
        match self.0.get_mut(section) {
            Some(Item::ArrayOfTables(tables)) if index < tables.len() => {
                let removed = tables.remove(index);
                self.keep_comments_above(&removed);
            }
            Some(Item::Value(Value::Array(values))) if index < values.len() => {
                drop(values.remove(index));
            }
            _ => {}
        }
    }

    /// `toml_edit` removes all comments above a table with it. Only the last paragraph is about
    /// that table, so this puts the others back.
    fn keep_comments_above(&mut self, removed: &Table) {
        let above = prefix(removed);
        let Some((kept, _)) = above.rsplit_once("\n\n").filter(|(kept, _)| kept.contains('#'))
        else {
            return;
        };
        let mut positions = Vec::new();
        each_header(&mut self.0, |table| positions.push(table.position()));
        let next = positions.into_iter().filter(|position| *position > removed.position()).min();
        if next.is_none() {
            let trailing = self.0.trailing().as_str().unwrap_or_default();
            return self.0.set_trailing(format!("{kept}\n{trailing}"));
        }
        each_header(&mut self.0, |table| {
            if next == Some(table.position()) {
                let joined = format!("{kept}\n\n{}", prefix(table).trim_start_matches('\n'));
                table.decor_mut().set_prefix(joined);
            }
        });
    }
}

fn prefix(table: &Table) -> &str {
    table.decor().prefix().and_then(toml_edit::RawString::as_str).unwrap_or_default()
}

fn each_header(document: &mut DocumentMut, visit: impl FnMut(&mut Table)) {
    struct Headers<F>(F);
    impl<F: FnMut(&mut Table)> VisitMut for Headers<F> {
        fn visit_table_mut(&mut self, table: &mut Table) {
            if !table.is_implicit() && !table.is_dotted() {
                self.0(table);
            }
            visit_mut::visit_table_mut(self, table);
        }
    }
    Headers(visit).visit_document_mut(document);
}

fn to_table(settings: &impl Serialize) -> InlineTable {
    match settings.serialize(toml_edit::ser::ValueSerializer::new()) {
        Ok(Value::InlineTable(table)) => table,
        _ => InlineTable::new(),
    }
}

fn update(item: &mut Item, old: &InlineTable, new: &InlineTable) {
    let (takes_tables, holds_tables) = (
        item.as_table().is_some_and(|table| !table.is_dotted()),
        item.as_table().is_some_and(|table| table.is_implicit() && !table.is_dotted()),
    );
    let Some(table) = item.as_table_like_mut() else { return };
    for (key, _) in old.iter().filter(|(key, _)| !new.contains_key(key)) {
        set(table, key, None);
    }
    for (key, value) in new {
        match (old.get(key), value, table.get_mut(key)) {
            (Some(before), ..) if before.to_string() == value.to_string() => {}
            (Some(Value::InlineTable(before)), Value::InlineTable(after), Some(inner)) => {
                update(inner, before, after);
            }
            (_, Value::Array(after), Some(Item::Value(Value::Array(inner)))) => {
                arrays::update(inner, after);
            }
            // Several tools' shapes do not fit on one line.
            (_, Value::InlineTable(after), None)
                if takes_tables && (key == "tools" || holds_tables) =>
            {
                let mut added = Table::new();
                added.set_implicit(key == "tools" && !holds_tables);
                update(table.entry(key).or_insert(added.into()), &InlineTable::new(), after);
            }
            _ => set(table, key, Some(value.clone())),
        }
    }
    // The spaces inside the braces belong to the first and the last key, which may have changed.
    let has_other_keys =
        old.len() != new.len() || old.iter().any(|(key, _)| !new.contains_key(key));
    if let Some(inline) = item.as_inline_table_mut()
        && has_other_keys
        && !inline.to_string().contains('\n')
    {
        inline.fmt();
    }
}

fn set(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (value, table.get_mut(key).and_then(Item::as_value_mut)) {
        (Some(mut value), Some(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (Some(value), None) => drop(table.insert(key, value.into())),
        (None, _) => drop(table.remove(key)),
    }
}
