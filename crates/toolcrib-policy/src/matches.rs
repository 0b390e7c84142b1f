//! `text.matches(pattern)`. CEL's own compiles its pattern anew for every text.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use regex::Regex;

/// More than rules have. Only patterns from arguments fill the cache, which is then cleared.
const MAX_CACHED: usize = 128;

static COMPILED: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());

pub(crate) fn matches(text: &str, pattern: &str) -> Result<bool, regex::Error> {
    let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let known = compiled().get(pattern).cloned();
    if let Some(regex) = known {
        return Ok(regex.is_match(text));
    }
    let regex = Regex::new(pattern)?;
    let is_match = regex.is_match(text);
    let mut compiled = compiled();
    if compiled.len() >= MAX_CACHED {
        compiled.clear();
    }
    compiled.insert(pattern.to_owned(), Arc::new(regex));
    Ok(is_match)
}
