//! Which names may stand for another on some file system.

use toolcrib_policy::{fold, windows_name};

/// Whether some file system takes the two for one name.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    windows_name(&fold(one)) == windows_name(&fold(other))
}

/// Whether only its case could make `name` stand for another. A `~` may mark an 8.3 short name.
pub(super) fn is_plain(name: &str) -> bool {
    name.is_ascii() && !name.contains(['~', ':']) && !name.ends_with(['.', ' '])
}

/// `name` in another case, if it has one.
pub(super) fn other_case(name: &str) -> Option<String> {
    [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter().find(|other| other != name)
}
