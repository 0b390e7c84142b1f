//! Reads an upstream's lists, page by page.

use std::collections::HashSet;

use toolcrib_json::{Json, Kind, Object};

use super::connection::Call;
use super::{List, RequestError, Upstream};
use crate::message::{MAX_DEPTH, MAX_REPLY_BYTES};
use crate::{Era, RpcError};

/// The most pages of one list. Together they may be as large as one reply.
const MAX_PAGES: usize = 1000;
const MAX_ENTRIES: usize = 50_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listed {
    pub entries: Vec<Json>,
    /// What was left out and why, for people. It can hold anything that the upstream knows.
    pub flaws: Vec<String>,
}

impl Upstream {
    /// The usable entries on every page of `list`.
    pub async fn list(&self, list: List) -> Result<Listed, RequestError> {
        let key = list.key();
        let faulty = |fault: &str| RequestError::possibly_ran(format!("the list of {key} {fault}"));
        let mut usable = Listed::default();
        if !self.offers(list.kind().capability()) {
            return Ok(usable);
        }
        let mut call = Call::new(list.method(), Object::new());
        let mut cursors = HashSet::new();
        let mut previous = Vec::new();
        let mut bytes = 0;
        let mut entries = 0;
        while cursors.len() < MAX_PAGES {
            let page = match self.exchange(&call).await {
                // Many servers with resources have only one of their two lists.
                Err(RequestError::Rpc(error))
                    if error.code == RpcError::METHOD_NOT_FOUND && list != List::Tools =>
                {
                    return Ok(usable);
                }
                page => page?,
            };
            bytes += page.as_str().len();
            let page = page.object().unwrap_or_default();
            let listed = match page.get(key) {
                // How Go writes an empty list.
                Some(listed) if listed.kind() == Kind::Null => Vec::new(),
                // Some servers leave the key out of a page past the last.
                None if !cursors.is_empty() => Vec::new(),
                listed => listed.and_then(Json::items).ok_or_else(|| faulty("is not an array"))?,
            };
            if !listed.is_empty() && listed == previous {
                let flaw = format!("the list of {key} repeats a page, so it was read up to there");
                usable.flaws.insert(0, flaw);
                return Ok(usable);
            }
            previous.clone_from(&listed);
            entries += listed.len();
            if bytes > MAX_REPLY_BYTES || entries > MAX_ENTRIES {
                let mebibytes = MAX_REPLY_BYTES >> 20;
                return Err(faulty(&format!("exceeds {mebibytes} MiB or {MAX_ENTRIES} entries")));
            }
            for entry in listed {
                match self.flaw_of(list, &entry) {
                    Some(flaw) => usable.flaws.push(flaw),
                    None => usable.entries.push(entry),
                }
            }

            let Some(cursor) = self.next_cursor(&page) else { return Ok(usable) };
            if !cursors.insert(cursor.clone()) {
                let flaw =
                    format!("the list of {key} repeats a cursor, so it was read up to there");
                usable.flaws.insert(0, flaw);
                return Ok(usable);
            }
            call.params.set("cursor", cursor);
        }
        Err(faulty(&format!("has more than {MAX_PAGES} pages")))
    }

    fn next_cursor(&self, page: &Object) -> Option<Json> {
        let cursor = page.get("nextCursor").filter(|cursor| cursor.kind() != Kind::Null)?;
        // Legacy servers end their lists with an empty cursor. For a modern one it is a valid
        // cursor.
        let ends = cursor.as_str() == r#""""# && self.version().era() == Era::Legacy;
        (!ends).then(|| cursor.detached())
    }

    fn flaw_of(&self, list: List, entry: &Json) -> Option<String> {
        let id = entry
            .get(list.id_key())
            .filter(|value| value.text().is_some_and(|text| !text.is_empty()));
        let fault = if id.is_none() {
            format!("it has no {}", list.id_key())
        } else if entry.is_deeper_than(MAX_DEPTH) {
            format!("it is nested deeper than {MAX_DEPTH}")
        } else {
            self.mirror(entry).err()?
        };
        let noun = list.key().trim_end_matches('s');
        let shown = id.as_ref().unwrap_or(entry).as_str();
        Some(format!("skipped the {noun} {shown:.200}: {fault}"))
    }
}
